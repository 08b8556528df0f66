//! Keeps the rows of a timeline up to a limit, and sums up the events after that.

use a2alab_wire::MIB;

use crate::profile::{Profile, ProfileBuilder};
use crate::timeline::TimelineRow;

/// The most memory that the rows of one run take. It is enough for over 200,000 usual events.
const MAX_SIZE: usize = 128 * MIB;
/// The most rows that wait for a caller to show them. No chunk from a socket brings that many.
const MAX_NEW_ROWS: usize = 100_000;

/// The timeline of one exchange, as it grows.
#[derive(Debug, Default)]
pub(super) struct KeptRows {
    /// The rows of the latest record.
    pub new: Vec<TimelineRow>,
    kept: Vec<TimelineRow>,
    size: usize,
    /// The profile of all rows, once some were left out.
    profile: Option<Box<ProfileBuilder>>,
}

impl KeptRows {
    pub fn push(&mut self, row: TimelineRow) {
        if self.new.len() == MAX_NEW_ROWS {
            self.keep_new();
        }
        self.new.push(row);
    }

    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut TimelineRow> {
        self.kept.iter_mut().chain(&mut self.new)
    }

    /// Moves the new rows to the timeline or, if that is full, only counts them.
    #[inline]
    pub fn keep_new(&mut self) {
        if self.new.is_empty() {
            return;
        }
        for row in self.new.drain(..) {
            self.size = self.size.saturating_add(row.size());
            if self.size <= MAX_SIZE {
                self.kept.push(row);
            } else {
                let so_far = || Box::new(ProfileBuilder::of(&self.kept));
                self.profile.get_or_insert_with(so_far).add(&row);
            }
        }
    }

    /// Returns the rows that were kept and, if those are not all, the profile of all.
    pub fn finish(mut self) -> (Vec<TimelineRow>, Option<Profile>) {
        self.keep_new();
        (self.kept, self.profile.map(|profile| profile.finish()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_full_timeline_keeps_its_start_and_counts_all_events() {
        let run = stream()
            .chunks(&["It ", "is ", "Oslo."])
            .done()
            .with_timeline()
            .run();
        let rows = run.details.timeline;
        let finish = |room: usize| {
            let mut timeline = KeptRows {
                size: MAX_SIZE - room,
                ..KeptRows::default()
            };
            for row in &rows {
                timeline.push(row.clone());
            }
            timeline.finish()
        };
        assert!(finish(MIB).1.is_none());

        let (kept, profile) = finish(rows[0].size() + rows[1].size());
        assert_eq!(kept, rows[..2]);
        assert_eq!(profile, Some(Profile::of(&rows)));
    }
}
