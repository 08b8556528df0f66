//! The readers of model APIs and MCP. `interop/tests` holds them to the official clients.

mod endings;
mod layouts;
mod masking;
mod mcp;
mod other_apis;
mod requests;
mod samples;
mod tool_calls;

use serde_json::{Value, json};

use crate::support::{Lab, event};

fn sse(events: &[Value]) -> String {
    events.iter().cloned().map(event).collect()
}

/// Checks a body that was saved with no request.
fn checked(body: &str) -> Value {
    let lab = Lab::new();
    lab.write("reply.txt", body);
    lab.run(&["check", "reply.txt", "-o", "json"]).first_run()
}

/// One POST and its response, as a HAR file has them.
fn entry(path: &str, request: &Value, media_type: &str, body: &str) -> Value {
    let url = format!("http://service{path}");
    json!({
        "request": {"method": "POST", "url": url, "postData": {"text": request.to_string()}},
        "response": {"status": 200, "content": {"mimeType": media_type, "text": body}},
    })
}

fn lab_with(entry: &Value) -> Lab {
    let lab = Lab::new();
    lab.write("call.har", json!({"log": {"entries": [entry]}}).to_string());
    lab
}

fn checked_entry(entry: &Value) -> Value {
    let done = lab_with(entry).run(&["check", "call.har", "-o", "json"]);
    done.first_run()
}

/// The name and the arguments of each tool call.
fn calls(run: &Value) -> Value {
    let calls = run["tool_calls"].as_array().unwrap().iter();
    calls
        .map(|call| json!([call["name"], call["arguments"]]))
        .collect()
}
