//! Checks subscriptions to a task that is running.

use a2alab_capture::Ending;
use a2alab_wire::event::Kind;

use super::compare::was_stopped;
use super::prelude::*;

pub(super) async fn resubscribe(context: &ProbeContext) -> ProbeResult {
    context.require_streaming()?;
    let result = drop_and_resume(context).await;
    if found_fault(&result) {
        return result;
    }
    let (baseline, id) = context.baseline_task().await?;
    if baseline.is_terminal() {
        subscribe_to_finished(context, id).await?;
    }
    result
}

/// Checks that a subscription to a finished task ends, and from 1.0 on that it is refused.
async fn subscribe_to_finished(context: &ProbeContext, id: &str) -> ProbeResult<()> {
    let description = "subscribing to a finished task";
    let late = context.try_to_subscribe(id).await;
    if late.failure().is_some() && late.reader().error().is_none() {
        return Err(late.fail(format!("{description} got {}", late.describe())));
    }
    if !context.is_v1() {
        return Ok(());
    }
    context.expect_finished_task_error(&late, description, Code::UnsupportedOperation)
}

/// Drops the stream of a running task, and checks that a subscription gives the rest.
async fn drop_and_resume(context: &ProbeContext) -> ProbeResult {
    let (baseline, _) = context.baseline_task().await?;
    let (mut dropped, id) = context.running_task().await?;
    // This is early enough to leave something, and late enough to have something to lose.
    let drop_after = (baseline.events.updates.len() / 3).min(5);
    dropped
        .read_until(|stream| stream.events.updates.len() >= drop_after)
        .await;
    dropped.hang_up(Ending::Interrupted).await;
    if dropped.reader().is_answered() {
        return Err(too_quick());
    }

    let mut resumed = context.start(A2aRequest::Subscribe(id.clone()));
    let closed = context.read_until_closed(&mut resumed, &id).await;
    let has_caught_up =
        |stored: &ProbeExchange| stored.state() == resumed.state() || !resumed.was_served();
    let stored = context.poll_task(&id, has_caught_up).await;
    expect_valid_subscription(context, &resumed, &stored, closed)?;

    if was_stopped(baseline, &stored) {
        let detail = format!("dropping its stream left {}", stored.describe());
        return Err(resumed.conclude(context.fail_since_v1(), detail));
    }
    expect_nothing_lost(context, &dropped, &resumed, &stored)
}

/// Checks that a dropped stream and the subscription after it add up to the stored task.
fn expect_nothing_lost(
    context: &ProbeContext,
    dropped: &ProbeExchange,
    resumed: &ProbeExchange,
    stored: &ProbeExchange,
) -> ProbeResult {
    let before = dropped.artifact_text();
    let after = resumed.artifact_text();
    let whole = stored.artifact_text();
    let has_snapshot = resumed.events.first_kind == Some(Kind::Task);
    if whole.is_empty() && before.is_empty() && after.is_empty() {
        return Ok(pass(
            "the subscription ran to the task's end; it had no artifact text to lose",
        ));
    }
    if has_snapshot && after == whole {
        return Ok(pass("nothing was lost or doubled"));
    }
    // With no snapshot, what was sent between the two streams is missed, and that is allowed.
    let fits_with_gap = whole
        .strip_prefix(&before)
        .is_some_and(|rest| rest.ends_with(&after));
    if !has_snapshot && (after == whole || fits_with_gap) {
        return Ok(pass("the rest came, without what was sent in between"));
    }
    let received = if has_snapshot { after } else { before + &after };
    let [in_stored, in_client] = quote_difference(&whole, &received);
    let detail = format!(
        "after resubscribing, a client has {in_client} where the stored task has {in_stored}"
    );
    Err(resumed.conclude(context.fail_since_v1(), detail))
}

/// Checks that a subscription was served, opened correctly, ran to the task's end and `closed`.
fn expect_valid_subscription(
    context: &ProbeContext,
    subscription: &ProbeExchange,
    stored: &ProbeExchange,
    closed: bool,
) -> ProbeResult<()> {
    if !closed {
        return Err(
            subscription.fail("the subscription hangs: it stayed open after the task was over")
        );
    }
    if !subscription.was_served() {
        let has_finished = stored
            .state()
            .is_some_and(|state| state.ends_turn() && state != State::Canceled);
        if has_finished && subscription.state().is_none() && may_be_too_late(context, subscription)
        {
            return Err(too_quick());
        }
        return Err(subscription.fail(format!(
            "subscribing to a running task got {}",
            subscription.describe()
        )));
    }
    if context.is_v1() && subscription.events.first_kind != Some(Kind::Task) {
        return Err(subscription.fail("the subscription does not open with the Task"));
    }
    if !subscription.reader().is_answered() {
        return Err(subscription.fail(format!(
            "the subscription ended with {}",
            subscription.describe()
        )));
    }
    Ok(())
}

/// Returns whether a refused subscription could have been refused because its task was finished.
/// Only 1.0 has an error for that, so before 1.0 any refusal could.
fn may_be_too_late(context: &ProbeContext, subscription: &ProbeExchange) -> bool {
    !context.is_v1() || subscription.has_error(Code::UnsupportedOperation, context.protocol)
}

pub(super) async fn two_subscribers(context: &ProbeContext) -> ProbeResult {
    context.require_streaming()?;
    let (mut sender, id) = context.running_task().await?;
    context.wait_until_stored(&id).await;
    let mut first = context.start(A2aRequest::Subscribe(id.clone()));
    let mut second = context.start(A2aRequest::Subscribe(id.clone()));
    let (_, first_closed, second_closed) = tokio::join!(
        context.read_until_closed(&mut sender, &id),
        context.read_until_closed(&mut first, &id),
        context.read_until_closed(&mut second, &id)
    );
    let stored = context.get_task(&id).await;
    for (subscriber, closed) in [(&first, first_closed), (&second, second_closed)] {
        // An agent may serve only one stream for each task.
        if subscriber.reader().error().is_some() && !may_be_too_late(context, subscriber) {
            return Err(subscriber.warn(format!(
                "a second stream of the task got {}",
                subscriber.describe()
            )));
        }
        expect_valid_subscription(context, subscriber, &stored, closed)?;
        // Before 1.0, a server may replay from the start. That too is a suffix of the sender's.
        let received = &subscriber.events.updates;
        let all = &sender.events.updates;
        if received.is_empty() {
            return Err(too_quick());
        }
        if !all.ends_with(received) {
            let detail = format!(
                "a subscriber's {} updates are not the last of the {} that the sender got",
                received.len(),
                all.len()
            );
            return Err(subscriber.conclude(context.fail_since_v1(), detail));
        }
        // A subscriber that gets only the last event has a suffix too, but not the whole text.
        let [own, sent] = [subscriber, &sender].map(ProbeExchange::artifact_text);
        if context.is_v1() && own != sent {
            let [own, sent] = quote_difference(&own, &sent);
            return Err(subscriber.fail(format!(
                "a subscriber has {own} where the sender has {sent}"
            )));
        }
    }
    Ok(pass("both got the same events as the sender"))
}
