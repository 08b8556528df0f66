use std::fmt;

use a2alab_check::Reader;
use a2alab_wire::state::State as WireState;
use schemars::JsonSchema;
use serde::Serialize;

use super::{HistoryMessage, Part};

/// A task as the agent has stored it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Task {
    /// The agent's id for it.
    pub id: String,
    /// The conversation that it belongs to.
    pub context_id: Option<String>,
    /// How it stands.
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
    /// Unique within the task.
    pub id: String,
    /// The agent's name for it.
    pub name: Option<String>,
    /// Its content.
    pub parts: Vec<Part>,
}

/// How a task stands.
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

/// In the order of [`State`].
const STATES: [(State, WireState); 9] = [
    (State::Submitted, WireState::Submitted),
    (State::Working, WireState::Working),
    (State::InputRequired, WireState::InputRequired),
    (State::AuthRequired, WireState::AuthRequired),
    (State::Completed, WireState::Completed),
    (State::Failed, WireState::Failed),
    (State::Canceled, WireState::Canceled),
    (State::Rejected, WireState::Rejected),
    (State::Unknown, WireState::Unknown),
];

impl State {
    #[doc(hidden)]
    pub fn of(state: WireState) -> Self {
        STATES
            .iter()
            .find(|(_, wire)| *wire == state)
            .map_or(Self::Unknown, |(own, _)| *own)
    }

    #[doc(hidden)]
    pub fn on_the_wire(self) -> WireState {
        STATES[self as usize].1
    }

    #[doc(hidden)]
    pub fn waits_for_user(self) -> bool {
        self.on_the_wire().is_interrupted()
    }

    /// Failed, rejected or canceled.
    #[doc(hidden)]
    pub fn went_wrong(self) -> bool {
        self.is_terminal() && self != Self::Completed
    }

    /// The task is over, and takes no more messages.
    pub fn is_terminal(self) -> bool {
        self.on_the_wire().is_terminal()
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.on_the_wire().fmt(formatter)
    }
}

impl Task {
    /// The task that `reader` has read. `None` if there was none.
    pub(super) fn read_by(reader: &Reader) -> Option<Self> {
        let ids = reader.ids();
        let id = ids.task?;
        let artifacts = reader.artifacts().map(|(id, name, parts)| Artifact {
            id: id.to_owned(),
            name: name.map(str::to_owned),
            parts: parts.iter().cloned().map(Part::of).collect(),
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
