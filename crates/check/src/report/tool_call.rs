//! A tool call in a report.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::metrics::Millis;
use crate::text::secrets::masked;
use crate::transcript::ToolCall;

/// One call of a tool. Credentials in it are masked.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "ToolCall")]
pub struct ToolCallReport {
    pub id: Option<String>,
    pub name: String,
    /// Null if the stream does not show them, and a string if they are not JSON.
    pub arguments: Value,
    /// When the call began to arrive.
    #[serde(rename = "called_ms")]
    pub called_at: Option<Millis>,
    /// When its result arrived, if the stream shows one.
    #[serde(rename = "result_ms")]
    pub result_at: Option<Millis>,
}

impl ToolCallReport {
    pub(crate) fn of(call: &ToolCall) -> Self {
        let text = masked(&call.arguments);
        let arguments = match serde_json::from_str(&text) {
            Ok(json) => json,
            Err(_) if text.is_empty() => Value::Null,
            Err(_) => Value::String(text),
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
