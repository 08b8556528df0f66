//! Agent Shaker (techbuzzz/agent-shaker): it says "A2A 1.0", but has routes and tasks of its own.

mod driver;
mod reader;

use serde_json::Value;

use super::adapter::{Adapter, EventReader, JsonEvent, Role, SentRequest, TurnEnding};
use super::driver::Driver;
use super::id::ProtocolId;
use crate::json::Type;
use crate::state::State;

pub const ID: ProtocolId = ProtocolId::of(&Shaker);

pub const PREFIX: &str = "/a2a/v1";
/// The body of the HTTP 500 that a server gives when it cannot flush.
pub const CANNOT_STREAM: &str = "Streaming not supported";
/// The result of a canceled task, whose status says `failed`.
pub const CANCELED: &str = "Task was cancelled";
/// A key in a message's `context`, by which its task can be found again.
pub const MESSAGE_ID: &str = "message_id";

const STATUSES: [(State, &str); 5] = [
    (State::Submitted, "pending"),
    (State::Working, "running"),
    (State::Completed, "completed"),
    (State::Failed, "failed"),
    (State::Canceled, "failed"),
];

pub fn state(status: &str) -> Option<State> {
    STATUSES
        .iter()
        .find(|(_, name)| *name == status)
        .map(|(state, _)| *state)
}

pub fn status(state: State) -> Option<&'static str> {
    STATUSES
        .iter()
        .find(|(known, _)| *known == state)
        .map(|(_, name)| *name)
}

struct Shaker;

impl Adapter for Shaker {
    fn id(&self) -> &'static str {
        "shaker"
    }

    fn title(&self) -> &'static str {
        "Agent Shaker"
    }

    fn role(&self) -> Role {
        Role::Agent
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::OptionalEvent
    }

    /// Its requests look like broken A2A ones, so only its card tells.
    fn recognises_request(&self, _: &SentRequest<'_>) -> bool {
        false
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        let has = |key| event.root.get(key).is_some();
        let created_at = event.root.get("created_at");
        let is_task = created_at.is_some_and(|time| time.kind() == Type::String)
            && (has("id") || has("task_id"));
        let is_another_protocol = has("kind") || has("contextId") || has("object");
        (is_task || event.sse_name == b"task_created") && !is_another_protocol
    }

    fn prompt(&self, body: &Value) -> Option<String> {
        body["message"]["content"].as_str().map(str::to_owned)
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(reader::ShakerReader)
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        Some(&Self)
    }
}
