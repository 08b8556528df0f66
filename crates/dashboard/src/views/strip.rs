//! The strip that draws a run's events on one axis, with no more marks than a screen can show.

use std::collections::HashSet;

use a2alab_check::report::Run;
use a2alab_check::timeline::TimelineRow;
use a2alab_report::facts::characters_so_far;
use schemars::JsonSchema;
use serde::Serialize;

use super::event::EventLane;
use crate::time::millis;

/// How many slots the axis is divided into when a run has too many events to mark each one.
const SLOTS: usize = 600;

/// A run's events as marks on one axis.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Strip {
    /// The axis is in milliseconds. For a file with no times, it counts events.
    is_timed: bool,
    length: f64,
    marks: Vec<StripMark>,
    longest_gap: Option<StripGap>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Mark")]
struct StripMark {
    event: u32,
    position: f64,
    lane: EventLane,
    /// The characters of text that had come by then.
    received: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Gap")]
struct StripGap {
    start: f64,
    end: f64,
}

impl Strip {
    pub fn of(run: &Run) -> Self {
        let rows = &run.details.timeline;
        let is_timed = match rows.first() {
            Some(first) => first.at.is_some(),
            None => run.metrics.total.is_some(),
        };
        let marks = marks_of(rows, is_timed);
        let mut length = marks.last().map_or(0.0, |mark| mark.position);
        if is_timed && let Some(total) = run.metrics.total {
            length = length.max(millis(total.0));
        }
        Self {
            is_timed,
            length,
            longest_gap: if is_timed {
                longest_gap(&marks, length)
            } else {
                None
            },
            marks: thinned(marks, length),
        }
    }
}

/// Places a mark for each event. No mark is to the left of the one before it.
fn marks_of(rows: &[TimelineRow], is_timed: bool) -> Vec<StripMark> {
    let mut marks = Vec::with_capacity(rows.len());
    let mut position = 0.0_f64;
    for (row, received) in rows.iter().zip(characters_so_far(rows)) {
        let own_position = if is_timed {
            row.at.map_or(0.0, millis)
        } else {
            row.number.into()
        };
        position = position.max(own_position);
        marks.push(StripMark {
            event: row.number,
            position,
            lane: EventLane::of(row),
            received,
        });
    }
    marks
}

/// Finds the longest silence, which may be before the first event or after the last.
fn longest_gap(marks: &[StripMark], length: f64) -> Option<StripGap> {
    let positions = marks.iter().map(|mark| mark.position);
    let starts = std::iter::once(0.0).chain(positions.clone());
    let ends = positions.chain([length]);
    starts
        .zip(ends)
        .map(|(start, end)| StripGap { start, end })
        .max_by(|a, b| (a.end - a.start).total_cmp(&(b.end - b.start)))
}

/// Keeps only the last mark of each lane in each slot, if there are more marks than slots.
fn thinned(marks: Vec<StripMark>, length: f64) -> Vec<StripMark> {
    if marks.len() <= SLOTS {
        return marks;
    }
    let mut taken = HashSet::new();
    let mut kept = Vec::new();
    for mark in marks.into_iter().rev() {
        let slot = (mark.position / length * SLOTS as f64) as usize;
        if taken.insert((slot, mark.lane)) {
            kept.push(mark);
        }
    }
    kept.reverse();
    kept
}
