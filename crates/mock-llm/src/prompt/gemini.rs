//! Reads Gemini's `contents`, whose turns are lists of parts.

use serde_json::Value;

use super::ModelRequest;
use crate::json::{field, one_or_many};

/// The keys under which clients put a tool's result, since Gemini takes only an object.
const RESULT_KEYS: [&str; 4] = ["result", "output", "content", "return_value"];

impl ModelRequest {
    pub(super) fn read_content(&mut self, content: &Value) {
        if content["role"] == "model" {
            self.tool_results.clear();
            return;
        }
        let results: Vec<_> = one_or_many(&content["parts"])
            .map(|part| field(part, "functionResponse"))
            .filter(|result| result.is_object())
            .map(|result| result_text(&result["response"]))
            .collect();
        let said = content_text(content);
        if results.is_empty() {
            self.tool_results.clear();
        }
        if results.is_empty() || !said.is_empty() {
            self.user_text = said;
        }
        // The results of parallel calls may come in one turn or in several.
        self.tool_results.extend(results);
    }
}

/// Returns the text parts of one turn, one to a line.
pub(crate) fn content_text(content: &Value) -> String {
    let texts = one_or_many(&content["parts"]).filter_map(|part| part["text"].as_str());
    texts.collect::<Vec<_>>().join("\n")
}

/// Returns a tool's result as the other APIs would carry it, so that one script serves them all.
fn result_text(response: &Value) -> String {
    let wrapped = response
        .as_object()
        .filter(|fields| fields.len() == 1)
        .and_then(|fields| RESULT_KEYS.iter().find_map(|key| fields.get(*key)));
    match wrapped.unwrap_or(response) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
