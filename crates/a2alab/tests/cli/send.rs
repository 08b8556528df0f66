use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::support::{ANSWER, Canned, Lab, chunk, completed, event, task};

fn finished(parts: Value) -> Value {
    let artifacts = json!([{"artifactId": "a", "parts": parts}]);
    json!({"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": artifacts})
}

#[test]
fn it_prints_just_the_answer_in_every_protocol() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    for version in ["1.0", "0.3", "0.2"] {
        for (binding, mode) in [
            ("jsonrpc", "--stream"),
            ("rest", "--stream"),
            ("jsonrpc", "-v"),
            ("rest", "-v"),
        ] {
            let done = lab.run(&[
                "send",
                &mock.url,
                "hi",
                "--a2a-version",
                version,
                "--transport",
                binding,
                mode,
            ]);
            assert_eq!((done.stdout.trim_end(), &*done.stderr), (ANSWER, ""));
        }
    }
    let reply = lab
        .start(&["send", "--url", &mock.url, "-", "-o", "json"])
        .feed(b"hi\n")
        .finish()
        .json();
    assert_conforms("reply", &reply);
    assert_eq!(
        (&reply["answer"], &reply["state"]),
        (&json!(ANSWER), &json!("completed"))
    );
}

#[test]
fn it_exits_1_only_if_no_answer_came_or_the_task_failed() {
    let lab = Lab::new();
    let send = |fault, mode| lab.run(&["send", &lab.mock(&["--fault", fault]).url, "hi", mode]);
    for mode in ["--stream", "-v"] {
        send("marker-leak", mode).exits(0).says("[FINAL ANSWER]");
        send("empty-answer", mode)
            .exits(1)
            .says_on_stderr("no answer came");
        send("task-failed", mode)
            .exits(1)
            .says_on_stderr("the task failed: The model stopped responding.");
        send("rpc-error", mode)
            .exits(1)
            .says_on_stderr("Internal error");
        assert_eq!(
            send("answer-misplaced", "--stream")
                .exits(0)
                .stdout
                .trim_end(),
            ANSWER
        );
    }
    assert_eq!(
        send("final-answer-flag-missing", "--stream")
            .exits(0)
            .stdout
            .trim_end(),
        ANSWER
    );
    send("chunks-overwritten", "--stream")
        .exits(0)
        .says("fjord.");
    lab.run(&["send", &lab.mock(&["--token", "right-token"]).url, "hi"])
        .exits(4)
        .says_on_stderr("--token");
    lab.run(&[
        "send",
        &lab.mock(&["--delay", "1m"]).url,
        "hi",
        "--timeout",
        "200ms",
    ])
    .exits(5);
    lab.run(&["send", "8000"])
        .exits(2)
        .says_on_stderr("nothing to send");
}

#[test]
fn text_files_and_data_go_out() {
    let agent = Canned::agent(|exchange| {
        exchange.json(
            200,
            &json!({"task": finished(json!([{"text": "ok\u{1b}[2J"}]))}),
        )
    });
    let lab = Lab::new();
    lab.write("é.csv", "a,b").write("d.json", "\u{feff}[1]");
    let parts = [
        "--file",
        "é.csv",
        "--file",
        "https://files.invalid/x.pdf?v=1",
        "--data",
        "@d.json",
    ];
    lab.run(&[&["send", &agent.url, "hi"][..], &parts].concat())
        .exits(0)
        .says(r"ok\x1b[2J");
    let sent = json!([
        {"text": "hi"},
        {"data": [1]},
        {"raw": "YSxi", "filename": "é.csv", "mediaType": "text/csv"},
        {"url": "https://files.invalid/x.pdf?v=1", "filename": "x.pdf", "mediaType": "application/pdf"},
    ]);
    assert!(
        agent.requests()[1].contains(&sent.to_string()),
        "{:?}",
        agent.requests()
    );
    lab.run(&["send", &agent.url, "--file", "missing"])
        .exits(2)
        .says_on_stderr("cannot read missing");
    lab.run(&["send", &agent.url, "--data", "{"])
        .exits(2)
        .says_on_stderr("not JSON");
}

#[test]
fn files_stay_in_their_folder_and_a_url_is_fetched_only_when_asked() {
    let store = Canned::new(|exchange| {
        _ = exchange
            .begin(200, "content-type: text/plain")
            .write("remote")
    });
    let parts = json!([{"raw": "aGk", "filename": "../escape.txt"}, {"url": format!("{}/r.txt", store.url)}]);
    let agent = Canned::agent(move |exchange| {
        exchange.json(200, &json!({"task": finished(parts.clone())}))
    });
    let lab = Lab::new();
    lab.run(&["send", &agent.url, "hi"])
        .exits(0)
        .says_on_stderr("--save-files");
    lab.run(&["send", &agent.url, "hi", "--save-files", "in"])
        .exits(0)
        .says_on_stderr("--fetch-urls");
    assert_eq!(
        (lab.read("in/escape.txt"), lab.path("escape.txt").exists()),
        ("hi".to_owned(), false)
    );
    assert_eq!(store.requests(), [""; 0]);

    lab.run(&[
        "send",
        &agent.url,
        "hi",
        "--save-files",
        "in",
        "--fetch-urls",
        "--token",
        "secret-token",
    ])
    .exits(0);
    assert_eq!(
        [lab.read("in/r.txt"), lab.read("in/escape-2.txt")],
        ["remote", "hi"]
    );
    assert!(!store.requests()[0].contains("secret-token"));
}

#[test]
fn a_task_that_outlives_its_stream_is_followed() {
    let card = crate::support::card_at("/");
    let agent = Canned::new(
        move |exchange| match exchange.head.split(' ').nth(1).unwrap() {
            "/message:stream" => _ = exchange.stream().write(task() + &chunk("One, ")),
            "/tasks/t" => {
                exchange.json(200, &finished(json!([{"text": "One, "}, {"text": "two."}])))
            }
            _ => exchange.json(200, &card),
        },
    );
    assert_eq!(
        Lab::new()
            .run(&["send", &agent.url, "hi", "--stream"])
            .exits(0)
            .stdout,
        "One, two.\n"
    );
}

#[test]
fn subscribe_reconnects_with_nothing_lost_or_doubled() {
    let card = crate::support::card_at("/");
    let count = std::sync::atomic::AtomicUsize::new(0);
    let snapshot = |text: &str| {
        let mut task = finished(json!([{"text": text}]));
        task["status"]["state"] = json!("TASK_STATE_WORKING");
        event(json!({"task": task}))
    };
    let agent = Canned::new(
        move |exchange| match exchange.head.split(' ').nth(1).unwrap() {
            "/tasks/t:subscribe"
                if count.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == 0 =>
            {
                exchange
                    .begin(
                        200,
                        "content-type: text/event-stream\r\ncontent-length: 9999",
                    )
                    .write(snapshot("One, "));
            }
            "/tasks/t:subscribe" => {
                let more = chunk("three.").replace("\"artifact\"", "\"append\":true,\"artifact\"");
                exchange
                    .stream()
                    .write(snapshot("One, two, ") + &more + &completed());
            }
            "/tasks/t" => exchange.json(501, &json!({})),
            _ => exchange.json(200, &card),
        },
    );
    let done = Lab::new()
        .run(&["task", "subscribe", &agent.url, "t"])
        .exits(0)
        .says_on_stderr("reconnecting");
    assert_eq!(done.stdout, "One, two, three.\n");
}

#[test]
fn a_piped_chat_keeps_the_context_and_answers_a_question_on_its_task() {
    let agent = Canned::agent(|exchange| {
        match exchange.body["message"]["parts"][0]["text"]
            .as_str()
            .unwrap()
        {
            "weather" => {
                let question =
                    json!({"messageId": "q", "role": "ROLE_AGENT", "parts": [{"text": "Where?"}]});
                let status = json!({"state": "TASK_STATE_INPUT_REQUIRED", "message": question});
                let asks = event(
                    json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": status}}),
                );
                exchange
                    .stream()
                    .write(task() + &chunk("Let me see.") + &asks);
            }
            text => {
                let text = text.to_owned();
                exchange.answer(&format!("You said {text}."));
            }
        }
    });
    let lines = b"weather\r\nOslo\n\n//x\n/new\nbye\n/quit\nnever\n";
    let done = Lab::new()
        .start(&["chat", &agent.url])
        .feed(lines)
        .finish()
        .exits(0);
    assert_eq!(
        done.stdout,
        "Let me see.\nWhere?\nYou said Oslo.\nYou said /x.\nYou said bye.\n"
    );
    let ids = |request: &String| {
        (
            request.contains("\"taskId\":\"t\""),
            request.contains("\"contextId\":\"c\""),
        )
    };
    let sent: Vec<_> = agent.requests()[1..].iter().map(ids).collect();
    assert_eq!(
        sent,
        [(false, false), (true, true), (false, true), (false, false)]
    );
}

#[test]
fn chat_refuses_input_that_is_not_utf_8_before_it_sends_any() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    let done = lab
        .start(&["chat", &mock.url])
        .feed(b"\xff\xfeh\0i\0\n\0")
        .finish();
    done.exits(2).says_on_stderr("not UTF-8").never_says("Oslo");
}

#[test]
fn a_later_turn_of_a_task_may_give_the_same_answer() {
    let script = "replies: [{steps: [say: Saved., ask: 'More?', say: Saved.]}]";
    let suite = "
        services: {agent: {mock: mock.yaml}}
        cases: [{name: a, steps: [send: One, {send: Two, expect: {answer: {equals: Saved.}}}]}]";
    let lab = Lab::new();
    lab.write("mock.yaml", script).write("a2alab.yaml", suite);
    lab.run(&["test"]).exits(0);
}

#[test]
fn a_file_of_the_reply_has_its_data_or_its_question() {
    let script =
        "replies: [{when: {equals: data}, steps: [data: {degrees: 21}]}, {steps: [ask: 'Which?']}]";
    let lab = Lab::new();
    let mock = lab.write("mock.yaml", script).mock(&["mock.yaml"]);
    for (message, expected) in [("data", "21"), ("trip", "Which?")] {
        lab.run(&["send", &mock.url, message, "-o", "reply.txt"]);
        assert!(lab.read("reply.txt").contains(expected));
    }
}

#[cfg(unix)]
#[test]
fn chat_sends_no_more_of_its_messages_after_a_signal() {
    let agent = Canned::agent(|exchange| exchange.stream().hold());
    let sent = || {
        agent
            .requests()
            .iter()
            .filter(|request| request.starts_with("POST"))
            .count()
    };
    let lab = Lab::new();
    let running = lab.start(&["chat", &agent.url, "-m", "One", "-m", "Two"]);
    crate::support::eventually("the first message", || sent() == 1);
    running.signal("TERM");
    let done = running.finish().exits(130);
    assert_eq!(done.stderr.matches("could not be canceled").count(), 1);
    assert_eq!(sent(), 1);
}

#[test]
fn a_task_that_has_been_quiet_is_followed_through_an_outage() {
    let card = crate::support::card_at("/");
    let first_poll = std::sync::OnceLock::new();
    let has_been_down = std::sync::OnceLock::new();
    let agent = Canned::new(
        move |exchange| match exchange.head.split(' ').nth(1).unwrap() {
            "/message:stream" => _ = exchange.stream().write(task()),
            // This is longer than an agent may be out of reach.
            "/tasks/t"
                if first_poll
                    .get_or_init(std::time::Instant::now)
                    .elapsed()
                    .as_secs()
                    < 11 =>
            {
                let status = json!({"state": "TASK_STATE_WORKING"});
                exchange.json(200, &json!({"id": "t", "contextId": "c", "status": status}))
            }
            "/tasks/t" if has_been_down.set(()).is_ok() => {}
            "/tasks/t" => exchange.json(200, &finished(json!([{"text": "At noon."}]))),
            "/tasks/t:subscribe" => exchange.json(404, &json!({})),
            _ => exchange.json(200, &card),
        },
    );
    let lab = Lab::new();
    lab.run(&["send", &agent.url, "hi", "--stream"])
        .exits(0)
        .says("At noon.");
}
