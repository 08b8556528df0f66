//! A stored task, with its state, artifacts and messages.

use std::fmt;

use a2alab_check::Reader;
use a2alab_wire::state::State as WireState;
use schemars::JsonSchema;
use serde::Serialize;

use super::part::{DataForm, Part};

/// A task as the agent has stored it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Task {
    /// The agent's id for it.
    pub id: String,
    /// The conversation that it belongs to.
    pub context_id: Option<String>,
    /// Its current state.
    pub state: State,
    /// When its status last changed, as the agent wrote it.
    pub updated_at: Option<String>,
    /// The text that a user ends up with.
    pub answer: String,
    /// The agent's question, or why the task failed.
    pub status_message: Option<String>,
    /// Its results.
    pub artifacts: Vec<Artifact>,
    /// Its messages, oldest first.
    pub history: Vec<HistoryMessage>,
}

/// A result of a [`Task`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Artifact {
    /// The artifact's id, which is unique within the task.
    pub id: String,
    /// The agent's name for it.
    pub name: Option<String>,
    /// Its content.
    pub parts: Vec<Part>,
}

/// One message of a conversation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct HistoryMessage {
    /// `user` or `agent`. Some servers have roles of their own, such as `assistant` and `system`.
    pub role: String,
    /// Its text.
    pub content: String,
    /// The task that it belongs to.
    pub task_id: Option<String>,
}

impl HistoryMessage {
    pub(super) fn new(from_user: bool, content: String, task_id: &str) -> Self {
        let role = if from_user { "user" } else { "agent" };
        Self {
            role: role.to_owned(),
            content,
            task_id: Some(task_id.to_owned()),
        }
    }

    pub(super) fn is_from_user(&self) -> bool {
        self.role == "user"
    }
}

/// The state of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are A2A's own states")]
pub enum State {
    Submitted,
    Working,
    InputRequired,
    AuthRequired,
    Completed,
    Failed,
    Canceled,
    Rejected,
    Unknown,
}

impl State {
    #[doc(hidden)]
    pub fn of(state: WireState) -> Self {
        match state {
            WireState::Submitted => Self::Submitted,
            WireState::Working => Self::Working,
            WireState::InputRequired => Self::InputRequired,
            WireState::AuthRequired => Self::AuthRequired,
            WireState::Completed => Self::Completed,
            WireState::Failed => Self::Failed,
            WireState::Canceled => Self::Canceled,
            WireState::Rejected => Self::Rejected,
            WireState::Unknown => Self::Unknown,
        }
    }

    #[doc(hidden)]
    pub fn to_wire(self) -> WireState {
        match self {
            Self::Submitted => WireState::Submitted,
            Self::Working => WireState::Working,
            Self::InputRequired => WireState::InputRequired,
            Self::AuthRequired => WireState::AuthRequired,
            Self::Completed => WireState::Completed,
            Self::Failed => WireState::Failed,
            Self::Canceled => WireState::Canceled,
            Self::Rejected => WireState::Rejected,
            Self::Unknown => WireState::Unknown,
        }
    }

    /// Returns whether the task waits for input or for credentials.
    #[doc(hidden)]
    pub fn waits_for_user(self) -> bool {
        self.to_wire().is_interrupted()
    }

    /// Returns whether the task failed, was rejected or was canceled.
    #[doc(hidden)]
    pub fn is_unsuccessful(self) -> bool {
        self.is_terminal() && self != Self::Completed
    }

    /// Returns whether the task is over, and takes no more messages.
    pub fn is_terminal(self) -> bool {
        self.to_wire().is_terminal()
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_wire().fmt(formatter)
    }
}

impl Task {
    /// Returns the task that `reader` has read, or `None` if there was none.
    pub(super) fn from_reader(reader: &Reader, form: DataForm) -> Option<Self> {
        let ids = reader.ids();
        let id = ids.task?;
        let artifacts = reader.artifacts().map(|(id, name, parts)| Artifact {
            id: id.to_owned(),
            name: name.map(str::to_owned),
            parts: parts
                .iter()
                .map(|part| Part::from_internal(part.clone(), form))
                .collect(),
        });
        let history = reader
            .history()
            .iter()
            .map(|message| HistoryMessage::new(message.from_user, message.text(), &id));
        Some(Self {
            context_id: ids.context,
            state: State::of(reader.task_state()?),
            updated_at: reader.status()?.timestamp.clone(),
            answer: reader.answer(&[]),
            status_message: reader.status_message().map(str::to_owned),
            artifacts: artifacts.collect(),
            history: history.collect(),
            id,
        })
    }
}
