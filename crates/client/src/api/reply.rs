//! The result of a turn.

use std::sync::Arc;

use a2alab_check::EarlierArtifact;
use a2alab_wire::a2a::request::EarlierTurn;
use schemars::JsonSchema;
use serde::Serialize;

use super::approval::Approval;
use super::part::Part;
use super::task::State;
use super::verdict::Finding;

/// The result of a turn. A task that failed is a reply too: see its `state`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Reply {
    /// The text that a user ends up with.
    pub answer: String,
    /// The task's last state. It is null if there was no task.
    pub state: Option<State>,
    /// The agent's question, or why the task failed.
    pub status_message: Option<String>,
    /// What was on screen before the task failed, if the agent then took it back or flagged it as an
    /// error, so that `answer` is empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_before_failure: Option<String>,
    /// The task that the message started or continued.
    pub task_id: Option<String>,
    /// The conversation that it belongs to.
    pub context_id: Option<String>,
    /// The data and files that came with the answer.
    pub attachments: Vec<Part>,
    /// The tool calls that the task still waits on, at an agent that `a2alab serve` runs.
    pub approvals: Vec<Approval>,
    /// What the rules say of the response to the message.
    pub findings: Vec<Finding>,
    /// The task's artifacts, which a further turn of the task leaves out of its answer.
    #[serde(skip)]
    pub(super) artifacts_left: Vec<EarlierArtifact>,
    /// What the next message is built on, in a protocol whose client sends the whole conversation.
    #[serde(skip)]
    #[doc(hidden)]
    pub earlier_turn: Option<Arc<EarlierTurn>>,
}

impl Reply {
    /// What a task that waits for the user asks, unless that is the answer too.
    #[doc(hidden)]
    pub fn question(&self) -> Option<&str> {
        let is_waiting = self.state.is_some_and(State::waits_for_user);
        let message = self.status_message.as_deref();
        message.filter(|text| is_waiting && *text != self.answer)
    }
}
