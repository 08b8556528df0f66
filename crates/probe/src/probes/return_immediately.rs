//! Checks that a send that does not wait returns while its task runs, and that the task goes on.

use a2alab_check::seconds;

use super::compare::was_stopped;
use super::prelude::*;
use crate::task_steps::MIN_TASK_DURATION;

pub(super) async fn return_immediately(context: &ProbeContext) -> ProbeResult {
    let (baseline, _) = context.baseline_task().await?;
    let description = if context.is_v1() {
        "a send with `returnImmediately`"
    } else {
        "a send with `blocking: false`"
    };
    let reply = context
        .call(A2aRequest::Send(context.message(Waiting::ReturnAtOnce)))
        .await;
    reply.skip_if_rate_limited()?;
    if !reply.was_served() {
        let detail = format!("{description} got {}", reply.describe());
        return Err(reply.conclude(context.fail_since_v1(), detail));
    }
    let id = reply.task_id_with_state().ok_or_else(no_task)?;
    if reply.ends_turn() {
        return Err(judge_finished_reply(context, baseline, &reply, description).await);
    }

    let stored = context.poll_to_the_end(id).await;
    stored.skip_if_rate_limited()?;
    let detail = format!(
        "after {description}, getting the task gave {}",
        stored.describe()
    );
    if !stored.was_served() {
        return Err(stored.conclude(context.fail_since_v1(), detail));
    }
    if !stored.ends_turn() || was_stopped(baseline, &stored) {
        return Err(stored.warn(format!(
            "{detail}, where the first reply was {}",
            baseline.describe()
        )));
    }
    Ok(pass(
        "the send returned while the task ran, and the task went on to its end",
    ))
}

/// Blames a reply whose task is already over, unless the task may simply have been that quick.
async fn judge_finished_reply(
    context: &ProbeContext,
    baseline: &ProbeExchange,
    reply: &ProbeExchange,
    description: &str,
) -> Conclusion {
    // A request that starts no work shows how much of the time is the network's.
    let round_trip = context.get_task(&random_id()).await.total_time();
    let [usual, waited] =
        [baseline, reply].map(|sent| sent.total_time().saturating_sub(round_trip));
    if usual.min(waited) < MIN_TASK_DURATION {
        return too_quick();
    }
    let detail = format!(
        "{description} waited {} for {}",
        seconds(reply.total_time()),
        reply.describe()
    );
    reply.conclude(context.fail_since_v1(), detail)
}
