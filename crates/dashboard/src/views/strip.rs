//! A run on one axis, in no more marks than a screen can tell apart.

use a2alab_check::report::Run;
use schemars::JsonSchema;
use serde::Serialize;

use super::event::Lane;
use super::millis;

/// Of more events than this, the last of each lane in each slot stands for the rest.
const SLOTS: usize = 600;

#[derive(Serialize, JsonSchema)]
pub struct Strip {
    /// The axis is in milliseconds. For a file with no times, it counts events.
    is_timed: bool,
    length: f64,
    marks: Vec<Mark>,
    longest_gap: Option<Gap>,
}

#[derive(Serialize, JsonSchema)]
struct Mark {
    event: u32,
    position: f64,
    lane: Lane,
    /// The bytes of text that had come by then, asides apart.
    received: usize,
}

#[derive(Serialize, JsonSchema)]
struct Gap {
    start: f64,
    end: f64,
}

impl Strip {
    pub fn of(run: &Run) -> Self {
        let entries = &run.details.entries;
        let is_timed = entries
            .first()
            .map_or(run.metrics.total.is_some(), |entry| entry.at.is_some());
        let (mut position, mut received) = (0.0_f64, 0);
        let marks = entries.iter().map(|entry| {
            position = position.max(if is_timed {
                entry.at.map_or(0.0, millis)
            } else {
                entry.number.into()
            });
            let lane = Lane::of(entry);
            if lane == Lane::Text {
                received += entry
                    .pieces
                    .iter()
                    .map(|piece| piece.text.len())
                    .sum::<usize>();
            }
            Mark {
                event: entry.number,
                position,
                lane,
                received,
            }
        });
        let marks: Vec<_> = marks.collect();
        let total = run
            .metrics
            .total
            .filter(|_| is_timed)
            .map_or(0.0, |total| millis(total.0));
        let length = position.max(total);
        let gaps = marks.array_windows().map(|[a, b]| Gap {
            start: a.position,
            end: b.position,
        });
        let longest_gap = gaps.max_by(|a, b| (a.end - a.start).total_cmp(&(b.end - b.start)));
        Self {
            is_timed,
            length,
            longest_gap: longest_gap.filter(|_| is_timed),
            marks: thinned(marks, length),
        }
    }
}

fn thinned(marks: Vec<Mark>, length: f64) -> Vec<Mark> {
    if marks.len() <= SLOTS {
        return marks;
    }
    let mut taken = std::collections::HashSet::new();
    let slot = |mark: &Mark| (mark.position / length * SLOTS as f64) as usize;
    let mut kept: Vec<_> = marks
        .into_iter()
        .rev()
        .filter(|mark| taken.insert((slot(mark), mark.lane)))
        .collect();
    kept.reverse();
    kept
}
