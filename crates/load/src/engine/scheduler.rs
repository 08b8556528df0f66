//! Starts a worker's conversations when the schedule allows, at a fixed concurrency or at a rate.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::conversation;
use super::worker::Worker;
use crate::result::LimitKind;

/// How often a wait checks whether a ramp has made room or the run was stopped.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Timers fire up to 2 ms late, so they are set this much early.
const TIMER_LEAD: Duration = Duration::from_millis(1);
/// How many conversations start in a row before the open streams get to run.
const MAX_BURST: u64 = 16;
/// A conversation that was due in time may start this long after the schedule's end, so that a
/// rate gives an exact count.
const LATE_START_ALLOWANCE: Duration = Duration::from_secs(1);

/// A conversation that may start now.
struct DueConversation {
    number: u64,
    due: Instant,
}

/// Starts all of the worker's conversations, and returns once the last one has ended.
pub async fn run(worker: &Rc<Worker>) {
    let mut started = 0;
    while let Some(next) = next_conversation(worker).await {
        worker.open_conversations.update(|open| open + 1);
        tokio::task::spawn_local(conversation::run(worker.clone(), next.number, next.due));
        started += 1;
        if started % MAX_BURST == 0 {
            tokio::task::yield_now().await;
        }
    }
    while worker.open_conversations.get() > 0 {
        worker.conversation_ended.notified().await;
    }
}

/// Waits until the next conversation may start. Returns `None` if no more will.
async fn next_conversation(worker: &Worker) -> Option<DueConversation> {
    let shared = &worker.shared;
    let mut waited_for_room = false;
    while !worker.has_room() {
        if worker.is_over() || !shared.has_conversations_left() {
            count_never_started(worker);
            return None;
        }
        _ = tokio::time::timeout(POLL_INTERVAL, worker.conversation_ended.notified()).await;
        waited_for_room = true;
    }
    // The room may have been made by the end of the run itself, which stops the open streams.
    if waited_for_room && worker.is_over() {
        count_never_started(worker);
        return None;
    }
    if worker.has_given_up() {
        worker.add_notice("the agent has stopped answering, so the run ends early".to_owned());
        worker.counters.borrow_mut().found.gave_up = true;
        return None;
    }
    if shared.plan.schedule.is_rate() {
        return next_arrival(worker, waited_for_room).await;
    }
    if worker.is_over() {
        return None;
    }
    Some(DueConversation {
        number: shared.take_conversation()?,
        due: Instant::now(),
    })
}

/// Takes the next conversation of a rate, and sleeps until it is due.
async fn next_arrival(worker: &Worker, waited_for_room: bool) -> Option<DueConversation> {
    let shared = &worker.shared;
    let schedule = &shared.plan.schedule;
    let origin = worker.start;
    let number = shared.take_conversation()?;
    let due = origin + schedule.arrival(number)?;
    if waited_for_room && due + POLL_INTERVAL < Instant::now() {
        worker.add_limit(LimitKind::Concurrency, 1);
    }
    while Instant::now() + TIMER_LEAD < due && !shared.is_stopped() {
        let wake_at = (due - TIMER_LEAD).min(Instant::now() + POLL_INTERVAL);
        tokio::time::sleep_until(wake_at.into()).await;
    }
    if !waited_for_room {
        worker.counters.borrow_mut().lag.add(due.elapsed(), 1);
    }
    if shared.is_stopped() {
        return None;
    }
    if origin.elapsed() > schedule.end() + LATE_START_ALLOWANCE {
        worker.add_limit(LimitKind::Unsent, 1 + shared.take_remaining_conversations());
        return None;
    }
    Some(DueConversation {
        number,
        due: due.min(Instant::now()),
    })
}

/// Under a rate, counts the conversations that were due but never had room.
fn count_never_started(worker: &Worker) {
    let shared = &worker.shared;
    if !shared.plan.schedule.is_rate() || shared.is_stopped() {
        return;
    }
    let remaining = shared.take_remaining_conversations();
    if remaining > 0 {
        worker.add_limit(LimitKind::Concurrency, remaining);
    }
}
