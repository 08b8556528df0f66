//! `--protocol`: AG-UI, the AI SDK's stream, and agents that answer in a model's API.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{Canned, Lab, of_each_run, refusing_address, rules, testdata};

const ANSWER: &str = "The ferry leaves pier four at noon, so come early.";
const MODEL_APIS: [&str; 3] = ["openai-chat", "openai-responses", "anthropic"];

fn case(name: &str) -> String {
    testdata(&format!("front-ends/{name}.sse"))
}

/// A server that gives the named cases in turn, and the bodies that it was sent.
fn serving(names: &[&str]) -> (Canned, Arc<Mutex<Vec<Value>>>) {
    let read = |name: &&str| std::fs::read_to_string(case(name)).unwrap();
    let streams: Vec<_> = names.iter().map(read).collect();
    let bodies = Arc::<Mutex<Vec<Value>>>::default();
    let log = bodies.clone();
    let server = Canned::new(move |exchange| {
        if exchange.is_get() {
            return exchange.json(404, &json!({}));
        }
        let mut log = log.lock();
        log.push(exchange.body.clone());
        let stream = &streams[(log.len() - 1) % streams.len()];
        exchange.stream().write(stream);
    });
    (server, bodies)
}

/// Runs a suite of one case, and returns the last request's body.
fn last_request(protocol: &str, cases: &[&str], steps: Value) -> Value {
    let (server, bodies) = serving(cases);
    let suite = json!({"agent": server.url, "protocol": protocol, "cases": [{"name": "a", "steps": steps}]});
    let lab = Lab::new();
    lab.write("a2alab.yaml", suite.to_string());
    lab.run(&["test"]).exits(0);
    bodies.lock().pop().unwrap()
}

#[test]
fn an_ag_ui_turn_brings_back_the_messages_and_the_state() {
    let cases = [
        "ag-ui--clean--only-state",
        "ag-ui--clean--text-tool-text",
        "ag-ui--clean--only-state",
    ];
    let sent = last_request(
        "ag-ui",
        &cases,
        json!([{"send": "One"}, {"send": "Two"}, {"send": "Three"}]),
    );
    let messages = sent["messages"].as_array().unwrap();
    let roles: Vec<_> = messages.iter().map(|message| &message["role"]).collect();
    assert_eq!(
        roles,
        [
            "user",
            "user",
            "assistant",
            "assistant",
            "tool",
            "assistant",
            "user"
        ]
    );
    assert_eq!(
        messages[3]["toolCalls"][0]["function"]["arguments"],
        r#"{"port":"Bergen"}"#
    );
    assert_eq!(
        messages[5],
        json!({"id": "m2", "role": "assistant", "content": ANSWER})
    );
    assert_eq!(
        (&sent["threadId"], &sent["state"]),
        (&json!("t1"), &json!({"port": "Bergen"}))
    );
}

#[test]
fn data_decides_what_waits_for_a_person() {
    let steps = json!([
        {"send": "Book it", "expect": {"state": "input-required"}},
        {"send": "Yes", "data": {"approved": true}, "expect": {"state": "completed"}},
    ]);
    let sent = last_request(
        "ag-ui",
        &["ag-ui--clean--interrupt", "ag-ui--clean--subagent"],
        steps.clone(),
    );
    let resume =
        json!([{"interruptId": "i1", "status": "resolved", "payload": {"approved": true}}]);
    assert_eq!(sent["resume"], resume);

    let sent = last_request(
        "ai-sdk",
        &["ai-sdk--clean--approval", "ai-sdk--clean--crlf"],
        steps,
    );
    let call = &sent["messages"][1]["parts"][1];
    assert_eq!(call["approval"], json!({"id": "p1", "approved": true}));
    assert_eq!(
        (&call["state"], &sent["messages"][2]),
        (&json!("approval-responded"), &Value::Null)
    );
}

#[test]
fn every_command_that_sends_carries_a_conversation_on() {
    let lab = Lab::new();
    let two = ["-m", "One", "-m", "Two", "--protocol", "ai-sdk"];
    for (command, flags) in [
        ("trace", &["--context-id", "c"][..]),
        ("send", &["--context-id", "c"]),
        ("load", &["-c", "1", "-n", "2", "--turns", "2"]),
    ] {
        let (server, bodies) = serving(&["ai-sdk--clean--text-tool-text"]);
        lab.run(&[&[command, &server.url], &two[..], flags].concat())
            .exits(0);
        let bodies = bodies.lock();
        let parts = bodies[1]["messages"][1]["parts"].as_array().unwrap();
        assert_eq!(bodies[0]["id"], bodies[1]["id"], "{command}");
        assert_eq!(parts[2]["output"], "noon", "{command}");
        assert_eq!(parts.last().unwrap()["text"], ANSWER, "{command}");
    }
    let (server, bodies) = serving(&["ai-sdk--clean--crlf"]);
    lab.run(&[&["trace", &server.url], &two[..]].concat())
        .exits(0);
    assert_eq!(bodies.lock()[1]["messages"].as_array().unwrap().len(), 1);
}

#[test]
fn compare_finds_the_version_that_doubles_its_text() {
    let lab = Lab::new();
    let old = lab.mock(&[&case("ag-ui--clean--chunks")]);
    let new = lab.mock(&[&case("ag-ui--duplicate-answer--id-used-again")]);
    let compare = |b: &str| lab.run(&["compare", &old.url, b, "-m", "Hi", "--protocol", "ag-ui"]);
    compare(&old.url).exits(0);
    compare(&new.url).exits(1).says("duplicate-answer");
}

#[test]
fn an_agent_in_a_models_api_is_held_to_what_people_see() {
    let lab = Lab::new();
    let script = "replies: [{when: {contains: Leak}, text: '<think>Hm.</think> Oslo.'}, {text: Oslo., times: always}]";
    lab.write("model.yaml", script);
    let model = lab.server("mock-llm", &["model.yaml"]);
    for protocol in MODEL_APIS {
        let flags = [
            "--protocol",
            protocol,
            "--model",
            "small",
            "--context-id",
            "c",
            "--save",
            "a.jsonl",
        ];
        let trace = [
            &["trace", &model.url, "Hi", "Leak", "-o", "json"],
            &flags[..],
        ]
        .concat();
        for report in [
            lab.run(&trace).exits(1).json(),
            lab.run(&["check", "a.jsonl", "-o", "json"]).json(),
        ] {
            assert_eq!(of_each_run(&report, "state"), ["completed"; 2]);
            assert_eq!(of_each_run(&report, "protocol"), [protocol; 2]);
            assert_eq!(rules(&report["runs"][0]), [""; 0]);
            assert_eq!(rules(&report["runs"][1]), ["reasoning-leak"]);
        }
        let history = r#"{\"role\":\"assistant\",\"content\":\"Oslo.\"}"#;
        assert!(lab.read("a.jsonl").contains(history), "{protocol}");
        let base = format!("{}/v1", model.url);
        lab.run(&["send", &base, "Hi", "--protocol", protocol])
            .exits(0)
            .says("Oslo.");
    }
}

#[test]
fn a_stream_that_the_client_takes_for_a_success_fails() {
    let lab = Lab::new();
    for (protocol, body, rule, words) in [
        ("ag-ui", "", "no-terminal-state", "the stream is empty"),
        ("ai-sdk", "", "no-terminal-state", "the stream is empty"),
        ("ai-sdk", "0:\"At noon.\"\n", "sse-framing", "version 4"),
    ] {
        let server = Canned::new(move |exchange| _ = exchange.stream().write(body));
        let done = lab.run(&["trace", &server.url, "--protocol", protocol, "-o", "json"]);
        assert_eq!(rules(&done.exits(1).says(words).first_run()), [rule]);
    }
}

#[test]
fn the_error_suggests_the_protocol() {
    let lab = Lab::new();
    let refusing = |body: Value| Canned::new(move |exchange| exchange.json(422, &body));
    let validating =
        refusing(json!({"detail": [{"loc": ["body", "threadId"], "msg": "Field required"}]}));
    let silent = refusing(json!({}));
    let (lax, _) = serving(&["ai-sdk--clean--crlf"]);
    for (url, advice) in [
        (validating.url.clone(), "pass --protocol ag-ui"),
        (lax.url.clone(), "pass --protocol ai-sdk"),
        (
            format!("{}/v1/chat/completions", silent.url),
            "pass --protocol openai-chat",
        ),
        (silent.url.clone(), "--protocol ag-ui|ai-sdk|"),
    ] {
        lab.run(&["trace", &url, "Hi"]).exits(1).says(advice);
        lab.run(&["send", &url, "Hi"])
            .exits(1)
            .says_on_stderr(advice);
    }
    lab.run(&["trace", &lax.url, "Hi", "--protocol", "ag-ui"])
        .exits(1)
        .says("pass --protocol ai-sdk");
    let agent = lab.mock(&["--fault", "http-status"]);
    lab.run(&["trace", &agent.url])
        .exits(1)
        .never_says("--protocol");
}

#[test]
fn the_commands_for_a2a_say_so() {
    let lab = Lab::new();
    let (_socket, nowhere) = refusing_address();
    for command in [&["card"][..], &["probe"], &["task", "list"], &["status"]] {
        lab.run(&[command, &[&nowhere, "--protocol", "ag-ui"]].concat())
            .exits(2)
            .says_on_stderr("only for A2A agents");
    }
    lab.run(&["trace", &nowhere, "--protocol", "ag-ui"])
        .exits(3);
}

#[test]
fn a_tap_tells_the_protocol_from_the_request() {
    let lab = Lab::new();
    for (protocol, name) in [
        ("ag-ui", "ag-ui--event-order--content-without-start"),
        ("ai-sdk", "ai-sdk--event-order--output-for-no-call"),
    ] {
        let (server, _) = serving(&[name]);
        let mut proxy = lab.server("proxy", &[&server.url]);
        let url = format!("{}/api/chat", proxy.url);
        lab.run(&["trace", &url, "--protocol", protocol]).exits(1);
        proxy.process.wait_for("error[event-order]");
    }
}

#[test]
fn two_saved_responses_are_two_runs() {
    let lab = Lab::new();
    for name in ["ag-ui--clean--chunks", "ai-sdk--clean--merged-streams"] {
        lab.write(
            "two.txt",
            std::fs::read_to_string(case(name)).unwrap().repeat(2),
        );
        let report = lab.run(&["check", "two.txt", "-o", "json"]).exits(0).json();
        assert_eq!(of_each_run(&report, "state"), ["completed"; 2]);
    }
}
