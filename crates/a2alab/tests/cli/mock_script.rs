//! `mock SCRIPT`.

use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::support::{Lab, Mock, http_client, rules, testdata};

fn scripted_mock(lab: &Lab) -> Mock {
    lab.mock(&[&testdata("frozen/mock-script-v1.yaml")])
}

async fn journal(url: &str) -> reqwest::Response {
    http_client()
        .build()
        .unwrap()
        .get(format!("{url}/journal"))
        .send()
        .await
        .unwrap()
}

#[test]
fn the_frozen_script_conforms_and_has_its_own_card() {
    let script = std::fs::read(testdata("frozen/mock-script-v1.yaml")).unwrap();
    assert_conforms("mock-script", &a2alab_check::yaml::parse(&script).unwrap());
    let lab = Lab::new();
    let card = lab
        .run(&["card", &scripted_mock(&lab).url, "-o", "json"])
        .exits(0)
        .json();
    assert_eq!(
        [&card["name"], &card["valid"]],
        [&json!("Weather desk"), &json!(true)]
    );
}

#[test]
fn each_step_does_what_it_says() {
    let lab = Lab::new();
    let mock = scripted_mock(&lab);
    for (prompt, state, answer, findings) in [
        ("A trip", json!("input-required"), "Which city?", &[][..]),
        ("report", json!("completed"), "Rain at noon.", &[]),
        ("HI", Value::Null, "Hello!", &[]),
        ("fail", json!("failed"), "", &["task-failed"]),
        ("error", json!("working"), "", &["rpc-error"]),
        ("raw", json!("completed"), "Still here.", &["invalid-json"]),
        ("close", json!("working"), "Half an", &["no-terminal-state"]),
        ("cut", json!("working"), "Half an", &["no-terminal-state"]),
        ("busy", Value::Null, "", &["http-status"]),
    ] {
        let run = lab
            .run(&["trace", &mock.url, prompt, "-o", "json"])
            .first_run();
        assert_eq!(
            (&run["state"], &run["answer"], rules(&run)),
            (&state, &json!(answer), findings.to_vec())
        );
    }
}

#[test]
fn a_bare_message_leaves_no_task() {
    let lab = Lab::new();
    let mock = scripted_mock(&lab);
    let run = lab.run(&["trace", &mock.url, "hi", "-o", "json"]);
    assert_eq!(run.exits(0).first_run()["task_id"], Value::Null);
    let listed = lab.run(&["task", "list", &mock.url, "-o", "json"]);
    assert_eq!(listed.exits(0).json()["tasks"], json!([]));
}

#[test]
fn an_http_status_keeps_its_meaning_over_grpc() {
    let lab = Lab::new();
    let mock = scripted_mock(&lab);
    lab.run(&["trace", &mock.url, "busy", "--transport", "grpc"])
        .exits(1)
        .says("RESOURCE_EXHAUSTED");
}

#[test]
fn nova_plays_a_failure_a_question_and_a_message() {
    let lab = Lab::new();
    let script = testdata("frozen/mock-script-v1.yaml");
    let mock = lab.mock(&[&script, "--dialect", "nova"]);
    for (prompt, exit, text) in [
        ("fail", 1, "The station is down."),
        ("A trip", 0, "Which city?"),
        ("hi", 0, "Hello!"),
    ] {
        lab.run(&["trace", &mock.url, prompt])
            .exits(exit)
            .says(text);
    }
}

#[test]
fn a_cut_differs_from_a_close() {
    let lab = Lab::new();
    let mock = scripted_mock(&lab);
    for (prompt, how) in [("close", "\"closed\""), ("cut", "\"cut\"")] {
        lab.run(&["trace", &mock.url, prompt, "--save", prompt])
            .exits(1);
        assert!(lab.read(prompt).lines().last().unwrap().contains(how));
    }
}

#[test]
fn a_message_that_no_reply_matches_is_refused() {
    let lab = Lab::new();
    lab.run(&["send", &scripted_mock(&lab).url, "something else"])
        .exits(1)
        .says_on_stderr("no reply");
}

#[tokio::test]
async fn the_journal_has_each_call_and_needs_the_token() {
    let lab = Lab::new();
    let mock = scripted_mock(&lab);
    lab.run(&[
        "send",
        &mock.url,
        "report",
        "--transport",
        "rest",
        "-H",
        "X-Auth: a-planted-secret",
    ])
    .exits(0);
    let text = journal(&mock.url).await.text().await.unwrap();
    let seen: Value = serde_json::from_str(&text).unwrap();
    assert_conforms("mock-journal", &seen);
    assert_eq!(
        [
            &seen["requests"][0]["text"],
            &seen["requests"][0]["binding"]
        ],
        ["report", "rest"]
    );
    assert!(!text.contains("a-planted-secret"));

    lab.write(
        "locked.yaml",
        "token: opensesame\nreplies: [{steps: [{say: Hello}]}]",
    );
    let locked = lab.mock(&["locked.yaml"]);
    assert_eq!(journal(&locked.url).await.status(), 401);
    lab.run(&["send", &locked.url, "Hi"]).exits(4);
    lab.run(&["send", &locked.url, "Hi", "--token", "opensesame"])
        .exits(0)
        .says("Hello");
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    for (steps, said) in [
        ("- sya: Hi", "did you mean `say`?"),
        ("- {say: Hi, wait: 1s}", "a step has one action"),
        ("- status: done", "\"done\" is no state"),
        ("- {fail: no, artifact: a}", "go with say"),
        ("- http_status: 200", "from 400 to 599"),
        ("- file: {name: a}", "one of text, base64 and url"),
    ] {
        let lab = Lab::new();
        lab.write("bad.yaml", format!("replies:\n  - steps:\n      {steps}\n"));
        lab.run(&["mock", "bad.yaml", "--port", "0"])
            .exits(2)
            .says_on_stderr("bad.yaml:3")
            .says_on_stderr(said);
    }
    let lab = Lab::new();
    lab.write("new.yaml", "version: 2\nreplies: []")
        .run(&["mock", "new.yaml"])
        .exits(2)
        .says_on_stderr("upgrade");
}
