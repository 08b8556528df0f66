use serde_json::json;

use super::*;
use crate::conversations::{task, user_message};
use crate::support::{Canned, rules};

fn post(proxy: &mut Mock, number: u32, route: &str, body: Value) {
    let request_line = format!("POST /{route}");
    let version = if route.starts_with("v1/") {
        "0.3"
    } else {
        "1.0"
    };
    let headers = format!("content-type: application/json\r\na2a-version: {version}\r\n");
    Client::send(&proxy.url, &request_line, &headers, &body.to_string()).body();
    proxy.process.wait_for(&format!("#{number} <"));
}

#[test]
fn a_loop_is_reported_as_it_happens_and_in_the_folder() {
    let lab = Lab::new();
    let agent =
        Canned::agent(|exchange| exchange.json(200, &json!({"task": task("COMPLETED", &[])})));
    let mut proxy = proxy(&lab, &agent.url, &[]);
    for number in 1..=3 {
        let mut message = user_message("Book the usual table.");
        message["messageId"] = number.to_string().into();
        post(
            &mut proxy,
            number,
            "message:send",
            json!({"message": message}),
        );
    }
    proxy.process.wait_for("warning[request-repeated]");
    proxy.process.wait_for("at fault: the caller");
    stopped(proxy, 3).says("see: call #1, call #2 (");

    let report = lab.run(&["check", "saved", "-o", "json"]).json();
    let third = &report["runs"][2];
    assert_eq!(rules(third), ["request-repeated"]);
    let evidence = third["findings"][0]["related_calls"][0]["source"].as_str();
    assert!(evidence.unwrap().ends_with("-0001.jsonl"));
}

#[test]
fn users_whose_tokens_have_the_same_length_are_told_apart() {
    let repeats_among = |users: [&str; 3]| {
        let lab = Lab::new();
        let agent =
            Canned::agent(|exchange| exchange.json(200, &json!({"task": task("COMPLETED", &[])})));
        let mut proxy = proxy(&lab, &agent.url, &[]);
        for (number, user) in (1..).zip(users) {
            let mut message = user_message("Book the usual table.");
            message["messageId"] = format!("m{number}").into();
            let headers = format!(
                "content-type: application/json\r\na2a-version: 1.0\r\nauthorization: Bearer token-of-{user}\r\n"
            );
            let body = json!({"message": message}).to_string();
            Client::send(&proxy.url, "POST /message:send", &headers, &body).body();
            proxy.process.wait_for(&format!("#{number} <"));
        }
        stopped(proxy, 3);
        let report = lab.run(&["check", "saved", "-o", "json"]).json();
        rules(&report["runs"][2]).len()
    };
    assert_eq!(repeats_among(["a", "a", "a"]), 1);
    assert_eq!(repeats_among(["a", "b", "c"]), 0);
}

#[cfg(unix)]
#[test]
fn a_task_that_nobody_follows_is_reported_when_the_proxy_stops() {
    let lab = Lab::new();
    let agent =
        Canned::agent(|exchange| exchange.json(200, &json!({"task": task("WORKING", &[])})));
    let mut proxy = proxy(&lab, &agent.url, &[]);
    let message = json!({"messageId": "m", "role": "ROLE_USER", "content": [{"text": "Go"}]});
    post(
        &mut proxy,
        1,
        "v1/message:send",
        json!({"message": message}),
    );
    stopped(proxy, 1)
        .says("#1   warning[task-not-followed]")
        .says("at fault: the caller")
        .never_says("no-terminal-state");

    lab.run(&["check", "saved"])
        .exits(0)
        .says("warning[task-not-followed]");
    assert_eq!(rules(&checked(&lab, 0)), [""; 0]);
}
