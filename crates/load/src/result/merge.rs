//! Reads stored results, and joins those of a run's shards.

use serde::Deserialize;

use super::{KIND, LoadResult, VERSION, second_in};
use crate::Share;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a load result: {0}")]
    Other(String),
    #[error("it is load result format {0}, but this build reads up to {VERSION}")]
    TooNew(u32),
    #[error("the load result is damaged: {0}")]
    Damaged(String),
}

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("there is no result to merge")]
    Nothing,
    #[error("the results are of different runs: their {0} differs")]
    OtherRun(&'static str),
    #[error("shard {0} is given twice")]
    Twice(u64),
}

#[derive(Deserialize)]
struct Label {
    version: u32,
    kind: String,
}

impl LoadResult {
    pub fn read(json: &str) -> Result<Self, ReadError> {
        match serde_json::from_str(json).map_err(|error| ReadError::Other(error.to_string()))? {
            Label { kind, .. } if kind != KIND => {
                return Err(ReadError::Other(format!("its kind is \"{kind}\"")));
            }
            Label { version, .. } if version > VERSION => return Err(ReadError::TooNew(version)),
            _ => {}
        }
        let result: Self =
            serde_json::from_str(json).map_err(|error| ReadError::Damaged(error.to_string()))?;
        result.damage().map_or(Ok(result), |cause| {
            Err(ReadError::Damaged(cause.to_owned()))
        })
    }

    fn damage(&self) -> Option<&'static str> {
        let Self {
            counts,
            seconds,
            shards,
            ..
        } = self;
        let mut times = seconds
            .iter()
            .map(|second| &second.counts)
            .chain([counts])
            .flat_map(|counts| counts.times());
        if !times.all(|times| times.is_intact()) {
            Some("a histogram does not match its count")
        } else if shards.count > Share::MOST
            || shards.present.is_empty()
            || shards.present.iter().any(|it| *it >= shards.count)
        {
            Some("its shards are not numbered from 0 to below their count")
        } else if !seconds.is_sorted_by(|a, b| a.second < b.second) {
            Some("its seconds are out of order")
        } else {
            None
        }
    }

    /// Counts and histograms add exactly, in any order. Thresholds are judged again on the sum.
    pub fn merged(mut shards: Vec<Self>) -> Result<Self, MergeError> {
        shards.sort_by_key(|shard| shard.shards.present.first().copied());
        let mut shards = shards.into_iter();
        let mut whole = shards.next().ok_or(MergeError::Nothing)?;
        shards.try_for_each(|shard| whole.join(shard))?;
        whole.shards.present.sort_unstable();
        whole.shards.missing = (0..whole.shards.count)
            .filter(|it| !whole.shards.present.contains(it))
            .collect();
        whole.conclude();
        Ok(whole)
    }

    fn join(&mut self, other: Self) -> Result<(), MergeError> {
        let alike = [
            ("start time", self.started_at == other.started_at),
            ("load", self.plan == other.plan),
            ("number of shards", self.shards.count == other.shards.count),
        ];
        if let Some((what, _)) = alike.into_iter().find(|(_, is_alike)| !is_alike) {
            return Err(MergeError::OtherRun(what));
        }
        if let Some(twice) = other
            .shards
            .present
            .iter()
            .find(|it| self.shards.present.contains(it))
        {
            return Err(MergeError::Twice(*twice));
        }
        self.shards.present.extend(other.shards.present);
        (self.protocol, self.binding) = (
            self.protocol.or(other.protocol),
            self.binding.or(other.binding),
        );
        self.duration_ms = self.duration_ms.max(other.duration_ms);
        self.interrupted |= other.interrupted;
        if other.stages.len() > self.stages.len() {
            self.stages = other.stages;
        }
        self.counts.merge(&other.counts);
        self.found.merge(other.found);
        for theirs in other.seconds {
            let own = second_in(&mut self.seconds, theirs.second);
            let peak = own
                .counts
                .streams
                .peak
                .saturating_add(theirs.counts.streams.peak);
            own.counts.merge(&theirs.counts);
            (own.counts.streams.peak, own.agent) = (peak, own.agent.or(theirs.agent));
            self.counts.streams.peak = self.counts.streams.peak.max(peak);
        }
        Ok(())
    }
}
