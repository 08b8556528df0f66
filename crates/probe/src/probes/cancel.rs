use std::time::{Duration, Instant};

use super::prelude::*;
use crate::bench::LAG;

/// A task that completes this soon after a cancel may simply have been first.
const RACE: Duration = Duration::from_millis(100);

pub(super) async fn cancel(bench: &Bench) -> Checked {
    let running = cancel_running(bench).await;
    if running
        .as_ref()
        .is_err_and(|verdict| verdict.outcome > Outcome::Pass)
    {
        return running;
    }
    let (finished, id) = bench.baseline_task().await?;
    if finished.state().is_some_and(State::is_terminal) {
        let refusal = bench.ask(A2aRequest::Cancel(id.to_owned())).await;
        refusal.expect_error(
            "canceling a finished task",
            Code::TaskNotCancelable,
            bench.protocol,
            Outcome::Warn,
        )?;
    }
    running
}

async fn cancel_running(bench: &Bench) -> Checked {
    let (mut stream, id) = bench.running_task().await?;
    // Servers may announce a task before they have stored it.
    bench.stored(&id, Exchange::was_served).await;
    let canceled = bench.ask(A2aRequest::Cancel(id.clone())).await;
    let asked = Instant::now();
    if !canceled.was_served() {
        let is_over = bench
            .ask(A2aRequest::Get(id))
            .await
            .state()
            .is_some_and(State::is_terminal);
        return Err(if is_over {
            too_quick()
        } else {
            canceled.warn(format!(
                "canceling a running task got {}",
                canceled.described()
            ))
        });
    }
    if canceled
        .state()
        .is_some_and(|state| state.is_terminal() && state != State::Canceled)
    {
        return Err(too_quick());
    }
    let closes = bench.closes(&mut stream, &id).await;
    let went_on = asked.elapsed() > RACE;
    if !bench.agent.streams() {
        // With no stream to watch, only time shows whether the work goes on.
        tokio::time::sleep(LAG).await;
    }
    let stored = bench
        .stored(&id, |stored| stored.state().is_some_and(State::is_terminal))
        .await;
    let ended = stream
        .state()
        .filter(|state| state.ends_turn() && *state != State::Canceled)
        .or(stored.state());
    match ended {
        Some(State::Canceled) if !closes => {
            Err(canceled.fail("the task was canceled, but its stream stayed open"))
        }
        Some(State::Canceled) if bench.agent.streams() && stream.state() != ended => {
            Err(canceled.warn("the task was canceled, but its stream closed without saying so"))
        }
        Some(State::Canceled) => Ok(pass("the task stopped, and stays canceled")),
        Some(_)
            if !went_on && bench.agent.streams() && canceled.state() != Some(State::Canceled) =>
        {
            Err(too_quick())
        }
        Some(state) if canceled.state() == Some(State::Canceled) => Err(canceled.fail(format!(
            "the task was said to be canceled, but it went on and is {state}"
        ))),
        // The specification promises only an attempt.
        Some(state) => Err(canceled.warn(format!(
            "the cancel was accepted, but the task went on and is {state}"
        ))),
        None => Err(stored.warn(format!(
            "getting the canceled task got {}",
            stored.described()
        ))),
    }
}
