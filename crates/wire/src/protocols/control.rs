//! The routes beside a conversation: health, models, memory, and decisions on tool calls.
//!
//! Nova defined them, and `a2alab serve` offers them too.

use serde_json::Value;

use crate::frames::{DEFAULT_MAX_EVENT_SIZE, Frame, FrameDecoder};

pub const STOP: &str = "completion/stop";
pub const HEALTH: &str = "health";
pub const MODELS: &str = "models";
pub const MESSAGES: &str = "memory/messages/list";
pub const CONTEXT_SIZE: &str = "memory/messages/context-size";
/// What Nova called [`CONTEXT_SIZE`] before v1.1.8.
pub const TOKENS: &str = "memory/messages/tokens";
pub const RESET_MEMORY: &str = "memory/reset";
pub const APPROVE: &str = "operation/validate";
pub const DENY: &str = "operation/cancel";
pub const RESET_OPERATIONS: &str = "operation/reset";

/// Whether a reply to [`MODELS`] names the models by their roles.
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
    let mut frames = FrameDecoder::new(DEFAULT_MAX_EVENT_SIZE);
    let mut reply = String::new();
    let mut read = |frame: Frame<'_>| {
        let event = crate::json::parse_within_limit(frame.data).unwrap_or_default();
        reply += event["message"].as_str().unwrap_or_default();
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
