//! The top level of a load result, and the figures that follow from its counts.

use a2alab_check::report::ProtocolName;
use a2alab_wire::a2a::Binding;
use a2alab_wire::protocols::Protocol;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::{LoadCounts, per_second};
use super::coverage::Coverage;
use super::found::{LoadProblems, OwnLimit};
use super::series::{Second, is_one_second, one_second};
use super::stages::{AgentLimit, StageResult};
use super::threshold::{Measurements, Threshold};

pub(super) const VERSION: u32 = 1;
pub(super) const KIND: &str = "load";

/// What `load` measured. What is not known is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "a2alab load result")]
pub struct LoadResult {
    /// The version of this document's format: 1.
    version: u32,
    /// Always `load`.
    kind: String,
    /// The agent's URL.
    pub source: String,
    pub protocol: Option<ProtocolName>,
    /// Null for a dialect.
    pub binding: Option<Binding>,
    /// The whole load, of all shards, in words.
    pub plan: String,
    /// In RFC 3339 form. Shards have it in common.
    pub started_at: String,
    pub duration_ms: f64,
    pub shards: Shards,
    /// Some stream completed; none failed, or no more than a threshold allows; every threshold
    /// held; the whole load was made.
    pub passed: bool,
    /// The run was stopped by Ctrl-C or SIGTERM.
    pub interrupted: bool,
    /// The rate of streams that completed.
    pub streams_per_second: Option<f64>,
    pub events_per_second: Option<f64>,
    #[serde(flatten)]
    pub counts: LoadCounts,
    #[serde(flatten)]
    pub found: LoadProblems,
    /// Left out of a result that did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    pub thresholds: Vec<Threshold>,
    pub stages: Vec<StageResult>,
    /// Where the agent stopped keeping up. It takes two stages or more to tell.
    pub agent_limit: Option<AgentLimit>,
    /// The most seconds that an entry of `seconds` covers. For up to 1,000 seconds of load it is 1,
    /// and is left out. It doubles whenever the run gets twice as long.
    #[serde(default = "one_second", skip_serializing_if = "is_one_second")]
    pub interval_seconds: u64,
    /// Percentiles are right to 1% here, and to 0.1% for the whole run.
    pub seconds: Vec<Second>,
}

/// Shards count from 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shards {
    pub count: u64,
    pub present: Vec<u64>,
    /// Those that a merge lacked. One shard's own result misses none.
    pub missing: Vec<u64>,
}

impl LoadResult {
    /// Records the agent's URL and the protocol that was spoken to it.
    pub fn set_agent(&mut self, source: String, protocol: Protocol) {
        self.source = source;
        self.protocol = Some(protocol.into());
        self.binding = protocol.a2a().map(|variant| variant.binding);
    }

    /// Returns a result in which only the format's version and kind are set.
    pub(crate) fn empty() -> Self {
        Self {
            version: VERSION,
            kind: KIND.to_owned(),
            interval_seconds: 1,
            ..Self::default()
        }
    }

    /// Returns whether streams failed, with no threshold that says how many may.
    pub fn has_unexcused_failures(&self) -> bool {
        self.counts.streams.failed > 0 && !self.thresholds.iter().any(Threshold::allows_failures)
    }

    /// Returns whether the agent was seen to do what was asked: a stream completed, or all that
    /// did not fail were disconnected as planned.
    pub fn has_a_good_stream(&self) -> bool {
        let streams = self.counts.streams;
        let disconnected = self
            .coverage
            .as_ref()
            .map_or(0, |coverage| coverage.disconnected);
        streams.completed > 0 || (disconnected > 0 && disconnected == streams.aborted)
    }

    /// Returns whether a limit of a2alab or its machine kept part of the load from being sent.
    pub fn is_cut_by_own_limit(&self) -> bool {
        self.found.own_limits.iter().any(OwnLimit::cut_the_load)
    }

    /// Returns whether all of the planned load was sent, and is in this result.
    pub fn is_whole_load(&self) -> bool {
        !self.interrupted && self.shards.missing.is_empty() && !self.is_cut_by_own_limit()
    }

    /// Computes all that follows from the counts: the rates, thresholds, stages and verdict.
    pub(crate) fn compute_summary(&mut self) {
        let duration = self.duration_ms / 1e3;
        self.streams_per_second = per_second(self.counts.streams.completed, duration);
        self.events_per_second = per_second(self.counts.events, duration);

        let measurements = Measurements {
            counts: &self.counts,
            findings: &self.found.findings,
            coverage: self.coverage.as_ref(),
            streams_per_second: self.streams_per_second,
            events_per_second: self.events_per_second,
        };
        for threshold in &mut self.thresholds {
            threshold.evaluate(&measurements);
        }

        self.stages.retain(|stage| stage.was_reached(duration));
        for stage in &mut self.stages {
            stage.measure(&self.seconds, duration);
        }
        self.agent_limit = AgentLimit::find(&self.stages)
            .or_else(|| AgentLimit::find_at_the_end(&self.stages, &self.seconds, duration));

        self.passed = self.is_whole_load()
            && !self.found.gave_up
            && self.has_a_good_stream()
            && !self.has_unexcused_failures()
            && self.thresholds.iter().all(|threshold| threshold.passed);
    }
}
