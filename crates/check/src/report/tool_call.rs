//! A tool call in a report.

use std::time::Duration;

use a2alab_wire::protocols::AskedCall;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::metrics::Millis;
use crate::text::secrets::masked;
use crate::transcript::ToolCall;

/// How many bytes of a run's tool arguments are parsed. That takes up to 40 times their size.
const MAX_PARSED_SIZE: usize = a2alab_wire::MIB;

/// One call of a tool. Credentials in it are masked.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "ToolCall")]
pub struct ToolCallReport {
    pub id: Option<String>,
    pub name: String,
    /// Null if the stream does not show them, and a string if they are not JSON or are past the run's first MiB.
    pub arguments: Value,
    /// When the call began to arrive.
    #[serde(rename = "called_ms")]
    pub called_at: Option<Millis>,
    /// When its result arrived, if the stream shows one.
    #[serde(rename = "result_ms")]
    pub result_at: Option<Millis>,
}

impl ToolCallReport {
    pub(crate) fn of_all(calls: &[ToolCall]) -> Vec<Self> {
        let mut room = MAX_PARSED_SIZE;
        let report = |call: &ToolCall| {
            let left = room.checked_sub(call.arguments.len());
            room = left.unwrap_or(room);
            Self::of(call, left.is_some())
        };
        calls.iter().map(report).collect()
    }

    /// The call that a tool server was sent.
    pub(crate) fn of_request(call: &AskedCall, result_at: Option<Duration>) -> Self {
        let arguments = match &call.arguments {
            Value::Null => String::new(),
            arguments => arguments.to_string(),
        };
        let may_parse = arguments.len() <= MAX_PARSED_SIZE;
        let call = ToolCall {
            name: call.name.clone(),
            arguments,
            result_at,
            ..ToolCall::default()
        };
        Self::of(&call, may_parse)
    }

    fn of(call: &ToolCall, may_parse: bool) -> Self {
        let text = masked(&call.arguments);
        let arguments = if text.is_empty() {
            Value::Null
        } else if may_parse && let Ok(json) = serde_json::from_str(&text) {
            json
        } else {
            Value::String(text)
        };
        Self {
            id: call.id.as_deref().map(masked),
            name: masked(&call.name),
            arguments,
            called_at: call.called_at.map(Millis),
            result_at: call.result_at.map(Millis),
        }
    }
}
