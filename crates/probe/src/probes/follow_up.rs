use a2alab_wire::a2a::types::Ids;

use super::prelude::*;

pub(super) async fn follow_up(bench: &Bench) -> Checked {
    let first = bench.baseline().await?;
    let Ids { task, context } = first.reader().ids().clone();
    if context.is_none() {
        // Only a bare Message must have one.
        let outcome = if first.state().is_some() {
            Outcome::Warn
        } else {
            bench.must_since_1_0()
        };
        return Err(first.judged(
            outcome,
            "the reply names no context, so no message can follow it",
        ));
    }
    let is_waiting = first.state().is_some_and(State::is_interrupted);
    let ids = Ids {
        task: task.clone().filter(|_| is_waiting),
        context: context.clone(),
    };
    let second = bench
        .ask(A2aRequest::Send(Outgoing {
            ids,
            ..bench.usual_message()
        }))
        .await;
    let given = second.reader().ids();
    if !second.was_served() {
        return Err(second.fail(format!("a second message got {}", second.described())));
    } else if given.context != context {
        return Err(second.fail("the reply to a second message is in another context"));
    } else if is_waiting && given.task.is_some() && given.task != task {
        return Err(second.fail("the answer to the task's question started another task"));
    } else if !is_waiting && first.state().is_some() && given.task == task {
        return Err(second.fail("a second message in the context got the id of the finished task"));
    }
    if is_waiting {
        return Ok(pass("the answer to the question continued the task"));
    }
    if first.state().is_some() {
        let mut late = bench.start(A2aRequest::Send(Outgoing {
            ids: Ids { task, context },
            ..bench.usual_message()
        }));
        late.until(|late| late.reader().has_reply()).await;
        if late.was_served() {
            return Err(late.judged(
                bench.must_since_1_0(),
                format!("a message to a finished task got {}", late.described()),
            ));
        } else if bench.is_new() {
            late.expect_error(
                "a message to a finished task",
                Code::UnsupportedOperation,
                bench.protocol,
                Outcome::Warn,
            )?;
        }
    }
    Ok(pass("a second message kept the context"))
}
