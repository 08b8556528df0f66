//! Checks the ordinary reply: how it comes, how it is stored, and how a blocking send compares.

use super::compare::{expect_same_shape, task_difference};
use super::prelude::*;

pub(super) async fn streaming_declared(context: &ProbeContext) -> ProbeResult {
    let reply = context.first_reply().await;
    if !context.agent.streams() {
        return streaming_is_refused(context, reply).await;
    }
    if !reply.was_served() || !reply.reader().is_answered() {
        context.blame_baseline();
        return Err(reply.fail(format!("a streaming send ended with {}", reply.describe())));
    }
    let is_stream = reply
        .response
        .as_ref()
        .is_some_and(|response| response.is_event_stream() || response.is_grpc());
    if !is_stream {
        return Err(reply.fail("a streaming send was answered without an event stream"));
    }
    if context.agent.card.is_none() {
        return Err(skip("the agent streams, but has no card to say so"));
    }
    Ok(pass("the card offers streaming, and the agent streams"))
}

/// Checks that an agent that offers no streaming serves a blocking send, and refuses a stream.
async fn streaming_is_refused(context: &ProbeContext, blocking: &ProbeExchange) -> ProbeResult {
    if !blocking.was_served() {
        context.blame_baseline();
        return Err(blocking.fail(format!(
            "the card offers no streaming, and a blocking send got {}",
            blocking.describe()
        )));
    }
    let stream = context.try_to_send(context.message(Waiting::Stream)).await;
    let description = "a streaming send, which the card does not offer,";
    context.expect_error(&stream, description, Code::UnsupportedOperation)?;
    // Only 1.0 says that a subscription needs the capability too.
    if context.is_v1()
        && let Some(id) = blocking.task_id_with_state()
    {
        expect_subscription_refused(context, id).await?;
    }
    Ok(pass("the card offers no streaming, and it is refused"))
}

/// Subscribes to a running task if one can be had, since a finished one gets the same error anyway.
async fn expect_subscription_refused(context: &ProbeContext, first_task: &str) -> ProbeResult<()> {
    let running = context.running_task().await.ok();
    let id = running.as_ref().map_or(first_task, |(_, id)| id);
    context.wait_until_stored(id).await;
    let subscription = context.try_to_subscribe(id).await;
    if let Some((mut exchange, id)) = running {
        context.stop_task(&mut exchange, &id).await;
    }
    let description = "a subscription, which the card does not offer,";
    context.expect_error(&subscription, description, Code::UnsupportedOperation)
}

pub(super) async fn stored_task(context: &ProbeContext) -> ProbeResult {
    let (reply, id) = context.baseline_task().await?;
    let stored = context
        .poll_task(id, |stored| task_difference(reply, stored).is_none())
        .await;
    if let Some(difference) = task_difference(reply, &stored) {
        return Err(stored.fail(format!("the stored task {difference}")));
    }
    if stored.task_id() != Some(id) {
        return Err(stored.fail("getting the task gave one with another id"));
    }
    // Status messages need not be stored, which is why an answer should not be sent in them.
    let answers_differ = stored.reader().answer(&[]) != reply.reader().answer(&[]);
    if answers_differ && reply.artifact_text().is_empty() {
        return Err(stored
            .warn("the answer was sent in status messages, and the stored task lacks some of it"));
    }
    Ok(pass("the stored task equals the reply"))
}

pub(super) async fn send_matches_stream(context: &ProbeContext) -> ProbeResult {
    context.require_streaming()?;
    let streamed = context.baseline().await?;
    let blocking = context
        .send_prompt(&context.agent, context.message(Waiting::Block))
        .await;
    expect_same_shape(context, streamed, &blocking, "the blocking send")?;
    Ok(pass(format!("both give {}", blocking.describe())))
}
