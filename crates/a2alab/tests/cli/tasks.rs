use a2alab::{Agent, Message};
use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::support::{
    ANSWER, Canned, Lab, millis, refusing_address, with_enough_time, within_deadline,
};

#[test]
fn a_task_is_listed_shown_and_canceled() {
    let lab = Lab::new();
    for flags in [
        ["--transport", "jsonrpc"],
        ["--transport", "rest"],
        ["--dialect", "shaker"],
    ] {
        let mock = with_enough_time("the message to reach the mock", |timeout| {
            let mock = lab.mock(&[&flags[..], &["--delay", "1h"]].concat());
            lab.run(&[
                "send",
                &mock.url,
                "slowly",
                "--stream",
                "--timeout",
                &millis(timeout),
            ])
            .exits(5);
            let listed = lab.run(&["task", "list", &mock.url, "-o", "json"]).json();
            listed["tasks"][0].is_object().then_some(mock)
        });
        let task = |args: &[&str]| lab.run(&[&["task", args[0], &mock.url], &args[1..]].concat());

        let listed = task(&["list", "--status", "working", "-o", "json"]).json();
        assert_conforms("tasks", &listed);
        assert_eq!(listed["tasks"][0]["history"][0]["content"], "slowly");
        let id = listed["tasks"][0]["id"].as_str().unwrap();
        task(&["get", id]).exits(0).says("working").says("slowly");
        let canceled = task(&["cancel", id, "-o", "json"]).exits(0).json();
        assert_conforms("task", &canceled);
        assert_eq!(canceled["state"], "canceled");
        task(&["cancel", id])
            .exits(1)
            .says_on_stderr("already canceled");
        task(&["subscribe", id])
            .exits(1)
            .says_on_stderr("the task was canceled");
        task(&["list", "--status", "failed"])
            .exits(0)
            .says("0 tasks");
        task(&["list", "--status", "TASK_STATE_CANCELED"])
            .exits(0)
            .says("1 task\n");
        for action in ["get", "cancel", "subscribe"] {
            task(&[action, "../nope"])
                .exits(1)
                .says_on_stderr("no task \"../nope\"");
        }
    }
}

#[tokio::test]
async fn list_follows_every_page() {
    let lab = Lab::new();
    for flags in [["--transport", "rest"], ["--dialect", "shaker"]] {
        let mock = lab.mock(&flags);
        let agent = within_deadline("the card", Agent::connect(&mock.url))
            .await
            .unwrap();
        let sends = (0..230).map(|number| agent.send(Message::from(number.to_string())));
        within_deadline("the replies", futures_util::future::try_join_all(sends))
            .await
            .unwrap();
        lab.run(&["task", "list", &mock.url])
            .exits(0)
            .says("\n230 tasks");
        lab.run(&["task", "list", &mock.url, "--limit", "101"])
            .exits(0)
            .says("\n101 tasks");
    }
}

#[test]
fn a_server_that_ignores_the_page_token_is_not_asked_for_ever() {
    let page = json!({"tasks": [{"id": "t", "status": {"state": "TASK_STATE_WORKING"}}], "nextPageToken": "x"});
    let card = crate::support::card_at("/");
    let agent = Canned::new(move |exchange| {
        exchange.json(
            200,
            if exchange.head.contains("/tasks") {
                &page
            } else {
                &card
            },
        )
    });
    Lab::new()
        .run(&["task", "list", &agent.url])
        .exits(0)
        .says("\n1 task");
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_the_task() {
    let lab = Lab::new();
    let mock = lab.mock(&["--delay", "20ms", "--chunks", "100000"]);
    let mut send = lab.start(&["send", &mock.url, "hi", "--stream"]);
    send.wait_for("chunk-1");
    send.signal("INT");
    send.finish().exits(130);
    lab.run(&["task", "list", &mock.url]).says("canceled");
}

#[test]
fn history_is_a_contexts_tasks() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    lab.run(&["history", "list", &mock.url])
        .exits(0)
        .says("0 messages");
    for (text, context) in [("one", "a"), ("two", "a"), ("other", "b")] {
        lab.run(&["send", &mock.url, text, "--context-id", context])
            .exits(0);
    }
    lab.run(&[
        "history",
        "export",
        &mock.url,
        "--context-id",
        "a",
        "-o",
        "a.json",
    ])
    .exits(0);
    let history: Value = serde_json::from_str(&lab.read("a.json")).unwrap();
    assert_conforms("history", &history);
    let said: Vec<_> = history["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| &message["content"])
        .collect();
    assert_eq!(said, ["one", ANSWER, "two", ANSWER]);
    assert_eq!(
        lab.run(&["history", "export", &mock.url]).json()["context_id"],
        "b"
    );
    let size = lab
        .run(&["history", "size", &mock.url, "-o", "json"])
        .json();
    assert_conforms("history-size", &size);
    assert_eq!(
        (&size["messages"], &size["characters"]),
        (&json!(2), &json!(5 + ANSWER.len()))
    );
}

#[test]
fn what_a_server_cannot_do_is_said_plainly() {
    let lab = Lab::new();
    let [a2a, old, nova, shaker] = [
        ["--a2a-version", "1.0"],
        ["--a2a-version", "0.3"],
        ["--dialect", "nova"],
        ["--dialect", "shaker"],
    ]
    .map(|flags| lab.mock(&flags));
    lab.run(&["task", "list", &old.url])
        .exits(1)
        .says_on_stderr("A2A 0.3 has no such operation");
    lab.run(&["history", "reset", &a2a.url])
        .exits(1)
        .says_on_stderr("no way to reset");
    lab.run(&["approval", "approve", &a2a.url, "1"])
        .exits(1)
        .says_on_stderr("input-required");
    lab.run(&["task", "get", &nova.url, "1"])
        .exits(1)
        .says_on_stderr("Nova has no tasks");
    lab.run(&["approval", "list", &nova.url])
        .exits(1)
        .says_on_stderr("no way to list");
    lab.run(&["send", &nova.url, "hi", "--data", "{}"])
        .exits(1)
        .says_on_stderr("only text");
    lab.run(&["history", "list", &shaker.url])
        .exits(1)
        .says_on_stderr("keeps no conversation");
}

#[test]
fn status_tells_up_from_down_and_sends_no_message() {
    let lab = Lab::new();
    for flags in [
        ["--transport", "jsonrpc"],
        ["--transport", "rest"],
        ["--dialect", "shaker"],
        ["--token", "a-token"],
    ] {
        let mock = lab.mock(&flags);
        let status = lab
            .run(&["status", &mock.url, "-o", "json"])
            .exits(0)
            .json();
        assert_conforms("status", &status);
        assert_eq!(
            (&status["up"], &status["models"]),
            (&json!(true), &Value::Null)
        );
        lab.run(&["task", "list", &mock.url, "--token", "a-token"])
            .says("0 tasks");
    }
    lab.run(&[
        "status",
        &lab.mock(&["--token", "a-token"]).url,
        "--token",
        "wrong",
    ])
    .exits(4);
    lab.run(&["status", &lab.mock(&["--dialect", "nova"]).url])
        .exits(0)
        .says("a2alab-mock (chat)")
        .never_says("none");
    assert_eq!(
        lab.run(&["status", &refusing_address().1, "-o", "json"])
            .exits(3)
            .json()["up"],
        false
    );
    let site = Canned::new(|exchange| {
        _ = exchange
            .begin(200, "content-type: text/html")
            .write("<html>")
    });
    lab.run(&["status", &site.url])
        .exits(1)
        .says("no agent answers");
    let sick = Canned::new(|exchange| {
        exchange.json(200, &json!({"status": "degraded", "chat_model": "m"}))
    });
    lab.run(&["status", &sick.url]).exits(1).says("degraded");
}
