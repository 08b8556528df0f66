//! The result of a run. It is a stored format: shards merge from it, and `compare` reads it.

mod counts;
mod found;
mod merge;
mod stages;
mod threshold;
mod times;

use a2alab_check::report::ProtocolName;
use a2alab_wire::a2a::Binding;
use a2alab_wire::protocols::Protocol;
pub(crate) use counts::second_in;
pub use counts::{Counts, Second, Streams, Usage};
pub(crate) use found::Limit;
pub use found::{Explained, Fired, Found, OwnLimit};
pub use merge::{MergeError, ReadError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use stages::{AgentLimit, StageResult};
pub use threshold::{Bound, Threshold};
pub(crate) use times::Recorded;
pub use times::Times;

use crate::Plan;

const VERSION: u32 = 1;
const KIND: &str = "load";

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
    /// No stream failed, or no more than a threshold allows; every threshold held; the whole load was made.
    pub passed: bool,
    /// By Ctrl-C or SIGTERM.
    pub interrupted: bool,
    /// Streams that completed.
    pub streams_per_second: Option<f64>,
    pub events_per_second: Option<f64>,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub found: Found,
    pub thresholds: Vec<Threshold>,
    pub stages: Vec<StageResult>,
    /// Where the agent stopped keeping up. It takes two stages or more to tell.
    pub agent_limit: Option<AgentLimit>,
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
    pub fn set_agent(&mut self, source: String, speech: Protocol) {
        (self.source, self.protocol) = (source, Some(speech.into()));
        self.binding = speech.a2a().map(|protocol| protocol.binding);
    }

    /// Of a run that has yet to start.
    pub fn new(plan: &Plan) -> Self {
        Self {
            version: VERSION,
            kind: KIND.to_owned(),
            plan: plan.schedule.to_string(),
            started_at: plan
                .start_at
                .unwrap_or_else(jiff::Timestamp::now)
                .to_string(),
            shards: Shards {
                count: plan.shard.of,
                present: vec![plan.shard.index],
                missing: Vec::new(),
            },
            thresholds: plan.thresholds.clone(),
            stages: StageResult::planned(&plan.schedule),
            ..Self::default()
        }
    }

    /// Streams failed, and no threshold says how many may.
    pub fn has_unexcused_failures(&self) -> bool {
        self.counts.streams.failed > 0 && !self.thresholds.iter().any(Threshold::allows_failures)
    }

    pub fn is_cut_by_own_limit(&self) -> bool {
        self.found.own_limits.iter().any(OwnLimit::cut_the_load)
    }

    /// Works out all that follows from the counts.
    pub(crate) fn conclude(&mut self) {
        self.streams_per_second = per_second(self.counts.streams.completed, self.duration_ms / 1e3);
        self.events_per_second = per_second(self.counts.events, self.duration_ms / 1e3);
        self.thresholds = self
            .thresholds
            .iter()
            .map(|threshold| threshold.judged(self))
            .collect();
        self.stages
            .retain_mut(|stage| stage.measure(&self.seconds, self.duration_ms / 1e3));
        self.agent_limit = AgentLimit::among(&self.stages);
        let is_whole =
            !self.interrupted && self.shards.missing.is_empty() && !self.is_cut_by_own_limit();
        self.passed = is_whole
            && !self.has_unexcused_failures()
            && self.thresholds.iter().all(|it| it.passed);
    }
}

fn per_second(count: u64, seconds: f64) -> Option<f64> {
    (seconds > 0.0).then(|| (count as f64 / seconds * 100.0).round() / 100.0)
}
