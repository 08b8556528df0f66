//! What `a2alab serve` adds to A2A: tool calls that wait in a task's status, and Nova's routes beside it.

use serde_json::{Value, json};

use crate::a2a::types::{Part, Status};
use crate::event::Approval;
use crate::state::State;

/// In the card's `capabilities.extensions`.
pub const URI: &str = "urn:a2alab:host:1";
/// Lists the calls that wait, which Nova has no route for.
pub const LIST_OPERATIONS: &str = "operation/list";
/// The query parameter that names a conversation on Nova's memory routes.
pub const CONTEXT_ID: &str = "context_id";
/// In a message's metadata: how many agents have passed the request on.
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
        let message = self
            .message
            .iter()
            .filter(|_| self.state == State::InputRequired);
        let read = |part: &Part| {
            if let Part::Data(data) = part {
                Approval::from_json(data)
            } else {
                None
            }
        };
        message
            .flat_map(|message| &message.parts)
            .filter_map(read)
            .collect()
    }
}
