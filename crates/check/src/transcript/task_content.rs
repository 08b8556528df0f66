//! The parts of a task that only a client needs: the rules look at its text alone.

use a2alab_wire::a2a::types::{self, Message, Part};
use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Content, Kind};

/// A task's latest status and its messages, whole. Each artifact keeps its own parts.
#[derive(Debug, Default)]
pub struct TaskContent {
    pub status: types::Status,
    pub history: Vec<Message>,
    /// The parts of the agent's bare Messages.
    pub message_parts: Vec<Part>,
}

impl TaskContent {
    pub(crate) fn observe(&mut self, event: &Event<'_>, is_own_task: bool) {
        if event.kind == Kind::Message {
            if let Some(message) = event.message().filter(|message| !message.is_from_user()) {
                self.message_parts
                    .extend(message.parts.iter().map(Part::unparsed));
            }
        } else if is_own_task {
            if let Some(status) = event.status {
                self.status = types::Status {
                    state: status.state,
                    message: event.message().map(owned),
                    timestamp: status.timestamp.as_deref().map(str::to_owned),
                };
            }
            // A snapshot may leave out what it does not change.
            if event.history().next().is_some() {
                self.history = event.history().map(owned).collect();
            }
        }
    }
}

fn owned(message: &Content<'_>) -> Message {
    Message {
        from_user: message.is_from_user(),
        parts: message.parts.iter().map(Part::unparsed).collect(),
        ..Message::default()
    }
}
