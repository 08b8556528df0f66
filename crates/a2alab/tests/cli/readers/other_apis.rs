//! Calls that no reader knows.

use serde_json::{Value, json};

use crate::proxy::Client;
use crate::support::{Canned, Lab, rules};

const SESSION: &str = "Vn4kQ7tBz2HxW9mLc5JfR8yDg3PsE6uA";

/// Sends each request through a proxy to a server with no card, and checks the captures.
fn proxied(lab: &Lab, requests: &[(&str, &str)]) -> Vec<Value> {
    let service = Canned::new(|exchange| match exchange.head.split(' ').nth(1).unwrap() {
        "/down" => exchange.json(503, &json!({"error": "Overloaded"})),
        "/cut" => _ = exchange.begin(200, "content-length: 99").write("{"),
        path if path.ends_with(".json") || path == "/missing" => exchange.json(404, &json!({})),
        _ => exchange.json(200, &json!({"session": SESSION, "error": "none"})),
    });
    let mut proxy = lab.server("proxy", &[&service.url, "--save", "saved"]);
    for (number, (request_line, body)) in (1..).zip(requests) {
        let _client = Client::send(&proxy.url, request_line, "", body);
        proxy.process.wait_for(&format!("#{number} <"));
    }
    let mut report = lab.run(&["check", "saved", "-o", "json"]).json();
    serde_json::from_value(report["runs"].take()).unwrap()
}

#[test]
fn such_a_call_has_its_status_and_times_and_keeps_no_body() {
    let lab = Lab::new();
    let form = format!("pin={SESSION}");
    let requests = [
        (
            "POST /v1/embeddings",
            r#"{"model":"small","input":"ferry"}"#,
        ),
        (
            "POST /",
            r#"{"jsonrpc":"2.0","id":1,"method":"eth_blockNumber"}"#,
        ),
        (
            "POST /api/chat",
            r#"{"id":"c","model":"small","messages":[{"parts":[]}]}"#,
        ),
        ("POST /login", &form),
        ("GET /weather?city=Oslo", ""),
    ];
    let runs = proxied(&lab, &requests);
    assert_eq!(runs.len(), requests.len());
    for run in &runs {
        assert_eq!(
            (&run["protocol"], &run["http_status"]),
            (&json!("http"), &json!(200))
        );
        assert!(
            run["metrics"]["total_ms"].is_number() && rules(run).is_empty(),
            "{run}"
        );
    }
    for capture in lab.files_in("saved") {
        assert!(!lab.read(&format!("saved/{capture}")).contains(SESSION));
    }
    lab.run(&["check", "saved"]).exits(0).says("HTTP 200");
}

#[test]
fn it_fails_only_if_its_server_does() {
    let runs = proxied(
        &Lab::new(),
        &[("GET /missing", ""), ("GET /down", ""), ("GET /cut", "")],
    );
    assert_eq!(runs[0]["findings"][0]["severity"], "warning");
    assert_eq!(runs[1]["findings"][0]["severity"], "error");
    assert_eq!(runs[2]["error"]["kind"], "cut");
}

#[test]
fn a_broken_a2a_request_is_still_judged_as_one() {
    let requests = [
        ("POST /", r#"{"jsonrpc":"2.0","id":1,"method":"message/se"#),
        ("POST /", r#"{"method":"sendMessage","params":{}}"#),
    ];
    for run in proxied(&Lab::new(), &requests) {
        assert!(rules(&run).contains(&"request-envelope"), "{run}");
    }
}

#[test]
fn a_capture_that_names_no_protocol_is_told_by_its_request() {
    let body = json!({"model": "small", "input": "ferry"}).to_string();
    let lines = [
        json!({"kind": "capture", "version": 1, "written_by": "a script"}),
        json!({"kind": "request", "method": "POST", "url": "http://a/v1/embeddings", "headers": [], "body": body}),
        json!({"kind": "response", "http": "HTTP/1.1", "status": 200, "headers": []}),
        json!({"kind": "chunk", "text": "{\"data\":[]}"}),
        json!({"kind": "end", "how": "closed"}),
    ];
    let run = super::checked(&super::samples::json_lines(&lines));
    assert_eq!((&run["protocol"], rules(&run)), (&json!("http"), vec![]));
}
