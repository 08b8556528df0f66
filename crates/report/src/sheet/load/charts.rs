//! Which numbers of a load are plotted over time.

use a2alab_load::LoadResult;
use a2alab_load::result::{Counts, Second, Times};

#[derive(Debug)]
pub struct Chart {
    pub title: &'static str,
    /// The end of the time axis, in seconds.
    pub span: f64,
    /// Named lines of seconds and values.
    pub series: Vec<(&'static str, Vec<(f64, f64)>)>,
}

type Reading = fn(&Second) -> Option<f64>;

const OPEN: Reading = |it| Some(it.counts.streams.peak as f64);
const FAILED: Reading = |it| Some(it.counts.streams.failed as f64);
const MEMORY: Reading = |it| Some(it.agent?.memory_mib);

fn points(result: &LoadResult, read: impl Fn(&Second) -> Option<f64>) -> Vec<(f64, f64)> {
    result
        .seconds
        .iter()
        .filter_map(|it| Some((it.second as f64 + 0.5, read(it)?)))
        .collect()
}

/// The last second is cut short, so its count of events would look like a collapse.
fn event_rate(result: &LoadResult) -> Vec<(f64, f64)> {
    let is_whole =
        |it: &Second| it.second == 0 || (it.second as f64 + 1.0) * 1e3 <= result.duration_ms;
    points(result, |it| is_whole(it).then_some(it.counts.events as f64))
}

fn span(result: &LoadResult) -> f64 {
    (result.duration_ms / 1e3).ceil()
}

fn drawn(charts: impl IntoIterator<Item = Chart>) -> Vec<Chart> {
    charts
        .into_iter()
        .filter(|chart| chart.series.iter().any(|(_, points)| !points.is_empty()))
        .collect()
}

pub fn of_result(result: &LoadResult) -> Vec<Chart> {
    let chart = |title, lines: &[(&'static str, Reading)]| Chart {
        title,
        span: span(result),
        series: lines
            .iter()
            .map(|(name, read)| (*name, points(result, read)))
            .collect(),
    };
    let percentiles = |title, times: fn(&Counts) -> &Times| {
        let line = |(index, name)| {
            (
                name,
                points(result, |it| times(&it.counts).statistics()[index]),
            )
        };
        Chart {
            title,
            span: span(result),
            series: ["p50", "p95", "p99"]
                .into_iter()
                .enumerate()
                .map(line)
                .collect(),
        }
    };
    let ended: [(_, Reading); 3] = [
        ("completed", |it| Some(it.counts.streams.completed as f64)),
        ("aborted", |it| Some(it.counts.streams.aborted as f64)),
        ("failed", FAILED),
    ];
    drawn([
        chart("Open streams", &[("", OPEN)]),
        Chart {
            series: vec![("", event_rate(result))],
            ..chart("Events a second", &[])
        },
        chart("Streams that end, a second", &ended),
        percentiles("First content, ms", |counts| &counts.first_content_ms),
        percentiles("Gap between events, ms", |counts| &counts.gap_ms),
        percentiles("Total, ms", |counts| &counts.total_ms),
        percentiles("First event, ms", |counts| &counts.first_event_ms),
        percentiles("Connect, ms", |counts| &counts.connect_ms),
        chart("The agent's memory, MiB", &[("", MEMORY)]),
        chart(
            "The agent's CPU, % of a core",
            &[("", |it| Some(it.agent?.cpu_percent))],
        ),
        percentiles("a2alab's own lag, ms", |counts| &counts.lag_ms),
    ])
}

pub fn of_pair([a, b]: &[LoadResult; 2]) -> Vec<Chart> {
    let readings: [(_, Reading); 6] = [
        ("Open streams", OPEN),
        ("Failed streams a second", FAILED),
        ("First content p95, ms", |it| it.counts.first_content_ms.p95),
        ("Gap p95, ms", |it| it.counts.gap_ms.p95),
        ("Total p95, ms", |it| it.counts.total_ms.p95),
        ("The agent's memory, MiB", MEMORY),
    ];
    let span = span(a).max(span(b));
    let chart = |title, [a, b]: [_; 2]| Chart {
        title,
        span,
        series: vec![("A", a), ("B", b)],
    };
    let others = readings.map(|(title, read)| chart(title, [points(a, read), points(b, read)]));
    drawn(
        [chart("Events a second", [a, b].map(event_rate))]
            .into_iter()
            .chain(others),
    )
}
