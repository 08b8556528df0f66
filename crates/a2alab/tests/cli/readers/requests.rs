//! What a model was asked reads the same in every protocol.

use serde_json::{Value, json};

use super::samples::{self, PROMPT};
use super::{checked_entry, lab_with};

const SYSTEM: &str = "Be brief.";
const RESULT: &str = r#"{"time":"09:00"}"#;

/// One conversation in each protocol, as a HAR entry.
fn conversations() -> Vec<Value> {
    let arguments = json!({"quay": 2});
    let function = json!({"name": "timetable"});
    let chat = |arguments: Value| {
        json!({"model": "small", "tools": [{"type": "function", "function": function}], "messages": [
            {"role": "system", "content": SYSTEM},
            {"role": "user", "content": [{"type": "text", "text": PROMPT}, {"type": "image_url"}]},
            {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "timetable", "arguments": arguments}}]},
            {"role": "tool", "tool_call_id": "c", "content": RESULT},
        ]})
    };
    let responses = json!({"model": "small", "instructions": SYSTEM, "tools": [function], "input": [
        {"role": "user", "content": [{"type": "input_text", "text": PROMPT}]},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "c", "name": "timetable", "arguments": arguments.to_string()},
        {"type": "function_call_output", "call_id": "c", "output": RESULT},
    ]});
    let anthropic = json!({"model": "small", "max_tokens": 9, "system": [{"type": "text", "text": SYSTEM}], "tools": [function], "messages": [
        {"role": "user", "content": PROMPT},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "timetable", "input": arguments}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": RESULT}]},
    ]});
    let gemini = json!({"system_instruction": {"parts": {"text": SYSTEM}}, "tools": [{"functionDeclarations": [function]}], "contents": [
        {"parts": [{"text": PROMPT}]},
        {"role": "model", "parts": [{"text": "Hm.", "thought": true}, {"functionCall": {"id": "c", "name": "timetable", "args": arguments}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "c", "response": {"time": "09:00"}}}]},
    ]});
    let requests = [
        ("/v1/chat/completions", chat(arguments.to_string().into())),
        ("/api/chat", chat(arguments)),
        ("/v1/responses", responses),
        ("/v1/messages", anthropic),
        ("/v1/models/small:generateContent", gemini),
    ];
    let entry = |(path, request)| super::entry(path, &request, "application/json", "");
    requests.map(entry).into()
}

#[test]
fn one_conversation_has_one_form() {
    let call = json!({"id": "c", "name": "timetable", "arguments": {"quay": 2}});
    let mut expected = json!({
        "model": "small", "system": SYSTEM, "tools": ["timetable"],
        "previous_response_id": null, "method": null, "tool_call": null,
        "messages": [
            {"role": "user", "text": PROMPT, "tool_calls": [], "result_of": null},
            {"role": "assistant", "text": "", "tool_calls": [call], "result_of": null},
            {"role": "tool", "text": RESULT, "tool_calls": [], "result_of": {"id": "c", "name": null, "is_error": false}},
        ],
    });
    for entry in conversations() {
        let run = checked_entry(&entry);
        let has_image = entry.to_string().contains("image_url");
        expected["attachments"] = usize::from(has_image).into();
        let has_limit = entry.to_string().contains("max_tokens");
        expected["max_tokens"] = has_limit.then_some(9).into();
        assert_eq!(run["request"], expected, "{}", run["protocol"]);
        assert_eq!(run["message"], PROMPT);
    }
}

#[test]
fn the_report_sums_up_the_request_and_verbose_shows_it() {
    let lab = lab_with(&conversations()[0]);
    let summary = "small, a system prompt, 3 messages, 1 tool";
    lab.run(&["check", "call.har", "-o", "r.html"])
        .says(summary)
        .never_says(SYSTEM);
    assert!(lab.read("r.html").contains(summary));
    lab.run(&["check", "call.har", "-v"])
        .says(SYSTEM)
        .says("call of timetable")
        .says(RESULT);
}

#[test]
fn a_key_in_a_request_is_masked_and_is_no_leak() {
    let secret = "Vn4kQ7tBz2HxW9mLc5JfR8yDg3PsE6uA";
    let key = format!("sk-proj-{secret}");
    let mut sample = samples::responses(&["Noted."]);
    sample.request = json!({"model": "small", "previous_response_id": "resp_1", "instructions": key, "input": [
        {"type": "function_call", "call_id": "c", "name": "log", "arguments": json!({"line": key}).to_string()},
        {"type": "function_call_output", "call_id": "c", "output": key},
    ]});
    let lab = lab_with(&sample.entry(&sample.end));
    lab.run(&["check", "call.har", "-v", "-o", "r.json"])
        .exits(0)
        .says("after resp_1")
        .never_says(secret);
    assert!(!lab.read("r.json").contains(secret));
}
