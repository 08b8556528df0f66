//! The geometry of the timeline: each stream's events, and its characters over time, on one time axis.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use a2alab_check::report::Run;
use a2alab_check::seconds;
use a2alab_check::timeline::TimelineRow;
use serde::Serialize;

/// The drawing area, in the SVG's own units. `plot.html` leaves the margins around it.
const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 190.0;

#[derive(Debug, Serialize)]
pub struct Plot {
    width: f64,
    height: f64,
    lanes: Vec<Lane>,
    times: Vec<Tick>,
    counts: Vec<Tick>,
}

#[derive(Debug, Serialize)]
struct Tick {
    at: f64,
    label: String,
}

#[derive(Debug, Serialize)]
struct Lane {
    name: String,
    /// The whole-unit position and the kind of each event. Many events may share one.
    marks: BTreeSet<(u32, &'static str)>,
    /// An SVG path. Empty if the run has no times.
    line: String,
    end: f64,
    gap: Option<Gap>,
}

/// The longest silence, the one before the first event included.
#[derive(Debug, Serialize)]
struct Gap {
    from: f64,
    width: f64,
    label: String,
}

pub fn draw(runs: &[(&str, &Run)]) -> Plot {
    let series: Vec<_> = runs
        .iter()
        .map(|(_, run)| characters_over_time(&run.details.entries))
        .collect();
    let ends = runs
        .iter()
        .filter_map(|(_, run)| run.metrics.total)
        .map(|total| total.0);
    let last_events = series
        .iter()
        .filter_map(|points| points.last())
        .map(|(at, _)| *at);
    let span = ends
        .chain(last_events)
        .max()
        .unwrap_or_default()
        .as_secs_f64()
        .max(0.001);
    let most = series
        .iter()
        .filter_map(|points| points.last())
        .map(|(_, count)| *count)
        .max()
        .unwrap_or(0)
        .max(4) as f64;
    let x = |at: Duration| (at.as_secs_f64() / span * WIDTH).round();
    let y = |count: f64| (HEIGHT - count / most * HEIGHT).round();

    let lanes = runs.iter().zip(&series).map(|((name, run), points)| {
        let end = run
            .metrics
            .total
            .map(|total| total.0)
            .max(points.last().map(|(at, _)| *at))
            .unwrap_or_default();
        // Only the last point of each column is drawn, so the path stays small however long the stream.
        let columns = points
            .chunk_by(|a, b| x(a.0) == x(b.0))
            .filter_map(<[_]>::last);
        let steps: String = columns
            .map(|(at, count)| format!("H{}V{}", x(*at), y(*count as f64)))
            .collect();
        let times: Vec<_> = std::iter::once(Duration::ZERO)
            .chain(points.iter().map(|(at, _)| *at))
            .chain([end])
            .collect();
        let gap = times
            .windows(2)
            .max_by_key(|pair| pair[1].saturating_sub(pair[0]))
            .map(|pair| Gap {
                from: x(pair[0]),
                width: x(pair[1]) - x(pair[0]),
                label: format!("{} of silence", seconds(pair[1].saturating_sub(pair[0]))),
            });
        Lane {
            name: (*name).to_owned(),
            marks: run
                .details
                .entries
                .iter()
                .filter_map(|entry| Some((x(entry.at?) as u32, kind_of(entry))))
                .collect(),
            line: if points.is_empty() {
                String::new()
            } else {
                format!("M0 {HEIGHT}{steps}H{}", x(end))
            },
            end: x(end),
            gap: gap.filter(|gap| gap.width >= WIDTH / 8.0 && !points.is_empty()),
        }
    });
    Plot {
        width: WIDTH,
        height: HEIGHT,
        lanes: lanes.collect(),
        times: ticks(span, 8.0)
            .map(|time| Tick {
                at: (time / span * WIDTH).round(),
                label: time_label(time, span),
            })
            .collect(),
        counts: ticks(most, 4.0)
            .map(|count| Tick {
                at: y(count),
                label: format!("{count:.0}"),
            })
            .collect(),
    }
}

/// How much text had arrived by each event. A snapshot adds only what it adds.
fn characters_over_time(entries: &[TimelineRow]) -> Vec<(Duration, usize)> {
    let (mut total, mut lengths, mut last_message) = (0, HashMap::new(), "");
    let points = entries.iter().filter_map(|entry| {
        for piece in entry
            .pieces
            .iter()
            .filter(|piece| entry.kind.is_reply() && !piece.flags.contains(&"user"))
        {
            total += match &piece.artifact_id {
                Some(id) => piece
                    .running_length
                    .saturating_sub(lengths.insert(id, piece.running_length).unwrap_or(0)),
                None => piece
                    .text
                    .strip_prefix(std::mem::replace(&mut last_message, &piece.text))
                    .unwrap_or(&piece.text)
                    .chars()
                    .count(),
            };
        }
        Some((entry.at?, total))
    });
    points.collect()
}

fn kind_of(entry: &TimelineRow) -> &'static str {
    match entry.pieces.last() {
        _ if !entry.kind.is_reply()
            || matches!(entry.state.as_deref(), Some("failed" | "rejected")) =>
        {
            "error"
        }
        Some(piece) if !piece.tools.is_empty() => "tool",
        Some(piece) if piece.flags.iter().any(|flag| *flag != "answer") => "aside",
        Some(_) => "text",
        None => "state",
    }
}

/// Round values from 0 up to `end`, about `count` of them.
pub fn ticks(end: f64, count: f64) -> impl Iterator<Item = f64> {
    let magnitude = 10_f64.powf((end / count).log10().floor());
    let step = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * magnitude)
        .find(|step| end / step <= count + 1.0)
        .unwrap_or(10.0 * magnitude);
    (0..=(end / step) as u32).map(move |index| f64::from(index) * step)
}

fn time_label(time: f64, span: f64) -> String {
    let (value, unit) = if span < 1.0 {
        (time * 1e3, "ms")
    } else {
        (time, "s")
    };
    format!("{} {unit}", (value * 100.0).round() / 100.0)
}
