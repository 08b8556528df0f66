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
    let mut stream = context.start(A2aRequest::Send(context.message(Waiting::Stream)));
    stream
        .read_until(|stream| stream.reader().has_reply())
        .await;
    let otherwise = if stream.was_served() {
        context.fail_since_v1()
    } else {
        ProbeOutcome::Warn
    };
    stream.expect_error(
        "a streaming send, which the card does not offer,",
        Code::UnsupportedOperation,
        context.protocol,
        otherwise,
    )?;
    Ok(pass("the card offers no streaming, and it is refused"))
}

pub(super) async fn stored_task(context: &ProbeContext) -> ProbeResult {
    let (reply, id) = context.baseline_task().await?;
    let stored = context
        .poll_task(id, |stored| task_difference(reply, stored).is_none())
        .await;
    if let Some(difference) = task_difference(reply, &stored) {
        return Err(stored.fail(format!("the stored task {difference}")));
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
        .call(A2aRequest::Send(context.message(Waiting::Block)))
        .await;
    expect_same_shape(context, streamed, &blocking, "the blocking send")?;
    Ok(pass(format!("both give {}", blocking.describe())))
}
