//! Merges the results of a run's shards into one.

use super::document::LoadResult;
use super::series::{Second, second_entry};

/// Why results could not be merged.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("there is no result to merge")]
    Nothing,
    #[error("the results are of different runs: their {0} differs")]
    OtherRun(&'static str),
    #[error("shard {0} is given twice")]
    Twice(u64),
}

impl LoadResult {
    /// Merges the results of shards. Counts and histograms add up exactly, in any order, and the
    /// thresholds are evaluated again on the sum.
    pub fn merged(mut shards: Vec<Self>) -> Result<Self, MergeError> {
        shards.sort_by_key(|shard| shard.shards.present.first().copied());
        // The peaks of shards can be added only over the same intervals.
        let widest = shards.iter().map(|shard| shard.interval_seconds).max();
        for shard in &mut shards {
            shard.widen_interval(widest.unwrap_or(1));
        }
        let mut shards = shards.into_iter();
        let mut whole = shards.next().ok_or(MergeError::Nothing)?;
        for shard in shards {
            whole.check_mergeable(&shard)?;
            whole.add_shard(shard);
        }
        whole.shards.present.sort_unstable();
        whole.shards.missing = (0..whole.shards.count)
            .filter(|index| !whole.shards.present.contains(index))
            .collect();
        whole.compute_summary();
        Ok(whole)
    }

    /// Checks that `other` holds other shards of the same run.
    fn check_mergeable(&self, other: &Self) -> Result<(), MergeError> {
        if self.started_at != other.started_at {
            return Err(MergeError::OtherRun("start time"));
        }
        if self.plan != other.plan {
            return Err(MergeError::OtherRun("load"));
        }
        if self.shards.count != other.shards.count {
            return Err(MergeError::OtherRun("number of shards"));
        }
        for index in &other.shards.present {
            if self.shards.present.contains(index) {
                return Err(MergeError::Twice(*index));
            }
        }
        Ok(())
    }

    fn add_shard(&mut self, other: Self) {
        self.shards.present.extend(other.shards.present);
        self.protocol = self.protocol.or(other.protocol);
        self.binding = self.binding.or(other.binding);
        self.duration_ms = self.duration_ms.max(other.duration_ms);
        self.interrupted |= other.interrupted;
        if other.stages.len() > self.stages.len() {
            self.stages = other.stages;
        }
        self.counts.merge(&other.counts);
        self.found.merge(other.found);
        match (&mut self.coverage, other.coverage) {
            (Some(coverage), Some(more)) => coverage.merge(more),
            _ => self.coverage = None,
        }
        for second in &other.seconds {
            self.add_second(second);
        }
    }

    /// Adds one second of another shard. Shards run at the same time, so their peaks add up.
    fn add_second(&mut self, other: &Second) {
        let entry = second_entry(&mut self.seconds, other.second);
        let peak = entry
            .counts
            .streams
            .peak
            .saturating_add(other.counts.streams.peak);
        entry.merge(other);
        entry.counts.streams.peak = peak;
        self.counts.streams.peak = self.counts.streams.peak.max(peak);
    }
}
