//! The figures of a run over time, in a bounded number of entries.
//!
//! An entry covers one second at first. Whenever the run outgrows the limit, the interval doubles
//! and neighbours are joined. No entry spans the border of a stage, so stages are measured exactly.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::{LoadCounts, ProcessUsage};
use super::document::LoadResult;

/// The most intervals that a result holds. Each stage may split one more.
const MAX_INTERVALS: u64 = 1000;

/// The counts of one second of a run, or of several in a long run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Second {
    /// From the start of the run, counting from 0.
    pub second: u64,
    /// How many seconds the counts cover, from that one on. It is left out if it is 1.
    #[serde(default = "one_second", skip_serializing_if = "is_one_second")]
    pub length: u64,
    #[serde(flatten)]
    pub counts: LoadCounts,
    /// Only with `--watch-pid`. Over several seconds, the highest readings.
    pub agent: Option<ProcessUsage>,
}

pub(super) fn one_second() -> u64 {
    1
}

pub(super) fn is_one_second(seconds: &u64) -> bool {
    *seconds == 1
}

impl Second {
    /// Returns the first second after this entry.
    pub fn end(&self) -> u64 {
        self.second.saturating_add(self.length)
    }

    /// Returns one of this entry's counts as a rate.
    pub fn per_second(&self, count: u64) -> f64 {
        count as f64 / self.length as f64
    }

    /// Adds an entry that starts no earlier than this one.
    pub(super) fn merge(&mut self, other: &Self) {
        self.length = self
            .end()
            .max(other.end())
            .saturating_sub(self.second)
            .max(1);
        self.counts.merge(&other.counts);
        self.agent = match (self.agent, other.agent) {
            (Some(own), Some(other)) => Some(ProcessUsage {
                memory_mib: own.memory_mib.max(other.memory_mib),
                cpu_percent: own.cpu_percent.max(other.cpu_percent),
            }),
            (own, other) => own.or(other),
        };
    }
}

/// Returns the entry for `second` in a sorted list, and inserts an empty one if there is none.
pub(crate) fn second_entry(seconds: &mut Vec<Second>, second: u64) -> &mut Second {
    let index = match seconds.binary_search_by_key(&second, |entry| entry.second) {
        Ok(index) => index,
        Err(index) => {
            let entry = Second {
                second,
                length: 1,
                counts: LoadCounts::default(),
                agent: None,
            };
            seconds.insert(index, entry);
            index
        }
    };
    &mut seconds[index]
}

impl LoadResult {
    /// Adds the next second of a run, and widens the interval if the run has outgrown it.
    pub(crate) fn push_second(&mut self, second: &Second) {
        let needed = (second.second / MAX_INTERVALS + 1).next_power_of_two();
        self.widen_interval(needed);
        self.add_to_interval(second);
    }

    /// Joins the entries into intervals of `seconds`, unless they are that wide already.
    pub(super) fn widen_interval(&mut self, seconds: u64) {
        if seconds <= self.interval_seconds {
            return;
        }
        self.interval_seconds = seconds;
        for entry in std::mem::take(&mut self.seconds) {
            self.add_to_interval(&entry);
        }
    }

    fn add_to_interval(&mut self, entry: &Second) {
        let interval_start = entry.second - entry.second % self.interval_seconds;
        let start = self
            .stages
            .iter()
            .flat_map(|stage| [stage.from_second, stage.until_second])
            .filter(|border| *border <= entry.second)
            .fold(interval_start, u64::max);
        second_entry(&mut self.seconds, start).merge(entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::result::{Shards, StageResult};

    const BORDER: u64 = 1001;

    /// Makes a shard that has one event a second before the border of its stages, and three after.
    fn shard(index: u64, seconds: u64) -> LoadResult {
        let mut result = LoadResult::empty();
        result.shards = Shards {
            count: 2,
            present: vec![index],
            missing: Vec::new(),
        };
        result.duration_ms = seconds as f64 * 1e3;
        for (from_second, until_second) in [(0, BORDER), (BORDER, 1_000_000)] {
            result.stages.push(StageResult {
                from_second,
                until_second,
                ..StageResult::default()
            });
        }
        for second in 0..seconds {
            let mut entries = Vec::new();
            let entry = second_entry(&mut entries, second);
            entry.counts.events = if second < BORDER { 1 } else { 3 };
            entry.counts.streams.peak = 5;
            result.push_second(entry);
        }
        result.compute_summary();
        result
    }

    #[test]
    fn a_day_fits_the_limit_and_its_stages_stay_exact() {
        let day = shard(0, 86_400);
        assert_eq!((day.interval_seconds, day.seconds.len()), (128, 676));
        assert!(
            day.seconds
                .array_windows()
                .all(|[a, b]| a.end() == b.second)
        );
        let rates: Vec<_> = day
            .stages
            .iter()
            .map(|stage| stage.events_per_second)
            .collect();
        assert_eq!(rates, [Some(1.0), Some(3.0)]);
    }

    #[test]
    fn a_short_run_keeps_each_second() {
        let short = shard(0, MAX_INTERVALS);
        assert_eq!((short.interval_seconds, short.seconds.len()), (1, 1000));
    }

    #[test]
    fn shards_of_different_intervals_merge_at_the_wider_one() {
        for [first, second] in [[900, 3000], [3000, 900]] {
            let whole = LoadResult::merged(vec![shard(0, first), shard(1, second)]).unwrap();
            let events: u64 = whole.seconds.iter().map(|entry| entry.counts.events).sum();
            assert_eq!(events, 900 + BORDER + 3 * (3000 - BORDER));
            assert_eq!((whole.interval_seconds, whole.seconds.len()), (4, 751));
            assert_eq!(whole.counts.streams.peak, 10);
        }
    }
}
