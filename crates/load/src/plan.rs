//! Everything that is decided before a run starts.

use std::str::FromStr;
use std::time::Duration;

use a2alab_check::Options;
use jiff::Timestamp;

use crate::result::Threshold;
use crate::{Schedule, Script};

#[derive(Debug)]
pub struct Plan {
    pub schedule: Schedule,
    pub script: Script,
    pub options: Options,
    pub mix: Mix,
    pub thresholds: Vec<Threshold>,
    /// This process's part of the schedule.
    pub shard: Share,
    /// The start that all shards have in common. `None` is now.
    pub start_at: Option<Timestamp>,
    pub threads: u64,
    /// How long open streams may go on once the schedule is over.
    pub grace: Duration,
    /// How many streams are kept whole.
    pub samples: usize,
}

/// Clients that behave badly. Each fraction is spread evenly over the streams.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mix {
    pub slow_readers: f64,
    pub read_delay: Duration,
    pub disconnects: f64,
    pub disconnect_after: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    Prompt,
    Slow,
    Disconnects,
}

impl Mix {
    pub(crate) fn manner(&self, stream: u64) -> Manner {
        // In whole millionths, so that 10% of 100 is 10 whatever floats make of it.
        let millionths = |fraction: f64| (fraction * 1e6).round() as u128;
        let before = |number: u128, part: u128, whole: u128| number * part / whole.max(1);
        let (stream, leaving) = (u128::from(stream), millionths(self.disconnects));
        let left_before = before(stream, leaving, 1_000_000);
        let slow_before =
            |number| before(number, millionths(self.slow_readers), 1_000_000 - leaving);
        match stream - left_before {
            _ if before(stream + 1, leaving, 1_000_000) > left_before => Manner::Disconnects,
            staying if slow_before(staying + 1) > slow_before(staying) => Manner::Slow,
            _ => Manner::Prompt,
        }
    }
}

/// Every `of`th number, from `index` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub index: u64,
    pub of: u64,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, of: 1 };
    pub const MOST: u64 = 10_000;

    pub(crate) fn nth(self, position: u64) -> u64 {
        self.index + position * self.of
    }

    /// How many of the numbers below `total` are its own.
    pub fn part_of(self, total: u64) -> u64 {
        total.saturating_sub(self.index).div_ceil(self.of)
    }

    pub(crate) fn split(self, parts: u64) -> impl Iterator<Item = Self> {
        (0..parts).map(move |part| Self {
            index: self.nth(part),
            of: self.of * parts,
        })
    }
}

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let share = text.split_once('/').and_then(|(index, of)| {
            Some(Self {
                index: index.parse().ok()?,
                of: of.parse().ok()?,
            })
        });
        share
            .filter(|share| share.index < share.of && share.of <= Self::MOST)
            .ok_or("give INDEX/COUNT, counting from 0: 0/3, 1/3 and 2/3")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_with_any_number_of_threads_add_up() {
        let workers: Vec<_> = Share::WHOLE
            .split(3)
            .zip([1, 2, 5])
            .flat_map(|(shard, threads)| shard.split(threads))
            .collect();
        (0..50).for_each(|total| {
            assert_eq!(
                workers
                    .iter()
                    .map(|share| share.part_of(total))
                    .sum::<u64>(),
                total
            )
        });
    }

    #[test]
    fn each_manner_gets_its_fraction() {
        for (slow, leaving) in [(0, 0), (10, 10), (29, 7), (50, 50), (0, 100), (100, 0)] {
            let mix = Mix {
                slow_readers: slow as f64 / 100.0,
                disconnects: leaving as f64 / 100.0,
                ..Mix::default()
            };
            let count = |manner| {
                (0..100)
                    .filter(|stream| mix.manner(*stream) == manner)
                    .count()
            };
            assert_eq!(
                (count(Manner::Slow), count(Manner::Disconnects)),
                (slow, leaving)
            );
        }
    }
}
