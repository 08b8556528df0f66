//! Builds the tables of a load result. A result may come from a file, so its text is untrusted.

use std::cmp::Reverse;

use a2alab_load::LoadResult;
use a2alab_load::result::{LoadCounts, LoadProblems, Second, StageResult, Times};

use super::units::{number, percent, time};
use crate::sheet::model::{Cell, Table, Tone};

pub(super) fn times(counts: &LoadCounts) -> Table {
    let rows = counts
        .timed()
        .chain([("a2alab's own lag", &counts.lag_ms)])
        .filter(|(_, times)| times.count > 0)
        .map(|(name, times)| times_row(name, times));
    Table::new(&["Time", "p50", "p95", "p99", "Max", "Samples"], rows)
}

fn times_row(name: &str, times: &Times) -> Vec<Cell> {
    let mut row = vec![Cell::trusted(name.replace('-', " "))];
    row.extend(times.statistics().map(time_cell));
    row.push(Cell::number(times.count));
    row
}

/// Builds the table of a load's stages. It is empty unless there are several.
pub(super) fn stages(result: &LoadResult) -> Table {
    if result.stages.len() <= 1 {
        return Table::default();
    }
    let header = [
        "Load",
        "Streams/s",
        "Events/s",
        "Failed",
        "First content p95",
        "Gap p95",
        "Total p95",
    ];
    Table::new(
        &header,
        result.stages.iter().map(|stage| stage_row(stage, result)),
    )
}

fn stage_row(stage: &StageResult, result: &LoadResult) -> Vec<Cell> {
    let tone = match &result.agent_limit {
        Some(limit) if limit.gave_way_at == stage.load => Tone::Warning,
        _ => Tone::Plain,
    };
    let mut row = vec![
        Cell::untrusted(&stage.load).with_tone(tone),
        Cell::number(number(stage.streams_per_second)),
        Cell::number(number(stage.events_per_second)),
        Cell::number(percent(stage.failed_percent)),
    ];
    row.extend(stage.p95s().map(|(_, value)| time_cell(value)));
    row
}

pub(super) fn errors(counts: &LoadCounts) -> Table {
    let mut causes: Vec<_> = counts.errors.iter().collect();
    causes.sort_by_key(|(_, count)| Reverse(**count));
    let rows = causes
        .into_iter()
        .map(|(cause, count)| vec![Cell::untrusted(cause), Cell::number(count)]);
    Table::new(&["Cause", "Streams"], rows)
}

pub(super) fn findings(found: &LoadProblems) -> Table {
    let rows = found.findings.iter().map(|fired| {
        vec![
            Cell::untrusted(&fired.rule),
            Cell::trusted(fired.severity).with_tone(fired.severity.into()),
            Cell::number(fired.count),
            Cell::untrusted(&fired.message),
        ]
    });
    Table::new(&["Rule", "Level", "Streams", "Example"], rows)
}

pub(super) fn seconds(seconds: &[Second]) -> Table {
    let header = [
        "Second",
        "Open",
        "Started",
        "Completed",
        "Failed",
        "Events",
        "First content p95",
        "Gap p95",
        "Total p95",
    ];
    Table::new(&header, seconds.iter().map(second_row))
}

fn second_row(second: &Second) -> Vec<Cell> {
    let counts = &second.counts;
    vec![
        Cell::number(second.second),
        Cell::number(counts.streams.peak),
        Cell::number(counts.streams.started),
        Cell::number(counts.streams.completed),
        Cell::number(counts.streams.failed),
        Cell::number(counts.events),
        time_cell(counts.first_content_ms.p95),
        time_cell(counts.gap_ms.p95),
        time_cell(counts.total_ms.p95),
    ]
}

fn time_cell(millis: Option<f64>) -> Cell {
    Cell::number(time(millis))
}
