//! Describes the script's models, in each vendor's shape.

use serde_json::{Value, json};

use crate::api::Api;
use crate::api_error::{ApiError, ApiErrorKind};
use crate::prompt::clipped;

const DEFAULT_MODEL: &str = "mock";

pub(crate) fn list(api: Option<Api>, listed: &[String]) -> Value {
    let mut models: Vec<_> = listed.iter().map(|name| describe(api, name)).collect();
    if models.is_empty() {
        models.push(describe(api, DEFAULT_MODEL));
    }
    match api {
        Some(Api::Gemini) => json!({"models": models}),
        _ => json!({"object": "list", "data": models, "has_more": false}),
    }
}

/// Describes one model. A script that lists no models has every one that is asked for.
pub(crate) fn find(api: Option<Api>, listed: &[String], name: &str) -> Result<Value, ApiError> {
    if listed.is_empty() || listed.iter().any(|model| model == name) {
        return Ok(describe(api, name));
    }
    let message = format!("the script's `models` do not include {}", clipped(name));
    Err(ApiError::new(ApiErrorKind::NoModel, message))
}

fn describe(api: Option<Api>, name: &str) -> Value {
    match api {
        Some(Api::Gemini) => json!({
            "name": format!("models/{name}"), "displayName": name, "version": "1",
            "inputTokenLimit": 1_048_576, "outputTokenLimit": 65_536,
            "supportedGenerationMethods": ["generateContent", "countTokens", "embedContent"],
        }),
        // These are the fields of both OpenAI and Anthropic.
        _ => json!({
            "id": name, "object": "model", "created": 0, "owned_by": "a2alab",
            "type": "model", "display_name": name, "lifecycle": "active",
            "created_at": "1970-01-01T00:00:00Z",
        }),
    }
}
