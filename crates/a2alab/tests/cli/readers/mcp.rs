//! MCP, in the cases that the official server does not produce.

use serde_json::{Value, json};

use super::{calls, checked, checked_entry, entry, sse};
use crate::support::rules;

pub fn tool_call() -> Value {
    let params = json!({"name": "timetable", "arguments": {"quay": 2}});
    json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params})
}

pub fn progress(message: &str) -> Value {
    let params = json!({"progressToken": 7, "progress": 1, "message": message});
    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
}

pub fn result(result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 7, "result": result})
}

fn text_result(text: &str) -> Value {
    result(json!({"content": [{"type": "text", "text": text}]}))
}

fn streamed(body: &str) -> Value {
    checked_entry(&entry("/mcp", &tool_call(), "text/event-stream", body))
}

#[test]
fn a_result_is_read_with_or_without_its_request() {
    // From an agent, this text would be reasoning that stops in mid-sentence.
    let text = "<think>The ferries that leave today are the first one, the second one and the";
    let body = sse(&[progress("Looking"), text_result(text)]);
    let run = streamed(&body);
    assert_eq!(calls(&run), json!([["timetable", {"quay": 2}]]));
    for run in [
        run,
        checked(&body),
        checked(&format!("{:#}", text_result(text))),
    ] {
        assert_eq!(
            (&run["protocol"], &run["answer"]),
            (&json!("mcp"), &json!(text))
        );
        assert_eq!((&run["stop_reason"], rules(&run)), (&Value::Null, vec![]));
    }
}

#[test]
fn a_result_needs_no_text() {
    let results = [
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s"}}),
        json!({"tools": []}),
        json!({"content": []}),
        json!({"resultType": "input_required", "requestState": "s"}),
    ];
    for body in results.map(result) {
        let run = checked(&body.to_string());
        assert_eq!((&run["protocol"], rules(&run)), (&json!("mcp"), vec![]));
    }
}

#[test]
fn a_failed_tool_is_a_warning_and_a_failed_call_an_error() {
    let mut failed = text_result("No such quay");
    failed["result"]["isError"] = true.into();
    let refused =
        json!({"jsonrpc": "2.0", "id": 7, "error": {"code": -32602, "message": "No such quay"}});
    for (event, severity) in [(failed, "warning"), (refused, "error")] {
        let run = streamed(&sse(&[event]));
        assert_eq!(
            (&run["stop_reason"], rules(&run)),
            (&json!("error"), vec!["rpc-error"])
        );
        let finding = &run["findings"][0];
        assert_eq!(finding["severity"], severity);
        assert!(
            finding["message"]
                .as_str()
                .unwrap()
                .contains("No such quay")
        );
    }
}

#[test]
fn only_a_response_with_the_requests_id_ends_the_stream() {
    let mut other = text_result("09:00");
    other["id"] = 8.into();
    let resumable = "id: 1\ndata: \n\n";
    let cases = [
        (sse(&[progress("Looking")]), "error"),
        (sse(&[other]), "error"),
        (resumable.to_owned(), "note"),
    ];
    for (body, severity) in cases {
        let run = streamed(&body);
        assert_eq!(rules(&run), ["no-terminal-state"]);
        assert_eq!(run["findings"][0]["severity"], severity);
    }
    assert!(
        rules(&streamed(
            &(resumable.to_owned() + &sse(&[text_result("09:00")]))
        ))
        .is_empty()
    );
}

#[test]
fn a_server_may_refuse_what_is_optional_but_not_a_call() {
    let cases = [
        ("GET", Value::Null, 405, vec![]),
        ("DELETE", Value::Null, 405, vec![]),
        (
            "POST",
            json!({"jsonrpc": "2.0", "id": 1, "method": "server/discover"}),
            400,
            vec![],
        ),
        (
            "POST",
            json!({"jsonrpc": "2.0", "id": 1, "result": {}}),
            202,
            vec![],
        ),
        ("POST", tool_call(), 202, vec![]),
        ("POST", tool_call(), 404, vec!["http-status"]),
        (
            "POST",
            json!({"jsonrpc": "2.0", "id": 1, "method": "tasks/get"}),
            404,
            vec!["http-status"],
        ),
    ];
    for (method, request, status, expected) in cases {
        let mut entry = entry("/mcp", &request, "text/plain", "No stream here");
        entry["request"]["method"] = method.into();
        entry["request"]["headers"] = json!([{"name": "Mcp-Session-Id", "value": "s"}]);
        entry["response"]["status"] = status.into();
        let run = checked_entry(&entry);
        assert_eq!((&run["protocol"], rules(&run)), (&json!("mcp"), expected));
    }
}
