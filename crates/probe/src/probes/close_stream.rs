//! Checks that closing one stream of a task leaves the others, and the task, alone.

use a2alab_capture::Ending;
use tokio::time::timeout;

use super::compare::was_stopped;
use super::prelude::*;
use crate::requests::QUICK_TIMEOUT;

/// Of three streams, it closes a subscription and then the sender's. The third must run its course.
pub(super) async fn close_one_stream(context: &ProbeContext) -> ProbeResult {
    context.require_v1("what closing one of several streams does")?;
    context.require_streaming()?;
    let (baseline, _) = context.baseline_task().await?;
    let (mut sender, id) = context.running_task().await?;
    context.wait_until_stored(&id).await;
    let mut kept = subscribe(context, &id).await?;
    let mut dropped = subscribe(context, &id).await?;
    dropped.hang_up(Ending::Interrupted).await;
    if context.get_task(&id).await.state() == baseline.state() {
        return Err(too_quick());
    }

    // A server notices that a client has left only when it next writes to it.
    let pause = (baseline.events.span / 4).min(MAX_STORE_LAG);
    if timeout(pause, sender.finish()).await.is_ok() {
        expect_usual_end(baseline, &sender, "the sender's stream")?;
    }
    sender.hang_up(Ending::Interrupted).await;

    if !context.read_until_closed(&mut kept, &id).await {
        return Err(kept.fail("after other streams were closed, a subscription never ended"));
    }
    expect_usual_end(baseline, &kept, "a subscription")?;
    let received = kept.artifact_text();
    let stored = context
        .poll_task(&id, |stored| stored.artifact_text() == received)
        .await;
    if stored.was_served() && stored.artifact_text() != received {
        let [received, whole] = quote_difference(&received, &stored.artifact_text());
        return Err(kept.fail(format!(
            "after other streams were closed, a subscriber has {received} where the stored task has {whole}"
        )));
    }
    Ok(pass(
        "a subscription ran to the end after the other streams were closed",
    ))
}

/// Opens a subscription to a running task. If that fails, other probes say so.
async fn subscribe(context: &ProbeContext, id: &str) -> ProbeResult<ProbeExchange> {
    let mut stream = context.start(A2aRequest::Subscribe(id.to_owned()));
    _ = timeout(QUICK_TIMEOUT, stream.read_first_reply()).await;
    if stream.was_served() && !stream.ends_turn() {
        return Ok(stream);
    }
    if stream.ends_turn() || context.get_task(id).await.ends_turn() {
        return Err(too_quick());
    }
    Err(skip(format!(
        "a further stream of the task got {}",
        stream.describe()
    )))
}

/// Checks that `stream` reached the end of its task, and that the task was not stopped.
fn expect_usual_end(
    baseline: &ProbeExchange,
    stream: &ProbeExchange,
    name: &str,
) -> ProbeResult<()> {
    if stream.was_served() && stream.ends_turn() && !was_stopped(baseline, stream) {
        return Ok(());
    }
    Err(stream.fail(format!(
        "after another stream was closed, {name} ended with {}",
        stream.describe()
    )))
}
