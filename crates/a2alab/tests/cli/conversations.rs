//! Saved calls that are judged together.

use serde_json::{Value, json};

use crate::mcp::Session;
use crate::support::{Lab, rules};

/// A call on HTTP+JSON: its route, the body that it posts if any, and the reply.
pub type HarCall = (&'static str, Option<Value>, Value);

pub fn har(calls: &[HarCall]) -> String {
    let entry = |(second, (route, body, reply)): (usize, &HarCall)| {
        json!({
            "startedDateTime": format!("2030-01-01T09:00:{second:02}.000+01:00"),
            "time": 250,
            "request": {
                "method": if body.is_some() { "POST" } else { "GET" },
                "url": format!("http://agent.invalid/{route}"),
                "postData": {"text": body.as_ref().map(Value::to_string)},
            },
            "response": {
                "status": if reply["error"].is_null() { 200 } else { 400 },
                "content": {"mimeType": "application/json", "text": reply.to_string()},
            },
        })
    };
    let entries: Vec<_> = calls.iter().enumerate().map(entry).collect();
    json!({"log": {"entries": entries}}).to_string()
}

pub fn user_message(text: &str) -> Value {
    json!({"messageId": text, "role": "ROLE_USER", "parts": [{"text": text}]})
}

/// Returns the task "t", which has an answer if it is completed.
pub fn task(state: &str, history: &[&str]) -> Value {
    let history: Vec<_> = history.iter().map(|text| user_message(text)).collect();
    let status = json!({"state": format!("TASK_STATE_{state}")});
    let mut task = json!({"id": "t", "contextId": "c", "status": status, "history": history});
    if state == "COMPLETED" {
        task["artifacts"] = json!([{"artifactId": "a", "parts": [{"text": "It is booked."}]}]);
    }
    task
}

fn completed_send() -> HarCall {
    let body = json!({"message": user_message("Book it")});
    let reply = json!({"task": task("COMPLETED", &["Book it", "Today"])});
    ("message:send", Some(body), reply)
}

fn early_send() -> HarCall {
    let configuration = json!({"returnImmediately": true});
    let body = json!({"message": user_message("Book it"), "configuration": configuration});
    (
        "message:send",
        Some(body),
        json!({"task": task("WORKING", &[])}),
    )
}

fn late_send() -> HarCall {
    let mut message = user_message("Again");
    message["taskId"] = "t".into();
    let reply = json!({"error": {"code": 400, "message": "It is over."}});
    ("message:send", Some(json!({"message": message})), reply)
}

/// Returns a HAR in which the second call shows a shorter history than the first.
pub fn forgetful_har() -> String {
    har(&[
        completed_send(),
        ("tasks/t", None, task("COMPLETED", &["Today"])),
    ])
}

fn all_rules(report: &Value) -> Vec<&str> {
    report["runs"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(rules)
        .collect()
}

#[test]
fn a_finding_names_who_is_at_fault_and_its_evidence_in_every_format() {
    let lab = Lab::new();
    lab.write("chat.har", har(&[completed_send(), late_send()]));
    let report = lab
        .run(&["check", "chat.har", "-o", "json"])
        .exits(1)
        .json();
    let finding = &report["runs"][1]["findings"][0];
    assert_eq!(finding["rule"], "request-to-finished-task");
    assert_eq!(finding["at_fault"], "caller");
    assert_eq!(
        finding["related_calls"],
        json!([{"source": "chat.har", "number": 1, "request": "SendMessage \"Book it\""}])
    );
    for format in ["text", "markdown", "html", "junit", "sarif"] {
        lab.run(&["check", "chat.har", "-o", format])
            .exits(1)
            .says("request-to-finished-task")
            .says("t fault")
            .says("call #1 of chat.har");
    }
}

#[test]
fn flags_and_conventions_set_the_level() {
    let lab = Lab::new();
    lab.write("chat.har", forgetful_har());
    lab.write("team.yaml", "rules: {history-lost: error}");
    let check = |flags: &[&str]| lab.run(&[&["check", "chat.har"], flags].concat());
    check(&[]).exits(0).says("warning[history-lost]");
    check(&["--allow", "history-lost"]).never_says("history-lost");
    check(&["--deny", "history-lost"]).exits(1);
    check(&["--deny", "warnings"]).exits(1);
    check(&["--conventions", "team.yaml"]).exits(1);
}

#[test]
fn a_har_keeps_the_calls_that_follow_a_task() {
    let webhook = json!({"taskId": "t", "url": "https://hooks.invalid"});
    let stored = |history| task("COMPLETED", history);
    let cases: [(Vec<HarCall>, &[&str]); 5] = [
        (vec![early_send()], &["task-not-followed"]),
        (
            vec![early_send(), ("tasks/t", None, task("WORKING", &[]))],
            &[],
        ),
        (
            vec![
                early_send(),
                ("tasks", None, json!({"tasks": [stored(&[])]})),
            ],
            &[],
        ),
        (
            vec![
                early_send(),
                (
                    "tasks/t/pushNotificationConfigs",
                    Some(webhook.clone()),
                    webhook,
                ),
            ],
            &[],
        ),
        (
            vec![
                completed_send(),
                ("tasks/t?historyLength=1", None, stored(&["Today"])),
            ],
            &[],
        ),
    ];
    let lab = Lab::new();
    for (calls, expected) in cases {
        lab.write("chat.har", har(&calls));
        let report = lab
            .run(&["check", "chat.har", "-o", "json"])
            .exits(0)
            .json();
        assert_eq!(all_rules(&report), expected, "{calls:?}");
    }
}

#[test]
fn the_users_of_one_har_are_told_apart() {
    let call = |id: &str| {
        let mut message = user_message("Book the usual table.");
        message["messageId"] = id.into();
        let reply = json!({"task": task("COMPLETED", &[])});
        ("message:send", Some(json!({"message": message})), reply)
    };
    let mut file: Value = serde_json::from_str(&har(&["1", "2", "3"].map(call))).unwrap();
    let lab = Lab::new();
    for (users, expected) in [([1, 1, 1], &["request-repeated"][..]), ([1, 2, 3], &[])] {
        for (index, user) in users.into_iter().enumerate() {
            let header =
                json!({"name": "Authorization", "value": format!("Bearer token-of-{user}")});
            file["log"]["entries"][index]["request"]["headers"] = json!([header]);
        }
        lab.write("chat.har", file.to_string());
        let report = lab.run(&["check", "chat.har", "-o", "json"]).json();
        assert_eq!(all_rules(&report), expected);
    }
}

#[test]
fn files_that_share_ids_say_nothing_about_each_other() {
    let lab = Lab::new();
    lab.write("1.har", har(&[completed_send()]));
    lab.write("2.har", har(&[early_send(), late_send()]));
    let report = lab.run(&["check", ".", "-o", "json"]).json();
    assert_eq!(all_rules(&report), ["http-status"]);
}

#[test]
fn a_message_that_the_user_repeats_on_purpose_is_no_loop() {
    let lab = Lab::new();
    let mock = lab.mock(&["--delay", "0ms"]);
    let messages = ["What is the capital of Norway?"; 5];
    lab.run(&[&["trace", &mock.url, "--save", "run.jsonl"], &messages[..]].concat())
        .exits(0)
        .never_says("request-repeated");
    lab.run(&["check", "run.jsonl"])
        .exits(0)
        .never_says("request-repeated");
}

#[test]
fn the_library_and_the_mcp_tool_judge_calls_together() {
    let verdicts = a2alab::check(forgetful_har().as_bytes()).unwrap();
    assert_eq!(verdicts[1].findings[0].rule, "history-lost");

    let lab = Lab::new();
    lab.write("chat.har", forgetful_har());
    let result = Session::open(&lab, &[]).call("check_capture", json!({"path": "chat.har"}));
    assert_eq!(
        result["runs"][0]["findings"][0]["at_fault"], "agent",
        "{result}"
    );
}
