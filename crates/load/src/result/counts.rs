//! What is counted, for a whole run and for each second of it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Times;

/// Times run from when a request was due. Slow readers are left out of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub streams: Streams,
    pub events: u64,
    /// Making a connection, TLS included. Streams that reuse one add nothing.
    pub connect_ms: Times,
    pub first_event_ms: Times,
    pub first_content_ms: Times,
    /// Every gap between two events of a stream.
    pub gap_ms: Times,
    /// Of the streams that completed.
    pub total_ms: Times,
    /// How late a2alab's own timers fired.
    pub lag_ms: Times,
    /// Failed streams by cause: how the exchange ended, an HTTP status, or a rule. Each has one cause.
    pub errors: BTreeMap<String, u64>,
}

/// For a whole run, started = completed + failed + aborted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Streams {
    pub started: u64,
    pub completed: u64,
    /// It broke off, or has an error-level finding.
    pub failed: u64,
    /// Ended by a2alab: a planned disconnect, the end of the run, Ctrl-C or a limit of its own.
    pub aborted: u64,
    /// The most that were open at once. Over shards, the sum of their peaks within one second.
    pub peak: u64,
}

impl Streams {
    /// Of those that the agent was left to finish.
    pub fn failed_percent(&self) -> Option<f64> {
        let ended = self.completed as f64 + self.failed as f64;
        (ended > 0.0).then(|| 100.0 * self.failed as f64 / ended)
    }
}

impl Counts {
    /// The names that flags use.
    pub const TIMED: [&str; 5] = ["connect", "first-event", "first-content", "gap", "total"];

    /// The agent's times, by name.
    pub fn timed(&self) -> impl Iterator<Item = (&'static str, &Times)> {
        Self::TIMED.into_iter().zip(self.times())
    }

    pub(crate) fn times(&self) -> [&Times; 6] {
        [
            &self.connect_ms,
            &self.first_event_ms,
            &self.first_content_ms,
            &self.gap_ms,
            &self.total_ms,
            &self.lag_ms,
        ]
    }

    pub(crate) fn times_mut(&mut self) -> [&mut Times; 6] {
        let Self {
            connect_ms,
            first_event_ms,
            first_content_ms,
            gap_ms,
            total_ms,
            lag_ms,
            ..
        } = self;
        [
            connect_ms,
            first_event_ms,
            first_content_ms,
            gap_ms,
            total_ms,
            lag_ms,
        ]
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        let (own, theirs) = (&mut self.streams, other.streams);
        add(&mut own.started, theirs.started);
        add(&mut own.completed, theirs.completed);
        add(&mut own.failed, theirs.failed);
        add(&mut own.aborted, theirs.aborted);
        own.peak = own.peak.max(theirs.peak);
        add(&mut self.events, other.events);
        self.times_mut()
            .into_iter()
            .zip(other.times())
            .for_each(|(own, theirs)| own.merge(theirs));
        other
            .errors
            .iter()
            .for_each(|(cause, count)| add(self.errors.entry(cause.clone()).or_default(), *count));
    }
}

/// The numbers may come from a file.
pub(super) fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Second {
    /// From the start of the run, counting from 0.
    pub second: u64,
    #[serde(flatten)]
    pub counts: Counts,
    /// Only with `--watch-pid`.
    pub agent: Option<Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Resident.
    pub memory_mib: f64,
    /// Of one core.
    pub cpu_percent: f64,
}

/// The entry for `second` in a sorted list, made if need be.
pub(crate) fn second_in(seconds: &mut Vec<Second>, second: u64) -> &mut Second {
    let place = seconds
        .binary_search_by_key(&second, |it| it.second)
        .unwrap_or_else(|place| {
            seconds.insert(
                place,
                Second {
                    second,
                    ..Second::default()
                },
            );
            place
        });
    &mut seconds[place]
}
