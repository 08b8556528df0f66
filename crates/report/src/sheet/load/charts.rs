//! Chooses which numbers of a load are plotted over time.

use a2alab_load::LoadResult;
use a2alab_load::result::{LoadCounts, Second, Times};

use crate::sheet::model::{Chart, ChartPoint, ChartSeries};

/// Reads one number from one second of a load.
type ChartReading = fn(&Second) -> Option<f64>;

const OPEN: ChartReading = |second| Some(second.counts.streams.peak as f64);
const COMPLETED: ChartReading = |second| Some(second.per_second(second.counts.streams.completed));
const ABORTED: ChartReading = |second| Some(second.per_second(second.counts.streams.aborted));
const FAILED: ChartReading = |second| Some(second.per_second(second.counts.streams.failed));
const MEMORY: ChartReading = |second| Some(second.agent?.memory_mib);
const CPU: ChartReading = |second| Some(second.agent?.cpu_percent);

pub(super) fn of_result(result: &LoadResult) -> Vec<Chart> {
    let chart = |title, series| Chart {
        title,
        span: span(result),
        series,
    };
    let single = |title, read: ChartReading| chart(title, vec![series("", result, read)]);
    let percentiles =
        |title, times: fn(&LoadCounts) -> &Times| chart(title, percentile_series(result, times));
    let endings = vec![
        series("completed", result, COMPLETED),
        series("aborted", result, ABORTED),
        series("failed", result, FAILED),
    ];
    without_empty(vec![
        single("Open streams", OPEN),
        chart("Events a second", vec![event_rate("", result)]),
        chart("Streams that end, a second", endings),
        percentiles("First content, ms", |counts| &counts.first_content_ms),
        percentiles("Gap between events, ms", |counts| &counts.gap_ms),
        percentiles("Total, ms", |counts| &counts.total_ms),
        percentiles("First event, ms", |counts| &counts.first_event_ms),
        percentiles("Connect, ms", |counts| &counts.connect_ms),
        single("The agent's memory, MiB", MEMORY),
        single("The agent's CPU, % of a core", CPU),
        percentiles("a2alab's own lag, ms", |counts| &counts.lag_ms),
    ])
}

pub(super) fn of_pair([a, b]: &[LoadResult; 2]) -> Vec<Chart> {
    let chart = |title, series| Chart {
        title,
        span: span(a).max(span(b)),
        series,
    };
    let both =
        |title, read: ChartReading| chart(title, vec![series("A", a, read), series("B", b, read)]);
    without_empty(vec![
        chart(
            "Events a second",
            vec![event_rate("A", a), event_rate("B", b)],
        ),
        both("Open streams", OPEN),
        both("Failed streams a second", FAILED),
        both("First content p95, ms", |second| {
            second.counts.first_content_ms.p95
        }),
        both("Gap p95, ms", |second| second.counts.gap_ms.p95),
        both("Total p95, ms", |second| second.counts.total_ms.p95),
        both("The agent's memory, MiB", MEMORY),
    ])
}

/// Plots a reading in the middle of each second that has one.
fn series(
    name: &'static str,
    result: &LoadResult,
    read: impl Fn(&Second) -> Option<f64>,
) -> ChartSeries {
    let points = result.seconds.iter().filter_map(|second| {
        Some(ChartPoint {
            second: second.second as f64 + second.length as f64 / 2.0,
            value: read(second)?,
        })
    });
    ChartSeries {
        name,
        points: points.collect(),
    }
}

fn percentile_series(result: &LoadResult, times: fn(&LoadCounts) -> &Times) -> Vec<ChartSeries> {
    vec![
        series("p50", result, |second| times(&second.counts).p50),
        series("p95", result, |second| times(&second.counts).p95),
        series("p99", result, |second| times(&second.counts).p99),
    ]
}

/// Plots the events of each whole second. The last one is partial, and would look like a collapse.
fn event_rate(name: &'static str, result: &LoadResult) -> ChartSeries {
    series(name, result, |second| {
        let end_ms = second.end() as f64 * 1e3;
        let is_shown = second.second == 0 || end_ms <= result.duration_ms;
        is_shown.then_some(second.per_second(second.counts.events))
    })
}

fn span(result: &LoadResult) -> f64 {
    (result.duration_ms / 1e3).ceil()
}

fn without_empty(mut charts: Vec<Chart>) -> Vec<Chart> {
    charts.retain(|chart| chart.series.iter().any(|series| !series.points.is_empty()));
    charts
}
