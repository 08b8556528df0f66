//! Checks that a second message keeps the context, and goes only to a task that waits for it.

use a2alab_wire::a2a::types::Ids;

use super::prelude::*;

pub(super) async fn follow_up(context: &ProbeContext) -> ProbeResult {
    let first = context.baseline().await?;
    let first_ids = first.reader().ids();
    let has_task = first.state().is_some();
    if first_ids.context.is_none() {
        // The specification requires a context only of a bare Message.
        let outcome = if has_task {
            ProbeOutcome::Warn
        } else {
            context.fail_since_v1()
        };
        return Err(first.conclude(
            outcome,
            "the reply names no context, so no message can follow it",
        ));
    }

    let awaits_input = first.state().is_some_and(State::is_interrupted);
    let mut ids = first_ids.clone();
    if !awaits_input {
        ids.task = None;
    }
    let second = context.call(message_with(context, ids)).await;
    let second_ids = second.reader().ids();
    if !second.was_served() {
        return Err(second.fail(format!("a second message got {}", second.describe())));
    }
    if second_ids.context != first_ids.context {
        return Err(second.fail("the reply to a second message is in another context"));
    }

    if awaits_input {
        if second_ids.task.is_some() && second_ids.task != first_ids.task {
            return Err(second.fail("the answer to the task's question started another task"));
        }
        return Ok(pass("the answer to the question continued the task"));
    }
    if has_task {
        if second_ids.task == first_ids.task {
            return Err(
                second.fail("a second message in the context got the id of the finished task")
            );
        }
        expect_finished_task_refuses(context, first_ids).await?;
    }
    Ok(pass("a second message kept the context"))
}

/// Checks that a message to the finished task in `ids` is refused.
async fn expect_finished_task_refuses(context: &ProbeContext, ids: Ids) -> ProbeResult<()> {
    let description = "a message to a finished task";
    let mut late = context.start(message_with(context, ids));
    late.read_until(|late| late.reader().has_reply()).await;
    if late.was_served() {
        let detail = format!("{description} got {}", late.describe());
        return Err(late.conclude(context.fail_since_v1(), detail));
    }
    context.expect_finished_task_error(&late, description)
}

fn message_with(context: &ProbeContext, ids: Ids) -> A2aRequest {
    A2aRequest::Send(Outgoing {
        ids,
        ..context.default_message()
    })
}
