//! Nova (SnipWise/nova): one conversation for all clients, with no card and no tasks.

use serde_json::{Value, json};

use crate::a2a::request::{A2aRequest, HttpRequest};
use crate::frames::{DEFAULT_MAX_EVENT_SIZE, Frame, FrameDecoder};

pub const COMPLETION: &str = "completion";
pub const STOP: &str = "completion/stop";
pub const HEALTH: &str = "health";
pub const MODELS: &str = "models";
pub const MESSAGES: &str = "memory/messages/list";
pub const CONTEXT_SIZE: &str = "memory/messages/context-size";
/// [`CONTEXT_SIZE`] before v1.1.8.
pub const TOKENS: &str = "memory/messages/tokens";
pub const RESET_MEMORY: &str = "memory/reset";
pub const APPROVE: &str = "operation/validate";
pub const DENY: &str = "operation/cancel";
pub const RESET_OPERATIONS: &str = "operation/reset";

/// What a tool notice says before the tool's name.
pub const TOOL_NOTICE: &str = "Tool call detected: ";
/// What the server puts before, or around, an answer that follows a tool call.
pub const RULE: &str = "<hr>";

pub(super) fn write(ask: &A2aRequest) -> Option<HttpRequest> {
    let A2aRequest::Send(outgoing) = ask else {
        return None;
    };
    let body = json!({"data": {"message": outgoing.message.text()}});
    Some(HttpRequest {
        streams: true,
        ..HttpRequest::post(COMPLETION, &body)
    })
}

/// Whether a reply to [`MODELS`] is Nova's.
pub fn lists_its_models(reply: &Value) -> bool {
    reply["chat_model"].is_string()
}

/// What the server says to a decision. `approved` is `None` if there is no such operation.
pub fn decision_reply(id: &str, approved: Option<bool>) -> String {
    match approved {
        Some(true) => format!("✅ Operation {id} validated"),
        Some(false) => format!("⛔️ Operation {id} cancelled"),
        None => format!("❌ Operation {id} not found"),
    }
}

pub fn reset_reply(count: usize) -> String {
    format!("🔄 All pending operations cancelled ({count} operations)")
}

/// The words in the body that an operation route answers with.
pub fn reply_in(body: &[u8]) -> String {
    let (mut frames, mut reply) = (FrameDecoder::new(DEFAULT_MAX_EVENT_SIZE), String::new());
    let mut read = |frame: Frame<'_>| {
        reply += serde_json::from_slice::<Value>(frame.data).unwrap_or_default()["message"]
            .as_str()
            .unwrap_or_default();
    };
    frames.feed(body, None, &mut read);
    frames.finish(&mut read);
    reply
}

/// Reads a [`decision_reply`]: whether there was such an operation.
pub fn was_decided(reply: &str) -> Option<bool> {
    let reply = reply.trim_end().trim_end_matches("<br>");
    let endings = [
        ("not found", false),
        ("validated", true),
        ("cancelled", true),
    ];
    endings
        .into_iter()
        .find(|(ending, _)| reply.ends_with(ending))
        .map(|(_, decided)| decided)
}

/// Reads a [`reset_reply`].
pub fn reset_count(reply: &str) -> Option<u64> {
    reply.rsplit_once('(')?.1.split(' ').next()?.parse().ok()
}
