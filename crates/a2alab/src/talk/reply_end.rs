//! Tells the user how a reply ended, and what to do next.

use a2alab_client::api::{Agent, Reply, State};
use a2alab_runner::{Exit, reply_problem};

use super::approver::announce;
use super::shell::shell_word;
use crate::console::{note, print_problem};

/// Prints what went wrong with a reply or is still open, and returns the exit code.
pub fn report_ending(reply: &Reply, agent: &Agent) -> Exit {
    if let Some(problem) = reply_problem(reply) {
        print_problem(&problem);
        return problem.exit;
    }
    let address = shell_word(&agent.client.address());
    let task_id = reply.task_id.as_deref().map(shell_word);
    match (reply.state, task_id) {
        (_, Some(id)) if !reply.approvals.is_empty() => {
            for approval in &reply.approvals {
                announce(approval, Some(agent));
            }
            note(&format!(
                "the task is input-required; see the rest with: a2alab task subscribe {address} {id}"
            ));
        }
        (Some(state), Some(id)) if state.waits_for_user() => {
            let mut flags = format!("--task-id={id}");
            if let Some(context_id) = &reply.context_id {
                flags += &format!(" --context-id={}", shell_word(context_id));
            }
            note(&format!(
                "the task is {state}; answer with: a2alab send {address} {flags} MESSAGE"
            ));
        }
        (Some(state), None) if state.waits_for_user() => {
            note("the agent waits for a decision, which `a2alab chat` or a suite can give");
        }
        (Some(State::Completed) | None, _) => {}
        _ => note("the agent never said that it had finished, so the answer may be cut short"),
    }
    Exit::Passed
}
