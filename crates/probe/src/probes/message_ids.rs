//! Checks what an agent does with the task id and the context id that a message names.

use super::prelude::*;
use crate::errors::describe_error;

const MISMATCH: &str = "a message with a task's id and another context's";

pub(super) async fn unknown_task(context: &ProbeContext) -> ProbeResult {
    let mut ways = vec![(Waiting::Block, "a message to an unknown task")];
    if context.agent.streams() {
        ways.push((Waiting::Stream, "a streaming message to an unknown task"));
    }
    for (waiting, description) in ways {
        let message = Outgoing {
            waiting,
            ..context.message_to(Some(&random_id()), None)
        };
        let reply = context.try_to_send(message).await;
        context.expect_error(&reply, description, Code::TaskNotFound)?;
    }
    let error = describe_error(Code::TaskNotFound, context.protocol);
    Ok(pass(format!("refused with {error}")))
}

/// Checks that a context id that the client made is kept or refused, and never replaced.
pub(super) async fn client_context(context: &ProbeContext) -> ProbeResult {
    context.require_v1("a context id that the client chooses")?;
    context.baseline().await?;
    let chosen = random_id();
    let reply = context
        .brief_task(context.message_to(None, Some(&chosen)))
        .await;
    reply.skip_if_rate_limited()?;
    let description = "a message with a new context id";
    if !reply.reader().has_reply() {
        expect_clean_refusal(&reply, description)?;
        return Ok(pass("a new context id is refused, and not replaced"));
    }
    match reply.reader().ids().context {
        Some(id) if id == chosen => Ok(pass("a new context id is kept")),
        Some(_) => Err(reply.fail(format!(
            "{description} was put in another context, and not refused"
        ))),
        None => Err(skip("the reply names no context")),
    }
}

pub(super) async fn mismatched_context(context: &ProbeContext) -> ProbeResult {
    context.require_v1("what a mismatched context gets")?;
    let (baseline, id) = context.baseline_task().await?;
    if !baseline.is_terminal() {
        return with_waiting_task(context).await;
    }
    let refusal = expect_mismatch_refused(context, id).await?;
    // A finished task refuses every message, so only another error shows that the ids were compared.
    if !refusal.has_error(Code::UnsupportedOperation, context.protocol) {
        let own_context = baseline.reader().ids().context;
        let control = context
            .try_to_send(context.message_to(Some(id), own_context.as_deref()))
            .await;
        control.skip_if_rate_limited()?;
        if control.describe() != refusal.describe() {
            return Ok(refused_with(&refusal));
        }
    }
    with_running_task(context).await
}

/// Tries a task that would take a message with the right ids. It is a new one, since `follow-up`
/// answers the first.
async fn with_waiting_task(context: &ProbeContext) -> ProbeResult {
    let waiting = context
        .call(A2aRequest::Send(context.default_message()))
        .await;
    let waits = waiting.state().is_some_and(State::is_interrupted);
    let id = waiting
        .task_id()
        .filter(|_| waits)
        .ok_or_else(inconclusive)?;
    context.poll_task(id, ProbeExchange::ends_turn).await;
    expect_mismatch_refused(context, id).await?;

    let description = "a message with only the task's id";
    let answer = context
        .call(A2aRequest::Send(context.message_to(Some(id), None)))
        .await;
    answer.skip_if_rate_limited()?;
    if !answer.was_served() {
        return Err(answer.fail(format!("{description} got {}", answer.describe())));
    }
    let answered_in = answer.reader().ids().context;
    if answered_in.is_some() && answered_in != waiting.reader().ids().context {
        return Err(answer.fail(format!(
            "{description} was put in another context than the task's"
        )));
    }
    Ok(pass(
        "it is refused, and a task's id alone gives its context",
    ))
}

async fn with_running_task(context: &ProbeContext) -> ProbeResult {
    let (mut stream, id) = context.running_task().await.map_err(|_| inconclusive())?;
    context.wait_until_stored(&id).await;
    let refusal = expect_mismatch_refused(context, &id).await;
    context.stop_task(&mut stream, &id).await;
    let refusal = refusal?;
    let message = refusal
        .reader()
        .error()
        .map(|error| error.message.to_lowercase());
    if message.is_some_and(|message| message.contains("context")) {
        return Ok(refused_with(&refusal));
    }
    Err(inconclusive())
}

async fn expect_mismatch_refused(context: &ProbeContext, task: &str) -> ProbeResult<ProbeExchange> {
    let reply = context
        .try_to_send(context.message_to(Some(task), Some(&random_id())))
        .await;
    reply.skip_if_rate_limited()?;
    expect_clean_refusal(&reply, MISMATCH)?;
    Ok(reply)
}

/// Checks that a message was refused with an error. The specification names none for these cases.
fn expect_clean_refusal(reply: &ProbeExchange, description: &str) -> ProbeResult<()> {
    let detail = format!("{description} got {}", reply.describe());
    if reply.was_served() {
        return Err(reply.fail(format!("{detail}, and was not refused")));
    }
    let is_refused =
        reply.reader().error().is_some() || matches!(reply.http_status(), Some(400..500));
    if !is_refused || reply.is_internal_error() {
        return Err(reply.warn(format!("{detail}, not an error that blames the request")));
    }
    Ok(())
}

fn refused_with(refusal: &ProbeExchange) -> Conclusion {
    pass(format!("refused with {}", refusal.describe()))
}

fn inconclusive() -> Conclusion {
    skip(
        "the task refuses any message, right or wrong: give -m a prompt that makes the agent ask a question",
    )
}
