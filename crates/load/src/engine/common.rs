//! The little that workers have in common. It is touched for each stream, and never for each event.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};

use a2alab_client::Connection;
use foldhash::HashMap;

use super::sample::Sample;
use crate::Plan;

pub struct Common {
    pub plan: Plan,
    pub agent: Connection,
    /// The prefix of every nonce. Shards get the same one from their common start.
    pub run: u32,
    pub sample: Sample,
    taken: AtomicU64,
    open: AtomicU64,
    is_stopped: AtomicBool,
    /// How many open streams have each task id.
    tasks: Mutex<HashMap<String, u32>>,
}

impl Common {
    pub fn new(plan: Plan, agent: Connection) -> Self {
        let run = plan.start_at.map_or_else(
            || uuid::Uuid::new_v4().as_fields().0,
            |start| start.as_millisecond() as u32,
        );
        let sample = Sample::new(plan.samples);
        Self {
            plan,
            agent,
            run,
            sample,
            taken: 0.into(),
            open: 0.into(),
            is_stopped: false.into(),
            tasks: Mutex::default(),
        }
    }

    /// The number of this shard's next conversation, unless the count is used up.
    pub fn take_conversation(&self) -> Option<u64> {
        Some(self.plan.shard.nth(self.taken.fetch_add(1, Relaxed)))
            .filter(|it| self.is_planned(*it, 0))
    }

    /// How many of a rate's conversations nobody has taken. The next caller finds none.
    pub fn take_the_rest(&self) -> u64 {
        let Plan {
            schedule,
            script,
            shard,
            ..
        } = &self.plan;
        let planned = shard.part_of(
            schedule.arrivals().min(
                schedule
                    .count
                    .map_or(u64::MAX, |count| count.div_ceil(script.turns)),
            ),
        );
        planned.saturating_sub(self.taken.fetch_max(planned, Relaxed))
    }

    pub fn has_conversations_left(&self) -> bool {
        self.is_planned(self.plan.shard.nth(self.taken.load(Relaxed)), 0)
    }

    pub fn is_planned(&self, conversation: u64, turn: u64) -> bool {
        let Plan {
            schedule, script, ..
        } = &self.plan;
        turn < script.turns
            && schedule
                .count
                .is_none_or(|count| script.stream(conversation, turn) < count)
    }

    pub fn open(&self) -> u64 {
        self.open.load(Relaxed)
    }

    /// Returns how many are now open.
    pub fn open_one(&self) -> u64 {
        self.open.fetch_add(1, Relaxed) + 1
    }

    pub fn close_one(&self) {
        self.open.fetch_sub(1, Relaxed);
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }

    /// Returns whether another conversation has the id. One conversation never has two streams open.
    pub fn claim_task(&self, id: &str) -> bool {
        let mut tasks = self.tasks();
        let holders = tasks.entry(id.to_owned()).or_default();
        *holders += 1;
        *holders > 1 && !self.plan.script.shares_a_conversation()
    }

    pub fn release_task(&self, id: String) {
        let mut tasks = self.tasks();
        if let Some(others) = tasks
            .remove(&id)
            .map(|holders| holders - 1)
            .filter(|others| *others > 0)
        {
            tasks.insert(id, others);
        }
    }

    fn tasks(&self) -> MutexGuard<'_, HashMap<String, u32>> {
        self.tasks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
