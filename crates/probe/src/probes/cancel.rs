//! Checks that a running task can be canceled, and that a finished one cannot.

use std::time::{Duration, Instant};

use super::prelude::*;

/// A task that completes this soon after a cancel may simply have won the race with it.
const RACE_WINDOW: Duration = Duration::from_millis(100);

pub(super) async fn cancel(context: &ProbeContext) -> ProbeResult {
    let result = cancel_running(context).await;
    if found_fault(&result) {
        return result;
    }
    let (baseline, id) = context.baseline_task().await?;
    if baseline.is_terminal() {
        let refusal = context.cancel_task(id).await;
        context.expect_finished_task_error(
            &refusal,
            "canceling a finished task",
            Code::TaskNotCancelable,
        )?;
    }
    result
}

async fn cancel_running(context: &ProbeContext) -> ProbeResult {
    let (mut stream, id) = context.running_task().await?;
    let cancel = request_cancel(context, &id).await?;
    let canceled_at = Instant::now();
    let closed = context.read_until_closed(&mut stream, &id).await;
    let ended_at_once = canceled_at.elapsed() <= RACE_WINDOW;
    if !context.agent.streams() {
        // With no stream to watch, only time shows whether the work goes on.
        tokio::time::sleep(MAX_STORE_LAG).await;
    }
    let stored = context.poll_task(&id, ProbeExchange::is_terminal).await;

    // A stream that ends in another state shows that the task went on, whatever is stored.
    let other_ending = stream
        .state()
        .filter(|state| state.ends_turn() && *state != State::Canceled);
    let Some(state) = other_ending.or(stored.state()) else {
        return Err(stored.warn(format!(
            "getting the canceled task got {}",
            stored.describe()
        )));
    };
    if state == State::Canceled {
        if !closed {
            return Err(cancel.fail("the task was canceled, but its stream stayed open"));
        }
        if context.agent.streams() && stream.state() != Some(State::Canceled) {
            return Err(
                cancel.warn("the task was canceled, but its stream closed without saying so")
            );
        }
        return Ok(pass("the task stopped, and stays canceled"));
    }
    if cancel.state() == Some(State::Canceled) {
        return Err(cancel.fail(format!(
            "the task was said to be canceled, but it went on and is {state}"
        )));
    }
    if ended_at_once && context.agent.streams() {
        return Err(too_quick());
    }
    // The specification promises only an attempt.
    Err(cancel.warn(format!(
        "the cancel was accepted, but the task went on and is {state}"
    )))
}

/// Cancels a running task, and returns the exchange if the agent accepted that in time.
async fn request_cancel(context: &ProbeContext, id: &str) -> ProbeResult<ProbeExchange> {
    context.wait_until_stored(id).await;
    let cancel = context.cancel_task(id).await;
    if !cancel.was_served() {
        if context.get_task(id).await.is_terminal() {
            return Err(too_quick());
        }
        return Err(cancel.warn(format!(
            "canceling a running task got {}",
            cancel.describe()
        )));
    }
    if cancel.is_terminal() && cancel.state() != Some(State::Canceled) {
        return Err(too_quick());
    }
    Ok(cancel)
}
