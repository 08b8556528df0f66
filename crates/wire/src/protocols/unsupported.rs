//! Protocols that have no reader. Naming one spares its user a list of false A2A faults.

use crate::json::{Json, Type};

/// The name of the protocol that a response's first event is in, if it is one of these.
pub fn name_of(event: Json<'_>) -> Option<&'static str> {
    let text = |key| event.get(key).and_then(Json::as_str).unwrap_or_default();
    let has = |key, kind| event.get(key).is_some_and(|value| value.kind() == kind);
    let kind = text("type");

    if text("object") == "response" || kind.starts_with("response.") {
        Some("OpenAI Responses")
    } else if kind == "message_start" || (kind == "message" && text("role") == "assistant") {
        Some("Anthropic Messages")
    } else if has("candidates", Type::Array) {
        Some("Gemini")
    } else if has("model", Type::String) && has("done", Type::Bool) {
        Some("Ollama")
    } else if kind == "RUN_STARTED" {
        Some("AG-UI")
    } else {
        None
    }
}
