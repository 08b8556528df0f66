use serde_json::{Value, json};

use super::{as_str, get, send, serve};
use crate::support::{Canned, Lab, Mock, Running, refusing_address};

#[test]
fn every_fault_of_a_model_fails_the_task_with_its_cause() {
    let faults = [
        ("rate-limit", "HTTP 429"),
        ("server-error", "HTTP 500"),
        ("context-overflow", "maximum context length"),
        ("connection-reset", "did not answer"),
        ("stream-disconnect", "cut off"),
        ("partial-disconnect", "cut off"),
        ("empty-body", "cut off"),
        ("stream-eof", "cut off"),
        ("partial-eof", "cut off"),
        ("stream-error", "reported an error"),
        ("malformed-json", "not JSON"),
        ("malformed-event", "no `choices`"),
        ("max-tokens", "token limit"),
        ("empty", "said nothing"),
    ];
    let lab = Lab::new();
    lab.write(
        "model.yaml",
        json!({"replies": faults.map(|(fault, _)| json!({"fault": fault}))}).to_string(),
    );
    let model = lab.server("mock-llm", &["model.yaml"]);
    let host = serve(&lab, &["--model-url", &format!("{}/v1", model.url)]);
    for (fault, cause) in faults {
        let reply = send(&lab, &host, &["Hello", "--stream"]);
        assert!(
            reply["state"] == "failed" && as_str(&reply["status_message"]).contains(cause),
            "{fault}: {reply}"
        );
    }
    let (_socket, down) = refusing_address();
    let host = Lab::new().server("serve", &["--db", ":memory:", "--model-url", &down]);
    lab.run(&["send", &host.url, "Hello"])
        .exits(1)
        .says_on_stderr(&format!("the model at {down} did not answer"));
}

#[test]
fn a_model_that_stalls_fails_the_task() {
    let lab = Lab::new();
    lab.write("model.yaml", "replies: [{fault: stall}]");
    let model = lab.server("mock-llm", &["model.yaml"]);
    let url = format!("{}/v1", model.url);
    let host = serve(&lab, &["--model-url", &url, "--stall-timeout", "200ms"]);
    let reply = send(&lab, &host, &["Hello", "--stream"]);
    assert_eq!(reply["state"], "failed");
    assert!(
        as_str(&reply["status_message"]).contains("stalled"),
        "{reply}"
    );
}

#[test]
fn bad_calls_are_told_to_the_model_and_endless_ones_fail() {
    let lab = Lab::new();
    let config = "
limits: {rounds: 3}
tools: {t: {result: ok}}
model:
  script:
    replies:
      - {when: {contains: forever}, tool_calls: [{name: none}]}
      - {when: {tool_result: true}, text: '{{tool_result}}'}
      - tool_calls: [{name: none}, {name: t, arguments: '{broken'}]";
    let host = serve(
        lab.write("host.yaml", config),
        &["host.yaml", "--confirm-tools"],
    );
    lab.run(&["send", &host.url, "Go"])
        .exits(0)
        .says("no tool named none")
        .says("arguments are not JSON");
    lab.run(&["send", &host.url, "forever"])
        .exits(1)
        .says_on_stderr("after 3 rounds");
}

#[test]
fn the_key_goes_to_the_model_and_nowhere_else() {
    let key = "made-up-model-key";
    let model = Canned::new(move |exchange| {
        exchange.json(
            401,
            &json!({"error": {"message": format!("{key} is wrong")}}),
        )
    });
    let lab = Lab::new();
    let mut command = lab.command(&[
        "serve",
        "--port",
        "0",
        "--db",
        "host.db",
        "--model-url",
        &model.url,
    ]);
    command.env("OPENAI_API_KEY", key);
    let mut host = Mock::listening(Running::new(command));
    lab.run(&["send", &host.url, "Hello"])
        .exits(1)
        .says_on_stderr("HTTP 401")
        .says_on_stderr("*** is wrong")
        .never_says(key);
    assert!(model.requests()[0].contains(&format!("Bearer {key}")));
    assert!(!host.process.wait_for_note("is wrong").contains(key));
    let stored = ["host.db", "host.db-wal"]
        .map(|name| std::fs::read(lab.path(name)).unwrap())
        .concat();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("is wrong") && !stored.contains(key));
}

#[tokio::test]
async fn a_conversation_outlives_a_kill_and_ends_at_a_reset() {
    let lab = Lab::new();
    let model = lab.server("mock-llm", &["--text", "You said {{user_text}}"]);
    lab.write(
        "host.yaml",
        format!(
            "{{instructions: Be brief., model: {{url: '{}/v1', name: small}}}}",
            model.url
        ),
    );
    let shown = async || {
        let journal = get(&model, "/journal").await;
        let body = &journal["requests"].as_array().unwrap().last().unwrap()["body"];
        assert_eq!(body["model"], "small");
        body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["content"].clone())
            .collect::<Value>()
    };
    let host = serve(&lab, &["host.yaml"]);
    let first = send(&lab, &host, &["one", "--context-id", "c"]);
    send(&lab, &host, &["elsewhere", "--context-id", "d"]);
    drop(host);

    let host = serve(&lab, &["host.yaml"]);
    send(&lab, &host, &["two", "--context-id", "c"]);
    assert_eq!(
        shown().await,
        json!(["Be brief.", "one", "You said one", "two"])
    );
    let history = |args: &[&str]| {
        lab.run(&[&["history"], args, &[&host.url, "-o", "json"]].concat())
            .exits(0)
            .json()
    };
    assert_eq!(
        history(&["list", "--a2a-version", "0.3"])["messages"][3]["content"],
        "You said two"
    );

    history(&["reset"]);
    assert_eq!(history(&["size"])["messages"], 0);
    assert_eq!(history(&["size", "--context-id", "d"])["messages"], 2);
    send(&lab, &host, &["three", "--context-id", "c"]);
    assert_eq!(shown().await, json!(["Be brief.", "three"]));
    lab.run(&["task", "get", &host.url, as_str(&first["task_id"])])
        .exits(0)
        .says("You said one");
}
