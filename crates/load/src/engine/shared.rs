//! The state that all workers share. It is touched for each stream, and never for each event.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use a2alab_check::Nonce;
use a2alab_client::Connection;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::pace::Pace;
use super::sample::Sampler;
use crate::plan::LoadPlan;

/// The plan of a run, and the counters that span its workers.
pub struct SharedState {
    pub plan: LoadPlan,
    pub agent: Connection,
    /// The prefix of every nonce. Shards derive the same one from their common start time.
    run_id: u32,
    pub sampler: Sampler,
    pub pace: Pace,
    conversations_taken: AtomicU64,
    open_streams: AtomicU64,
    is_stopped: AtomicBool,
    /// The number of open streams that have each task id.
    streams_by_task: Mutex<HashMap<String, u32>>,
}

impl SharedState {
    pub fn new(plan: LoadPlan, agent: Connection) -> Self {
        let run_id = match plan.start_at {
            Some(start) => start.as_millisecond() as u32,
            None => uuid::Uuid::new_v4().as_fields().0,
        };
        Self {
            sampler: Sampler::new(plan.samples),
            pace: Pace::default(),
            plan,
            agent,
            run_id,
            conversations_taken: 0.into(),
            open_streams: 0.into(),
            is_stopped: false.into(),
            streams_by_task: Mutex::default(),
        }
    }

    pub fn nonce_of(&self, conversation: u64) -> Nonce {
        Nonce {
            run: self.run_id,
            conversation,
        }
    }

    /// Takes the number of this shard's next conversation, unless the planned count is used up.
    pub fn take_conversation(&self) -> Option<u64> {
        let position = self.conversations_taken.fetch_add(1, Relaxed);
        let conversation = self.plan.shard.nth(position);
        self.is_planned(conversation, 0).then_some(conversation)
    }

    /// Takes all conversations that a rate has left, and returns how many they were.
    pub fn take_remaining_conversations(&self) -> u64 {
        let plan = &self.plan;
        let mut total = plan.schedule.arrivals();
        if let Some(streams) = plan.schedule.count {
            total = total.min(streams.div_ceil(plan.script.turns));
        }
        let planned = plan.shard.part_of(total);
        let taken = self.conversations_taken.fetch_max(planned, Relaxed);
        planned.saturating_sub(taken)
    }

    pub fn has_conversations_left(&self) -> bool {
        let position = self.conversations_taken.load(Relaxed);
        self.is_planned(self.plan.shard.nth(position), 0)
    }

    /// Returns whether the plan has a stream for this turn of this conversation.
    pub fn is_planned(&self, conversation: u64, turn: u64) -> bool {
        let script = &self.plan.script;
        let count = self.plan.schedule.count;
        turn < script.turns
            && count.is_none_or(|count| script.stream_number(conversation, turn) < count)
    }

    pub fn open_streams(&self) -> u64 {
        self.open_streams.load(Relaxed)
    }

    /// Counts one more open stream, and returns how many are now open.
    pub fn stream_opened(&self) -> u64 {
        self.open_streams.fetch_add(1, Relaxed) + 1
    }

    pub fn stream_closed(&self) {
        self.open_streams.fetch_sub(1, Relaxed);
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }

    /// Registers a stream's task id, and returns whether another conversation has it too.
    ///
    /// A conversation never has two streams open, so a second holder is another conversation.
    pub fn claim_task(&self, id: &str) -> bool {
        let mut tasks = self.streams_by_task.lock();
        let holders = tasks.entry(id.to_owned()).or_default();
        *holders += 1;
        *holders > 1 && !self.plan.script.shares_a_conversation()
    }

    /// Undoes one [`Self::claim_task`].
    pub fn release_task(&self, id: String) {
        let mut tasks = self.streams_by_task.lock();
        if let Some(holders) = tasks.remove(&id)
            && holders > 1
        {
            tasks.insert(id, holders - 1);
        }
    }
}
