//! The one loop that starts conversations, whatever the schedule.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::conversation;
use super::worker::Worker;
use crate::result::Limit;

/// How often a wait looks at a ramp, and at Ctrl-C.
const GLANCE: Duration = Duration::from_millis(20);
/// Timers fire up to 2 ms late, so they are set this much early.
const LEAD: Duration = Duration::from_millis(1);
/// Conversations that start in a row before the open streams get a turn.
const BURST: u64 = 16;

/// Returns once the last conversation has ended.
pub async fn run(worker: &Rc<Worker>) {
    for launched in 1.. {
        let Some((conversation, due)) = next(worker).await else {
            break;
        };
        worker.conversations.update(|open| open + 1);
        tokio::task::spawn_local(conversation::hold(worker.clone(), conversation, due));
        if launched % BURST == 0 {
            tokio::task::yield_now().await;
        }
    }
    while worker.conversations.get() > 0 {
        worker.room.notified().await;
    }
}

/// The next conversation and when it was due, once it may start.
async fn next(worker: &Worker) -> Option<(u64, Instant)> {
    let (common, origin) = (&worker.common, worker.start.origin);
    let schedule = &common.plan.schedule;
    let mut has_waited = false;
    while worker.conversations.get() >= worker.share.part_of(schedule.room_at(origin.elapsed())) {
        if worker.is_over() || !common.has_conversations_left() {
            note_any_left_out(worker);
            return None;
        }
        _ = tokio::time::timeout(GLANCE, worker.room.notified()).await;
        has_waited = true;
    }
    // The room may have been made by the end itself, which stops the open streams.
    if has_waited && worker.is_over() {
        note_any_left_out(worker);
        return None;
    }
    if worker.has_given_up() {
        worker
            .tally
            .borrow_mut()
            .notices
            .insert("the agent has stopped answering, so the run ends early".to_owned());
        return None;
    }
    if !schedule.is_rate() {
        return if worker.is_over() {
            None
        } else {
            Some((common.take_conversation()?, Instant::now()))
        };
    }
    let conversation = common.take_conversation()?;
    let due = origin + schedule.arrival(conversation)?;
    if has_waited && due + GLANCE < Instant::now() {
        worker.tally.borrow_mut().found.reach(Limit::Concurrency, 1);
    }
    while Instant::now() + LEAD < due && !common.is_stopped() {
        tokio::time::sleep_until((due - LEAD).min(Instant::now() + GLANCE).into()).await;
    }
    if !has_waited {
        worker.tally.borrow_mut().lag.add(due.elapsed(), 1);
    }
    // One that was due in time may start a little after the end, so that a rate gives an exact count.
    let is_too_late = origin.elapsed() > schedule.end() + Duration::from_secs(1);
    (!common.is_stopped() && !is_too_late).then(|| (conversation, due.min(Instant::now())))
}

/// Under a rate, the conversations that were due but never had room.
fn note_any_left_out(worker: &Worker) {
    let (common, schedule) = (&worker.common, &worker.common.plan.schedule);
    if schedule.is_rate() && !common.is_stopped() {
        let left = common.take_the_rest();
        if left > 0 {
            worker
                .tally
                .borrow_mut()
                .found
                .reach(Limit::Concurrency, left);
        }
    }
}
