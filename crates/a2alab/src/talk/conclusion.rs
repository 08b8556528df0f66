//! What follows the answer.

use a2alab_client::api::{Agent, Reply, State};
use a2alab_runner::{Exit, Problem, shortfall};

use super::{Printer, SaveArgs, announce, shell_word};
use crate::console::{note, print_problem};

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
        print_problem(&problem);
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
