//! Checks that a later message stays in its context, and goes only to a task that waits for it.

use super::prelude::*;
use super::recall::PlantedWord;

/// Two for the word, one to ask for it elsewhere, and two with the prompt.
pub(super) const MOST_MESSAGES: u32 = 5;

pub(super) async fn follow_up(context: &ProbeContext) -> ProbeResult {
    let first = context.baseline().await?;
    let Some(context_id) = first.reader().ids().context else {
        // The specification requires a context only of a bare Message.
        let outcome = if first.state().is_some() {
            ProbeOutcome::Warn
        } else {
            context.fail_since_v1()
        };
        return Err(first.conclude(
            outcome,
            "the reply names no context, so no message can follow it",
        ));
    };
    let awaits_input = first.state().is_some_and(State::is_interrupted);
    if awaits_input {
        expect_answer_continues(context, first, &context_id).await?;
    }

    let planted = PlantedWord::plant(context, &context_id).await;
    if planted.reply.was_served() {
        expect_new_task_in_context(first, &planted.reply)?;
    } else if !awaits_input {
        // A scripted agent may take only the messages that it knows.
        let message = context.message_to(None, Some(&context_id));
        let second = context.brief_task(message).await;
        expect_new_task_in_context(first, &second)?;
    }
    if first.is_terminal() {
        expect_finished_task_refuses(context, first.task_id(), &context_id).await?;
    }

    match planted.ask_back(context, first).await {
        Err(untested) if awaits_input && untested.outcome == ProbeOutcome::Skip => {
            Ok(pass(format!(
                "the answer to the question continued the task; {}",
                untested.detail
            )))
        }
        result => result,
    }
}

/// Checks that a message to the waiting task of `first` continues that task.
async fn expect_answer_continues(
    context: &ProbeContext,
    first: &ProbeExchange,
    context_id: &str,
) -> ProbeResult<()> {
    let message = context.message_to(first.task_id(), Some(context_id));
    let second = context.call(A2aRequest::Send(message)).await;
    expect_same_context(first, &second)?;
    if second.task_id().is_some() && second.task_id() != first.task_id() {
        return Err(second.fail("the answer to the task's question started another task"));
    }
    Ok(())
}

fn expect_same_context(first: &ProbeExchange, second: &ProbeExchange) -> ProbeResult<()> {
    second.skip_if_rate_limited()?;
    if !second.was_served() {
        return Err(second.fail(format!("a second message got {}", second.describe())));
    }
    if second.reader().ids().context != first.reader().ids().context {
        return Err(second.fail("the reply to a second message is in another context"));
    }
    Ok(())
}

fn expect_new_task_in_context(first: &ProbeExchange, second: &ProbeExchange) -> ProbeResult<()> {
    expect_same_context(first, second)?;
    if first.is_terminal() && second.task_id() == first.task_id() {
        return Err(second.fail("a second message in the context got the id of the finished task"));
    }
    Ok(())
}

async fn expect_finished_task_refuses(
    context: &ProbeContext,
    task: Option<&str>,
    context_id: &str,
) -> ProbeResult<()> {
    let description = "a message to a finished task";
    let late = context
        .try_to_send(context.message_to(task, Some(context_id)))
        .await;
    if late.was_served() {
        let detail = format!("{description} got {}", late.describe());
        return Err(late.conclude(context.fail_since_v1(), detail));
    }
    // Only 1.0 has an error for it.
    if !context.is_v1() {
        return Ok(());
    }
    context.expect_finished_task_error(&late, description, Code::UnsupportedOperation)
}
