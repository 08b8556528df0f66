//! What `trace` says of a stream whose connection drops, once it has asked for the task.

use serde_json::{Value, json};

use crate::support::{Canned, Lab, card_at, chunk, rules, task};

/// Traces an agent that drops its stream and then answers a get with `status` and `body`. The
/// capture must give the same findings.
fn finding_after(headers: &'static str, status: u16, body: Value) -> Value {
    let agent = Canned::new(move |exchange| {
        if exchange.head.starts_with("GET /tasks/") {
            return exchange.json(status, &body);
        }
        if exchange.is_get() {
            return exchange.json(200, &card_at("/"));
        }
        let head = format!("{headers}content-type: text/event-stream\r\ncontent-length: 9999");
        exchange
            .begin(200, &head)
            .write(task() + &chunk("The ferry"));
    });
    let lab = Lab::new();
    let live = lab
        .run(&["trace", &agent.url, "Hi", "--save", "t.jsonl", "-o", "json"])
        .exits(1)
        .first_run();
    let saved = lab.run(&["check", "t.jsonl", "-o", "json"]).first_run();
    assert_eq!(live["findings"], saved["findings"]);
    assert_eq!(rules(&live).len(), 1, "{live}");
    live["findings"][0].clone()
}

fn stored(state: &str) -> Value {
    json!({"id": "t", "contextId": "c", "status": {"state": format!("TASK_STATE_{state}")}})
}

#[test]
fn what_became_of_the_task_decides_between_the_way_and_the_agent() {
    const NGINX: &str = "server: nginx\r\n";
    let gone = || json!({"error": {"code": 404, "message": "Task not found"}});
    for (headers, status, body, rule, words) in [
        (
            "",
            200,
            stored("COMPLETED"),
            "connection-cut",
            "had finished the task",
        ),
        (
            NGINX,
            200,
            stored("WORKING"),
            "connection-cut",
            "had not finished the task",
        ),
        (
            NGINX,
            404,
            gone(),
            "no-terminal-state",
            "no longer knew the task",
        ),
        (
            "",
            200,
            stored("FAILED"),
            "no-terminal-state",
            "the task is failed",
        ),
    ] {
        let finding = finding_after(headers, status, body);
        assert_eq!(finding["rule"], rule, "{finding}");
        assert!(
            finding["message"].as_str().unwrap().contains(words),
            "{finding}"
        );
    }
}

#[test]
fn a_stream_that_the_agent_ends_itself_costs_no_further_request() {
    let agent = Canned::agent(|exchange| _ = exchange.stream().write(task() + &chunk("The ferry")));
    Lab::new()
        .run(&["trace", &agent.url, "Hi"])
        .exits(1)
        .says("On screen so far");
    assert!(
        !agent
            .requests()
            .iter()
            .any(|request| request.contains("/tasks/"))
    );
}
