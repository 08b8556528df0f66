//! Reads the results of tools in a request to a model.

use a2alab_wire::protocols::{Asked, AskedMessage, Speaker};
use serde_json::Value;

use crate::text::words::is_one_of;

/// The keys of an envelope whose values only describe a result.
const LABELS: &str = "type|kind|role|id|name|mimeType|mime_type|resultType|tool_use_id|toolUseId";
/// How languages print the lack of a value.
const NOTHING: &str = "None|null|undefined|nil";

/// Returns the results that came since the model last spoke.
pub fn newest(asked: &Asked) -> &[AskedMessage] {
    let messages = &asked.messages;
    let is_result = |message: &AskedMessage| message.role == Speaker::Tool;
    let end = messages
        .iter()
        .rposition(|message| message.role != Speaker::User);
    let results = &messages[..end.map_or(0, |last| last + 1)];
    let start = results.iter().rposition(|message| !is_result(message));
    &results[start.map_or(0, |before| before + 1)..]
}

/// Returns the text of a result, without the JSON that a framework has wrapped around it.
pub fn text_in(result: &str) -> String {
    let result = result.trim();
    if is_one_of(result, NOTHING) {
        return String::new();
    }
    let is_wrapped = result.starts_with(['{', '[', '"']);
    let json = is_wrapped.then(|| a2alab_wire::json::parse_within_limit(result.as_bytes()));
    let Some(json) = json.flatten() else {
        return result.to_owned();
    };
    let mut texts = Vec::new();
    gather(&json, &mut texts);
    // MCP's envelope has its text twice.
    texts.dedup();
    texts.join("\n")
}

/// Returns whether the JSON around a result says that it failed, as `"isError": true` does.
pub fn is_flagged(result: &str) -> bool {
    let json = a2alab_wire::json::parse_within_limit(result.as_bytes()).unwrap_or_default();
    let mut fields = json.as_object().into_iter().flatten();
    fields.any(|(key, value)| match key.to_ascii_lowercase().as_str() {
        "ok" | "success" => *value == false,
        key => key.contains("error") && !is_nothing(value),
    })
}

fn is_nothing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(is_set) => !is_set,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

fn gather(json: &Value, texts: &mut Vec<String>) {
    match json {
        Value::String(text) if !text.is_empty() => texts.push(text.clone()),
        Value::Number(number) => texts.push(number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| gather(item, texts)),
        Value::Object(fields) => {
            let contents = fields.iter().filter(|(key, _)| !is_one_of(key, LABELS));
            contents.for_each(|(_, value)| gather(value, texts));
        }
        _ => {}
    }
}

#[test]
fn each_framework_s_wrapping_is_taken_off() {
    let envelope = r#"{"content": [{"type": "text", "text": "4 °C"}], "structuredContent": {"result": "4 °C"}, "isError": false}"#;
    for result in ["4 °C", r#"{"result": "4 \u00b0C"}"#, r#""4 °C""#, envelope] {
        assert_eq!(text_in(result), "4 °C");
    }
    for nothing in ["", "None", r#"{"result": ""}"#, r#"{"result": null}"#, "[]"] {
        assert_eq!(text_in(nothing), "");
    }
    assert_eq!(text_in("[1] A note"), "[1] A note");
}

#[test]
fn a_field_for_errors_flags_a_result_only_if_it_has_one() {
    for result in [
        r#"{"isError": true}"#,
        r#"{"errors": ["late"]}"#,
        r#"{"error_count": 1}"#,
    ] {
        assert!(is_flagged(result), "{result}");
    }
    for result in [
        r#"{"error": {}}"#,
        r#"{"errors": []}"#,
        r#"{"error_count": 0}"#,
    ] {
        assert!(!is_flagged(result), "{result}");
    }
}
