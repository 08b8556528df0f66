//! Checks that a message may be acted on: its required fields, and the extensions that it needs.

use a2alab_wire::a2a::request::ParsedRequest;
use a2alab_wire::a2a::required_extensions;
use a2alab_wire::a2a::types::{File, FileContent, Message, Part};
use axum::http::HeaderMap;
use serde_json::Value;

use super::{Code, Refusal};

/// Takes the message out of a call, if it is valid (A2A 1.0 §4.1.4 and §5.7).
pub(super) fn take_message(call: &mut ParsedRequest) -> Result<Message, Refusal> {
    let cause = match call.message.take() {
        None => "the request has no message with parts",
        Some(message) if message.id.is_empty() => "the message has no `messageId`",
        Some(_) if !is_role(&call.params["message"]["role"]) => {
            "the message has no `role` that names the user or the agent"
        }
        Some(message) if message.parts.iter().any(is_unreadable) => {
            "a file has neither a URL nor bytes in base64"
        }
        Some(message) => return Ok(message),
    };
    Err(Refusal::new(Code::InvalidParams, cause))
}

fn is_role(role: &Value) -> bool {
    let by_name = matches!(
        role.as_str(),
        Some("user" | "agent" | "ROLE_USER" | "ROLE_AGENT")
    );
    // Proto-JSON may give an enum's number.
    by_name || matches!(role.as_u64(), Some(1 | 2))
}

fn is_unreadable(part: &Part) -> bool {
    matches!(
        part,
        Part::File(File {
            content: FileContent::Unreadable,
            ..
        })
    )
}

/// Checks that a request declares each of the `required` extensions (A2A 1.0 §3.3.4).
pub(super) fn require_extensions(required: &[String], headers: &HeaderMap) -> Result<(), Refusal> {
    let headers = headers
        .iter()
        .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let undeclared = required_extensions::undeclared(required, headers);
    if undeclared.is_empty() {
        return Ok(());
    }
    let message = format!("the request must declare {}", undeclared.join(", "));
    Err(Refusal::new(Code::ExtensionSupportRequired, message))
}
