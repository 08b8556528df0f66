//! What is counted, for a whole run and for each second of it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::times::Times;

/// Times run from when a request was due. Slow readers are left out of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Counts")]
pub struct LoadCounts {
    pub streams: Streams,
    pub events: u64,
    /// Making a connection, TLS included. Streams that reuse one add nothing.
    pub connect_ms: Times,
    pub first_event_ms: Times,
    pub first_content_ms: Times,
    /// The first text of the answer in each stream that completed. It counts when the stream ends,
    /// and is left out where there is none.
    #[serde(default, skip_serializing_if = "Times::is_empty")]
    pub first_answer_ms: Times,
    /// Every gap between two events of a stream, and the silence before an early end.
    pub gap_ms: Times,
    /// The total time of each stream that completed.
    pub total_ms: Times,
    /// How late a2alab's own timers fired.
    pub lag_ms: Times,
    /// Failed streams by cause: how the exchange ended, an HTTP status, a rule, `hung` or
    /// `canceled`. Each has one cause.
    pub errors: BTreeMap<String, u64>,
}

/// For a whole run, started = completed + failed + aborted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Streams {
    pub started: u64,
    pub completed: u64,
    /// It broke off, hung, was canceled by the agent, or has an error-level finding.
    pub failed: u64,
    /// Ended by a2alab: a planned disconnect, the end of the run, Ctrl-C or a limit of its own.
    pub aborted: u64,
    /// The most that were open at once. Over shards, the sum of their peaks within one interval.
    pub peak: u64,
}

impl Streams {
    /// Returns the percentage of streams that failed, leaving out those that a2alab aborted.
    pub fn failed_percent(&self) -> Option<f64> {
        let ended = self.completed as f64 + self.failed as f64;
        (ended > 0.0).then(|| 100.0 * self.failed as f64 / ended)
    }

    fn merge(&mut self, other: &Self) {
        add(&mut self.started, other.started);
        add(&mut self.completed, other.completed);
        add(&mut self.failed, other.failed);
        add(&mut self.aborted, other.aborted);
        self.peak = self.peak.max(other.peak);
    }
}

impl LoadCounts {
    /// The names of the agent's times, as flags spell them.
    pub const TIMED: [&str; 6] = [
        "connect",
        "first-event",
        "first-content",
        "first-answer",
        "gap",
        "total",
    ];

    /// Returns the agent's times with their names. That leaves out a2alab's own lag.
    pub fn timed(&self) -> impl Iterator<Item = (&'static str, &Times)> {
        Self::TIMED.into_iter().zip(self.times())
    }

    pub(crate) fn times(&self) -> [&Times; 7] {
        [
            &self.connect_ms,
            &self.first_event_ms,
            &self.first_content_ms,
            &self.first_answer_ms,
            &self.gap_ms,
            &self.total_ms,
            &self.lag_ms,
        ]
    }

    pub(crate) fn times_mut(&mut self) -> [&mut Times; 7] {
        [
            &mut self.connect_ms,
            &mut self.first_event_ms,
            &mut self.first_content_ms,
            &mut self.first_answer_ms,
            &mut self.gap_ms,
            &mut self.total_ms,
            &mut self.lag_ms,
        ]
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.streams.merge(&other.streams);
        add(&mut self.events, other.events);
        for (times, other_times) in self.times_mut().into_iter().zip(other.times()) {
            times.merge(other_times);
        }
        for (cause, count) in &other.errors {
            add(self.errors.entry(cause.clone()).or_default(), *count);
        }
    }
}

/// Adds without overflow, since the numbers may come from a file.
pub(super) fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

/// The memory and CPU that a process used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Usage")]
pub struct ProcessUsage {
    /// The resident memory of the agent's process.
    pub memory_mib: f64,
    /// The CPU time of the agent's process, as a percentage of one core.
    pub cpu_percent: f64,
}

/// Returns a rate with two decimals, or `None` if no time has passed.
pub(super) fn per_second(count: u64, seconds: f64) -> Option<f64> {
    (seconds > 0.0).then(|| (count as f64 / seconds * 100.0).round() / 100.0)
}
