//! The plan of a load run: everything that is decided before it starts.

use std::time::Duration;

use a2alab_check::Options;
use jiff::Timestamp;

use crate::mix::ReaderMix;
use crate::result::{Coverage, LoadResult, Shards, StageResult, Threshold};
use crate::schedule::Schedule;
use crate::script::MessageScript;
use crate::share::Share;

/// What a load run sends, at what pace, and what it has to achieve.
#[derive(Debug)]
pub struct LoadPlan {
    pub schedule: Schedule,
    pub script: MessageScript,
    /// The options with which each stream is checked.
    pub options: Options,
    pub mix: ReaderMix,
    pub thresholds: Vec<Threshold>,
    /// This process's part of the schedule.
    pub shard: Share,
    /// The start time that all shards have in common. With `None`, the run starts at once.
    pub start_at: Option<Timestamp>,
    pub threads: u64,
    /// How long open streams may go on once the schedule is over.
    pub grace: Duration,
    /// How many streams are recorded whole.
    pub samples: usize,
}

impl LoadResult {
    /// Returns the empty result of a run of `plan` that has yet to start.
    pub fn new(plan: &LoadPlan) -> Self {
        let mut result = Self::empty();
        result.plan = plan.schedule.to_string();
        result.started_at = plan.start_at.unwrap_or_else(Timestamp::now).to_string();
        result.shards = Shards {
            count: plan.shard.of,
            present: vec![plan.shard.index],
            missing: Vec::new(),
        };
        result.coverage = Some(Coverage::default());
        result.thresholds.clone_from(&plan.thresholds);
        result.stages = StageResult::planned(&plan.schedule);
        result
    }
}
