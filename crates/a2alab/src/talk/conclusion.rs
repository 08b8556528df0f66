//! What follows the answer.

use super::{Printer, SaveArgs, announce, shell_word};
use crate::api::{Agent, Reply, State};
use crate::console::note;
use crate::exit::Exit;
use crate::problem::Problem;

/// Sees to what came beside the answer, and says what is still open.
pub async fn conclude(
    reply: &Reply,
    agent: &Agent,
    save: &SaveArgs,
    printer: &mut Printer,
) -> Result<Exit, Problem> {
    SaveArgs::show_data(&reply.attachments, !reply.answer.trim().is_empty(), printer);
    save.keep(&reply.attachments, agent).await?;
    if let Some(problem) = shortfall(reply) {
        problem.print();
        return Ok(problem.exit);
    }
    match (reply.state, &reply.task_id) {
        (_, Some(id)) if !reply.approvals.is_empty() => {
            reply
                .approvals
                .iter()
                .for_each(|approval| announce(approval, Some(agent)));
            let address = shell_word(&agent.client.address());
            note(&format!(
                "the task is input-required; see the rest with: a2alab task subscribe {address} {}",
                shell_word(id)
            ));
        }
        (Some(state), Some(id)) if state.waits_for_user() => {
            let context = reply
                .context_id
                .as_ref()
                .map(|id| format!(" --context-id={}", shell_word(id)));
            note(&format!(
                "the task is {state}; answer with: a2alab send {} --task-id={}{} MESSAGE",
                shell_word(&agent.client.address()),
                shell_word(id),
                context.unwrap_or_default()
            ));
        }
        (Some(State::Completed) | None, _) => {}
        _ => note("the agent never said that it had finished, so the answer may be cut short"),
    }
    Ok(Exit::Passed)
}

/// Why a reply is no answer, if it is none.
pub fn shortfall(reply: &Reply) -> Option<Problem> {
    let help = "`a2alab trace` shows the stream and what is wrong with it";
    let message = match (reply.state, &reply.status_message) {
        (Some(state), Some(reason)) if state.went_wrong() => format!("{}: {reason}", ended(state)),
        (Some(state), None) if state.went_wrong() => ended(state),
        _ if reply.answer.trim().is_empty()
            && reply.attachments.is_empty()
            && reply.status_message.is_none() =>
        {
            format!(
                "no answer came{}",
                reply
                    .state
                    .map(|state| format!(": the task is {state}"))
                    .unwrap_or_default()
            )
        }
        _ => return None,
    };
    Some(Problem::new(a2alab_check::masked(&message), help).exiting(Exit::Failed))
}

fn ended(state: State) -> String {
    if state == State::Failed {
        "the task failed".to_owned()
    } else {
        format!("the task was {state}")
    }
}
