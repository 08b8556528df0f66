use serde_json::{Value, json};

use super::{Dashboard, assert_says, each};
use crate::support::{ANSWER, Canned, Lab, refusing_address};

const SECRET: &str = "open-sesame-open-sesame";

/// These use the one chat that `--url` opens.
impl Dashboard {
    pub async fn say(&self, text: &str) -> Value {
        self.post("chats/1/messages", json!({"text": text, "files": []}))
            .await
    }

    async fn turn(&self, index: usize, condition: impl Fn(&Value) -> bool) -> Value {
        self.until(|overview| condition(&overview["chats"][0]["turns"][index]))
            .await["chats"][0]["turns"][index]
            .take()
    }

    pub async fn reply(&self, index: usize) -> Value {
        self.turn(index, |turn| turn["is_open"] == false).await
    }
}

#[tokio::test]
async fn a_token_goes_only_to_its_agent_and_never_to_the_page() {
    let lab = Lab::new();
    lab.write(
        "echo.yaml",
        "replies: [{steps: [{chunks: ['{{message}}']}]}]",
    );
    let named = lab.mock(&["echo.yaml", "--token", SECRET]);
    let other = lab.mock(&["--token", SECRET]);
    let dashboard = Dashboard::start(&lab, &["--url", &named.url, "--token", SECRET]);
    dashboard.say(&format!("My token is {SECRET}")).await;
    let turn = dashboard.reply(0).await;
    assert_eq!(
        turn["answer"],
        format!("My token is {}", "*".repeat(SECRET.len()))
    );

    for (token, is_let_in) in [(None, false), (Some(SECRET), true)] {
        let chat = dashboard
            .post("chats", json!({"address": other.url, "token": token}))
            .await;
        dashboard
            .post(
                &format!("chats/{chat}/messages"),
                json!({"text": "Hello", "files": []}),
            )
            .await;
        let last = |overview: &Value| {
            overview["chats"].as_array().unwrap().last().unwrap()["turns"][0].clone()
        };
        let turn = last(
            &dashboard
                .until(|overview| last(overview)["is_open"] == false)
                .await,
        );
        assert_eq!(
            (turn["answer"] == ANSWER, turn["trouble"].is_null()),
            (is_let_in, is_let_in),
            "{turn}"
        );
    }

    let run = &turn["runs"][0];
    let of_run = [
        "",
        "/events?skip=0&take=99",
        "/events/0",
        "/events/3",
        "/screen?clients=true",
        "/capture",
    ];
    let of_chat = ["card", "status", "history", "export"].map(|rest| format!("chats/1/{rest}"));
    for path in of_run
        .map(|rest| format!("runs/{run}{rest}"))
        .into_iter()
        .chain(of_chat)
        .chain(["overview".into()])
    {
        let text = dashboard.text(&path).await;
        assert!(
            text.contains('{') && !text.contains(SECRET),
            "{path}: {text}"
        );
    }
}

#[tokio::test]
async fn a_saved_turn_checks_as_it_was_shown() {
    let lab = Lab::new();
    let mock = lab.mock(&["--fault", "marker-leak"]);
    let dashboard = Dashboard::start(&lab, &["--url", &mock.url]);
    dashboard.say("Hello").await;
    let turn = dashboard.reply(0).await;
    lab.write(
        "saved.jsonl",
        dashboard
            .text(&format!("runs/{}/capture", turn["runs"][0]))
            .await,
    );
    let checked = lab
        .run(&["check", "saved.jsonl", "-o", "json"])
        .exits(1)
        .first_run();
    assert_eq!(
        (&checked["answer"], each(&checked["findings"], "rule")),
        (&turn["answer"], vec!["marker-leak"])
    );
}

#[tokio::test]
async fn novas_tool_calls_are_decided_within_its_one_stream() {
    let lab = Lab::new();
    let mock = lab.mock(&["--dialect", "nova", "--tool-call", "save_note"]);
    let dashboard = Dashboard::start(&lab, &["--url", &mock.url]);
    dashboard.say("Hello").await;
    let call =
        dashboard.turn(0, |turn| turn["approval"].is_object()).await["approval"]["id"].take();
    assert_says(&dashboard.say("Again").await, "still replying");
    let decision = json!({"call": call, "approves": true});
    assert_eq!(
        dashboard.post("chats/1/decision", decision.clone()).await,
        Value::Null
    );
    let turn = dashboard.reply(0).await;
    assert_eq!(
        (&turn["state"], turn["runs"].as_array().unwrap().len()),
        (&json!("completed"), 1)
    );
    assert_says(
        &dashboard.post("chats/1/decision", decision).await,
        "no longer waits",
    );
}

#[tokio::test]
async fn an_agent_that_dies_ends_the_turn_and_keeps_the_run() {
    let lab = Lab::new();
    lab.write(
        "hang.yaml",
        "replies: [{steps: [{say: Begun}, {wait: 10m}]}]",
    );
    let mock = lab.mock(&["hang.yaml"]);
    let dashboard = Dashboard::start(&lab, &["--url", &mock.url]);
    dashboard.say("Hello").await;
    dashboard.turn(0, |turn| turn["answer"] == "Begun").await;
    drop(mock);
    let turn = dashboard.reply(0).await;
    assert!(turn["trouble"].is_object(), "{turn}");
    assert_eq!(dashboard.answer(&turn["runs"][0], "").await, "Begun");
}

#[tokio::test]
async fn what_cannot_be_done_says_why() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    let (_socket, nobody) = refusing_address();
    let dashboard = Dashboard::start(&lab, &["--url", &mock.url]);
    assert_says(
        &dashboard
            .post("chats", json!({"address": "what is this"}))
            .await,
        "not an agent's address",
    );
    assert_says(
        &dashboard.post("chats", json!({"address": nobody})).await,
        "127.0.0.1",
    );
    assert_says(&dashboard.say("").await, "empty");
    let file = json!({"text": "", "files": [{"name": "a.txt", "base64": "!"}]});
    assert_says(
        &dashboard.post("chats/1/messages", file).await,
        "cannot read a.txt",
    );
    assert_says(
        &dashboard.get("chats/9/history").await,
        "no longer connected",
    );
    assert_says(
        &dashboard.get("chats/1/turns/0/attachments/0").await,
        "no such file",
    );
    dashboard.say("Hello").await;
    dashboard.reply(0).await;
    assert_says(
        &dashboard
            .post("chats/1/reset", json!({"forgets": true}))
            .await,
        "no way to reset",
    );
}

#[tokio::test]
async fn a_saved_turn_holds_no_key_that_the_agent_leaked() {
    let lab = Lab::new();
    let agent =
        Canned::agent(|exchange| exchange.answer("Use sk-FAKE7q2Lm9Zt4Xc8Vb1Nw5Rk3Hy6 now."));
    let dashboard = Dashboard::start(&lab, &["--url", &agent.url]);
    dashboard.say("Hello").await;
    let run = &dashboard.reply(0).await["runs"][0];
    let capture = dashboard.text(&format!("runs/{run}/capture")).await;
    assert!(!capture.contains("7q2Lm9"), "{capture}");
    lab.write("saved.jsonl", capture);
    lab.run(&["check", "saved.jsonl"])
        .exits(1)
        .says("the agent sent an API key");
}

#[tokio::test]
async fn an_agent_that_the_page_connects_has_its_own_protocol() {
    let lab = Lab::new();
    let (_port, url) = refusing_address();
    let dashboard = Dashboard::start(&lab, &["--url", &url, "--protocol", "ag-ui"]);
    let other = lab.mock(&[]);
    let chat = dashboard.post("chats", json!({"address": other.url})).await;
    let message = json!({"text": "Hello", "files": []});
    dashboard
        .post(&format!("chats/{chat}/messages"), message)
        .await;
    let turn = |overview: &Value| overview["chats"][1]["turns"][0].clone();
    let overview = dashboard
        .until(|overview| turn(overview)["is_open"] == false)
        .await;
    assert_eq!(turn(&overview)["answer"], ANSWER);
}
