//! Reads a stored load result, and checks that it is intact.

use serde::Deserialize;

use super::document::{KIND, LoadResult, VERSION};
use super::times::Times;
use crate::share::Share;

/// Why a text could not be read as a load result.
#[derive(Debug, thiserror::Error)]
pub enum ResultReadError {
    #[error("it is not a load result: {0}")]
    Other(String),
    #[error("it is load result format {0}, but this build reads up to {VERSION}")]
    TooNew(u32),
    #[error("the load result is damaged: {0}")]
    Damaged(String),
}

/// The fields that say what a document is. They are read first, for a better error message.
#[derive(Deserialize)]
struct FormatHeader {
    version: u32,
    kind: String,
}

impl LoadResult {
    /// Parses a result from its JSON.
    pub fn read(json: &str) -> Result<Self, ResultReadError> {
        let FormatHeader { version, kind } = serde_json::from_str(json)
            .map_err(|error| ResultReadError::Other(error.to_string()))?;
        if kind != KIND {
            return Err(ResultReadError::Other(format!("its kind is \"{kind}\"")));
        }
        if version > VERSION {
            return Err(ResultReadError::TooNew(version));
        }
        let result: Self = serde_json::from_str(json)
            .map_err(|error| ResultReadError::Damaged(error.to_string()))?;
        result.validate()?;
        Ok(result)
    }

    fn validate(&self) -> Result<(), ResultReadError> {
        let damaged = |cause: &str| Err(ResultReadError::Damaged(cause.to_owned()));
        let all_counts = self
            .seconds
            .iter()
            .map(|second| &second.counts)
            .chain([&self.counts]);
        if !all_counts
            .flat_map(|counts| counts.times())
            .all(Times::is_intact)
        {
            return damaged("a histogram does not match its count");
        }
        let shards = &self.shards;
        if shards.count > Share::MOST
            || shards.present.is_empty()
            || shards.present.iter().any(|index| *index >= shards.count)
        {
            return damaged("its shards are not numbered from 0 to below their count");
        }
        if !self.seconds.is_sorted_by(|a, b| a.second < b.second) {
            return damaged("its seconds are out of order");
        }
        let lengths = 1..=self.interval_seconds;
        if !self.interval_seconds.is_power_of_two()
            || !self
                .seconds
                .iter()
                .all(|entry| lengths.contains(&entry.length))
        {
            return damaged("its seconds do not fit its interval");
        }
        Ok(())
    }
}
