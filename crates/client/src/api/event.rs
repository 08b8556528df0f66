//! The events that a turn reports as it goes.

use a2alab_check::TurnEvent;

use super::approval::Approval;
use super::task::State;

/// Something that happens during a [`Turn`](super::Turn).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// More of the answer.
    Text(String),
    /// The agent took back what it had said. This is the whole answer so far.
    Replaced(String),
    /// Text in a working task's status. If it turns out to be the answer, it comes again as `Text`.
    Progress(String),
    /// The task's state changed.
    State(State),
    /// The agent called this tool.
    ToolCall(String),
    /// A tool call waits for approval. Nothing more comes until it is decided, by this client or
    /// any other.
    Approval(Approval),
    /// Something about how the agent is being reached, such as a reconnection.
    Notice(String),
}

impl Event {
    pub(super) fn from_internal(event: TurnEvent) -> Self {
        match event {
            TurnEvent::State(state) => Self::State(State::of(state)),
            TurnEvent::Progress(text) => Self::Progress(text),
            TurnEvent::ToolCall(tool) => Self::ToolCall(tool),
            TurnEvent::Approval(approval) => Self::Approval(Approval::of(approval)),
        }
    }

    /// Returns whether the turn ends with this event, or waits after it.
    pub(super) fn ends_or_pauses_turn(&self) -> bool {
        match self {
            Self::State(state) => state.to_wire().ends_turn(),
            Self::Approval(_) => true,
            _ => false,
        }
    }
}
