//! Computes the geometry of the timeline, for `plot.html`: each run's events, and its characters
//! over time, on one time axis.

use std::collections::BTreeSet;
use std::time::Duration;

use a2alab_check::report::Run;
use a2alab_check::seconds;
use a2alab_check::timeline::TimelineRow;
use serde::Serialize;

use super::axis::{Tick, round_to_hundredths, round_values};
use crate::sheet::Tone;

/// The drawing area, in the SVG's own units. `plot.html` leaves the margins around it.
const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 190.0;
/// How much of the width a finding's label may take.
const LABEL_ROOM: f64 = 300.0;
/// Ends a label that stands for several findings.
const MORE: &str = " and more";

/// The lanes and axes of the timeline, ready to draw.
#[derive(Debug, Serialize)]
pub(super) struct Plot {
    width: f64,
    height: f64,
    lanes: Vec<PlotLane>,
    times: Vec<Tick>,
    counts: Vec<Tick>,
}

/// The drawing of one run.
#[derive(Debug, Serialize)]
struct PlotLane {
    name: String,
    /// The position and the CSS class of each event. Events that would look alike share a mark.
    marks: BTreeSet<(u32, &'static str)>,
    /// The SVG path of the characters received. It is empty if the run has no times.
    line: String,
    end: f64,
    gap: Option<Silence>,
    faults: Vec<FindingMark>,
}

/// The mark of a finding.
#[derive(Debug, Serialize)]
struct FindingMark {
    x: f64,
    tone: Tone,
    rule: &'static str,
    /// `None` if a mark nearby has a label, which then counts this one.
    label: Option<String>,
    /// Its label runs to the left.
    is_on_the_right: bool,
}

/// A run's longest silence, which may be the one before the first event.
#[derive(Debug, Serialize)]
struct Silence {
    from: f64,
    width: f64,
    label: String,
}

/// How many characters had arrived at the time of an event.
struct Received {
    at: Duration,
    characters: usize,
}

/// Maps times and character counts onto the drawing area.
struct PlotScale {
    max_seconds: f64,
    max_characters: f64,
}

impl PlotScale {
    fn x(&self, at: Duration) -> f64 {
        self.x_of_seconds(at.as_secs_f64())
    }

    fn x_of_seconds(&self, seconds: f64) -> f64 {
        (seconds / self.max_seconds * WIDTH).round()
    }

    fn y(&self, characters: f64) -> f64 {
        (HEIGHT - characters / self.max_characters * HEIGHT).round()
    }

    fn time_label(&self, seconds: f64) -> String {
        if self.max_seconds < 1.0 {
            format!("{} ms", round_to_hundredths(seconds * 1e3))
        } else {
            format!("{} s", round_to_hundredths(seconds))
        }
    }
}

pub(super) fn draw(runs: &[(&str, &Run)]) -> Plot {
    let series: Vec<_> = runs
        .iter()
        .map(|(_, run)| characters_over_time(&run.details.timeline))
        .collect();
    let mut latest_end = Duration::ZERO;
    let mut max_characters = 4;
    for ((_, run), points) in runs.iter().zip(&series) {
        latest_end = latest_end.max(end_of(run, points));
        if let Some(last) = points.last() {
            max_characters = max_characters.max(last.characters);
        }
    }
    let scale = PlotScale {
        max_seconds: latest_end.as_secs_f64().max(0.001),
        max_characters: max_characters as f64,
    };

    let lanes = runs
        .iter()
        .zip(&series)
        .map(|((name, run), points)| draw_lane(name, run, points, &scale));
    let times = round_values(scale.max_seconds, 8.0).map(|seconds| Tick {
        at: scale.x_of_seconds(seconds),
        label: scale.time_label(seconds),
    });
    let counts = round_values(scale.max_characters, 4.0).map(|count| Tick {
        at: scale.y(count),
        label: format!("{count:.0}"),
    });
    Plot {
        width: WIDTH,
        height: HEIGHT,
        lanes: lanes.collect(),
        times: times.collect(),
        counts: counts.collect(),
    }
}

fn end_of(run: &Run, points: &[Received]) -> Duration {
    let total = run.metrics.total.map(|total| total.0);
    let last_event = points.last().map(|point| point.at);
    total.max(last_event).unwrap_or_default()
}

fn draw_lane(name: &str, run: &Run, points: &[Received], scale: &PlotScale) -> PlotLane {
    let end = end_of(run, points);
    let marks = run
        .details
        .timeline
        .iter()
        .filter_map(|row| Some((scale.x(row.at?) as u32, css_class(row))));
    PlotLane {
        name: name.to_owned(),
        marks: marks.collect(),
        line: svg_path(points, end, scale),
        end: scale.x(end),
        gap: longest_silence(points, end, scale),
        faults: if points.is_empty() {
            Vec::new()
        } else {
            faults(run, end, scale)
        },
    }
}

/// Marks each finding at its event, or at the end if it has none. The most severe get the labels.
fn faults(run: &Run, end: Duration, scale: &PlotScale) -> Vec<FindingMark> {
    let mut faults: Vec<FindingMark> = Vec::new();
    for finding in &run.findings {
        let x = scale.x(finding.time(run).unwrap_or(end));
        let mut label = Some(finding.rule.to_owned());
        let near = faults
            .iter_mut()
            .filter(|other| (other.x - x).abs() < LABEL_ROOM);
        if let Some(other_label) = near.filter_map(|other| other.label.as_mut()).next() {
            if !other_label.ends_with(MORE) {
                other_label.push_str(MORE);
            }
            label = None;
        }
        faults.push(FindingMark {
            x,
            tone: finding.severity.into(),
            rule: finding.rule,
            label,
            is_on_the_right: x > WIDTH - LABEL_ROOM,
        });
    }
    faults
}

fn svg_path(points: &[Received], end: Duration, scale: &PlotScale) -> String {
    if points.is_empty() {
        return String::new();
    }
    // Only the last point of each column is drawn, so the path stays small for a long stream.
    let columns = points.chunk_by(|a, b| scale.x(a.at) == scale.x(b.at));
    let steps: String = columns
        .filter_map(<[_]>::last)
        .map(|point| {
            format!(
                "H{}V{}",
                scale.x(point.at),
                scale.y(point.characters as f64)
            )
        })
        .collect();
    format!("M0 {HEIGHT}{steps}H{}", scale.x(end))
}

/// Returns the longest silence, if it is wide enough for its label.
fn longest_silence(points: &[Received], end: Duration, scale: &PlotScale) -> Option<Silence> {
    if points.is_empty() {
        return None;
    }
    let mut times = vec![Duration::ZERO];
    times.extend(points.iter().map(|point| point.at));
    times.push(end);
    let &[from, to] = times
        .array_windows()
        .max_by_key(|[from, to]| to.saturating_sub(*from))?;
    let width = scale.x(to) - scale.x(from);
    if width < WIDTH / 8.0 {
        return None;
    }
    Some(Silence {
        from: scale.x(from),
        width,
        label: format!("{} of silence", seconds(to.saturating_sub(from))),
    })
}

fn characters_over_time(rows: &[TimelineRow]) -> Vec<Received> {
    let counts = rows.iter().zip(crate::facts::characters_so_far(rows));
    counts
        .filter_map(|(row, characters)| {
            Some(Received {
                at: row.at?,
                characters,
            })
        })
        .collect()
}

fn css_class(row: &TimelineRow) -> &'static str {
    if !row.kind.is_reply() || matches!(row.state.as_deref(), Some("failed" | "rejected")) {
        return "error";
    }
    match row.pieces.last() {
        Some(piece) if !piece.tools.is_empty() => "tool",
        Some(piece) if piece.flags.iter().any(|flag| *flag != "answer") => "aside",
        Some(_) => "text",
        None => "state",
    }
}
