//! The tables of a load result. A result may come from a file, so its words are untrusted.

use a2alab_load::LoadResult;
use a2alab_load::result::{Counts, Fired, Found, Second, StageResult, Times};

use super::{number, time};
use crate::sheet::{Cell, Table, Tone};

pub fn times(counts: &Counts) -> Table {
    let row = |(name, times): (&str, &Times)| {
        let statistics = times.statistics().map(|value| Cell::number(time(value)));
        [Cell::ours(name.replace('-', " "))]
            .into_iter()
            .chain(statistics)
            .chain([Cell::number(times.count)])
            .collect()
    };
    let rows = counts
        .timed()
        .chain([("a2alab's own lag", &counts.lag_ms)])
        .filter(|(_, times)| times.count > 0);
    Table {
        header: vec!["Time", "p50", "p95", "p99", "Max", "Samples"],
        rows: rows.map(row).collect(),
    }
}

pub fn stages(result: &LoadResult) -> Table {
    let row = |stage: &StageResult| {
        let gave_way = result
            .agent_limit
            .as_ref()
            .is_some_and(|limit| limit.gave_way_at == stage.load);
        let mut row = vec![
            Cell::untrusted(&stage.load).toned(if gave_way { Tone::Warning } else { Tone::Plain }),
            Cell::number(number(stage.streams_per_second)),
            Cell::number(number(stage.events_per_second)),
            Cell::number(
                stage
                    .failed_percent
                    .map_or("-".to_owned(), |percent| format!("{percent:.1}%")),
            ),
        ];
        row.extend(stage.p95s().map(|(_, value)| Cell::number(time(value))));
        row
    };
    Table {
        header: vec![
            "Load",
            "Streams/s",
            "Events/s",
            "Failed",
            "First content p95",
            "Gap p95",
            "Total p95",
        ],
        rows: result
            .stages
            .iter()
            .filter(|_| result.stages.len() > 1)
            .map(row)
            .collect(),
    }
}

pub fn errors(counts: &Counts) -> Table {
    let mut causes: Vec<_> = counts.errors.iter().collect();
    causes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let rows = causes
        .into_iter()
        .map(|(cause, count)| vec![Cell::untrusted(cause), Cell::number(count)]);
    Table {
        header: vec!["Cause", "Streams"],
        rows: rows.collect(),
    }
}

pub fn findings(found: &Found) -> Table {
    let row = |fired: &Fired| {
        let level = Cell::ours(fired.severity).toned(fired.severity.into());
        vec![
            Cell::untrusted(&fired.rule),
            level,
            Cell::number(fired.count),
            Cell::untrusted(&fired.message),
        ]
    };
    Table {
        header: vec!["Rule", "Level", "Streams", "Example"],
        rows: found.findings.iter().map(row).collect(),
    }
}

pub fn seconds(seconds: &[Second]) -> Table {
    let row = |Second { second, counts, .. }: &Second| {
        let streams = counts.streams;
        let numbers = [
            *second,
            streams.peak,
            streams.started,
            streams.completed,
            streams.failed,
            counts.events,
        ];
        let times = [&counts.first_content_ms, &counts.gap_ms, &counts.total_ms]
            .map(|times| Cell::number(time(times.p95)));
        numbers.map(Cell::number).into_iter().chain(times).collect()
    };
    Table {
        header: vec![
            "Second",
            "Open",
            "Started",
            "Completed",
            "Failed",
            "Events",
            "First content p95",
            "Gap p95",
            "Total p95",
        ],
        rows: seconds.iter().map(row).collect(),
    }
}
