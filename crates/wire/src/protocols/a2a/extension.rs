//! What `a2alab serve` adds to A2A: tool calls that wait in a task's status, and Nova's routes beside it.

use serde_json::{Value, json};

use crate::a2a::types::{Part, Status};
use crate::event::Approval;
use crate::state::State;

/// The extension's URI in the card's `capabilities.extensions`.
pub const URI: &str = "urn:a2alab:host:1";
/// The route that lists the calls that wait. Nova has no such route.
pub const LIST_OPERATIONS: &str = "operation/list";
/// The query parameter that names a conversation on Nova's memory routes.
pub const CONTEXT_ID: &str = "context_id";
/// The key in a message's metadata that counts the agents that have passed the request on.
pub const DEPTH: &str = "a2alab_depth";

impl Approval {
    pub fn to_json(&self) -> Value {
        json!({"operation_id": self.id, "tool": self.tool, "arguments": self.arguments})
    }

    pub fn from_json(json: &Value) -> Option<Self> {
        Some(Self {
            id: json["operation_id"].as_str()?.to_owned(),
            tool: json["tool"].as_str()?.to_owned(),
            arguments: json.get("arguments").cloned(),
        })
    }
}

/// The data part with which a message decides a call.
pub fn decision(operation_id: &str, approves: bool) -> Part {
    Part::Data(json!({"operation_id": operation_id, "approved": approves}))
}

impl Status {
    /// The calls that the task waits on: one data part each.
    pub fn approvals(&self) -> Vec<Approval> {
        let (State::InputRequired, Some(message)) = (self.state, &self.message) else {
            return Vec::new();
        };
        let calls = message.parts.iter().filter_map(|part| match part {
            Part::Data(data) => Approval::from_json(data),
            Part::RawData(data) => Approval::from_json(&data.parse()?),
            _ => None,
        });
        calls.collect()
    }
}
