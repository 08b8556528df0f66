//! Files as people save them.

mod har;
mod layouts;
mod other_files;
mod turns;

use serde_json::{Value, json};

use crate::support::{Lab, event};

/// The events of a healthy 0.3 reply with the text `answer`, in their envelopes.
fn reply(rpc_id: u32, task: &str, answer: &str) -> Vec<Value> {
    let artifact = json!({"artifactId": "a", "parts": [{"kind": "text", "text": answer}]});
    let results = [
        json!({"kind": "task", "id": task, "contextId": "c", "status": {"state": "submitted"}}),
        json!({"kind": "artifact-update", "taskId": task, "contextId": "c", "artifact": artifact}),
        status(task, "completed"),
    ];
    results.map(|result| enveloped(rpc_id, result)).into()
}

fn status(task: &str, state: &str) -> Value {
    let is_final = state != "working";
    json!({"kind": "status-update", "taskId": task, "contextId": "c", "status": {"state": state}, "final": is_final})
}

fn enveloped(rpc_id: u32, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": rpc_id, "result": result})
}

fn sse(events: &[Value]) -> String {
    events.iter().cloned().map(event).collect()
}

/// Writes each event as `write` does, and a line break after it.
fn each(events: &[Value], write: impl Fn(&Value) -> String) -> String {
    events.iter().map(|event| write(event) + "\n").collect()
}

/// Checks `content` as the file `name`, and returns its runs.
#[track_caller]
fn runs_of(name: &str, content: impl AsRef<[u8]>) -> Vec<Value> {
    let done = Lab::new()
        .write(name, content)
        .run(&["check", name, "-o", "json"]);
    assert_ne!(done.code, Some(2), "{}", done.all());
    done.json()["runs"].as_array().unwrap().clone()
}

fn notes(run: &Value) -> String {
    run["source_notes"].to_string()
}
