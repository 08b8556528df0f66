use std::io::Write;

use serde_json::json;

use crate::support::{ANSWER, Canned, Lab, chunk, completed, event, rules, task};

#[test]
fn every_version_binding_and_http_version_gives_the_answer() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    for (version, binding) in ["1.0", "0.3", "0.2"]
        .into_iter()
        .flat_map(|version| [(version, "jsonrpc"), (version, "rest")])
    {
        for (flag, http, events) in [
            ("--http1", "HTTP/1.1", 18),
            ("--http2", "HTTP/2", 18),
            ("--no-stream", "HTTP/1.1", 1),
        ] {
            let args = [
                "trace",
                &mock.url,
                "--a2a-version",
                version,
                "--transport",
                binding,
                flag,
                "--save",
                "run.jsonl",
                "-o",
                "json",
            ];
            let run = lab.run(&args).exits(0).never_says("note: the").first_run();
            assert_eq!(
                [&run["protocol"], &run["binding"], &run["answer"]],
                [version, binding, ANSWER]
            );
            assert_eq!((rules(&run), &run["events"]), (vec![], &json!(events)));
            assert!(
                lab.read("run.jsonl")
                    .contains(&format!("\"http\":\"{http}\""))
            );
        }
    }
}

#[test]
fn an_agent_that_does_not_stream_gets_a_blocking_send() {
    let lab = Lab::new();
    let mock = lab.mock(&["--no-stream"]);
    lab.run(&["trace", &mock.url])
        .exits(0)
        .says("blocking send")
        .says(ANSWER);
    lab.run(&["trace", &mock.url, "--stream"])
        .exits(1)
        .says("error[rpc-error]");
}

#[test]
fn with_no_message_it_sends_the_cards_example_or_a_greeting() {
    let lab = Lab::new();
    lab.run(&["trace", &lab.mock(&[]).url])
        .says("> What is the capital of Norway?");
    lab.run(&[
        "trace",
        &Canned::agent(|exchange| exchange.answer("Hi")).url,
    ])
    .says("> Hello!");
}

#[test]
fn several_messages_end_in_a_summary() {
    let agent = Canned::agent(|exchange| {
        exchange.answer(if exchange.body.to_string().contains("two") {
            ""
        } else {
            "Hi"
        })
    });
    let done = Lab::new()
        .run(&["trace", "--url", &agent.url, "one", "two", "-m", "three"])
        .exits(1);
    done.says("failed  two    empty-answer")
        .says("3 runs: 2 passed, 1 failed");
}

#[test]
fn ids_and_metadata_go_out_with_the_message() {
    let agent = Canned::agent(|exchange| exchange.answer("Hi"));
    let flags = [
        "--context-id",
        "c",
        "--task-id",
        "t",
        "--metadata",
        "skill=chat",
        "--metadata",
        r#"{"n":1}"#,
    ];
    Lab::new()
        .run(&[&["trace", &agent.url][..], &flags].concat())
        .exits(0);
    let request = &agent.requests()[1];
    assert!(
        request.contains("a2a-version: 1.0") && request.contains(r#""taskId":"t","contextId":"c""#),
        "{request}"
    );
    assert!(
        request.contains(r#""metadata":{"skill":"chat","n":1}"#),
        "{request}"
    );
}

#[test]
fn a_long_run_of_chunks_folds_unless_verbose() {
    let lab = Lab::new();
    let mock = lab.mock(&["--chunks", "500"]);
    let rows = |flags: &[&str]| {
        lab.run(&[&["trace", &mock.url], flags].concat())
            .exits(0)
            .stdout
            .matches("  artifact ")
            .count()
    };
    assert!(rows(&[]) < 50);
    assert_eq!(rows(&["-v"]), 500);
}

#[test]
fn raw_shows_the_request_and_the_bytes() {
    let agent = Canned::agent(|exchange| exchange.answer("Hi"));
    Lab::new()
        .run(&["trace", &agent.url, "--raw"])
        .exits(0)
        .says("> POST ")
        .says("< HTTP/1.1 200")
        .says(chunk("Hi").trim());
}

#[test]
fn a_stream_that_stays_open_is_closed_by_us() {
    let agent = Canned::agent(|exchange| {
        exchange.answer("Hi");
        exchange.hold();
    });
    assert_eq!(
        rules(
            &Lab::new()
                .run(&["trace", &agent.url, "-o", "json"])
                .exits(0)
                .first_run()
        ),
        ["stream-not-closed"]
    );
}

#[test]
fn one_message_on_a_stream_that_stays_open_ends_the_turn() {
    let agent = Canned::agent(|exchange| {
        let message = json!({"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Hi"}]});
        exchange
            .stream()
            .write(event(json!({"message": message})))
            .hold();
    });
    // The timeout is past the test's own deadline, so the commands must end by themselves.
    let lab = Lab::new();
    let send = lab.start(&["send", &agent.url, "Hello", "--stream", "--timeout", "300s"]);
    let trace = lab.start(&["trace", &agent.url, "--timeout", "300s", "-o", "json"]);
    assert_eq!(send.finish().exits(0).stdout, "Hi\n");
    let run = trace.finish().exits(0).first_run();
    assert_eq!(run["answer"], "Hi");
    assert_eq!(rules(&run), ["stream-not-closed"]);
}

#[test]
fn a_compressed_stream_is_read() {
    let agent = Canned::agent(|exchange| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all((task() + &chunk("Hi") + &completed()).as_bytes())
            .unwrap();
        exchange
            .begin(
                200,
                "content-type: text/event-stream\r\ncontent-encoding: gzip",
            )
            .write(gzip.finish().unwrap());
    });
    assert_eq!(
        Lab::new()
            .run(&["trace", &agent.url, "-o", "json"])
            .exits(0)
            .first_run()["answer"],
        "Hi"
    );
}

#[test]
fn control_characters_are_shown_and_never_obeyed() {
    const HOSTILE: &str = "\x1b]0;owned\x07\u{9b}2J\u{202e}\r";
    let mut card = crate::support::card_at("/");
    card["name"] = json!(HOSTILE);
    card["skills"] = json!([{"examples": [HOSTILE]}]);
    let agent = Canned::with_card(card, |exchange| {
        let artifact = json!({"artifactId": HOSTILE, "name": HOSTILE, "parts": [{"text": HOSTILE}, {"data": HOSTILE}, {"url": "u", "filename": HOSTILE}]});
        let event =
            json!({"task": {"id": HOSTILE, "status": {"state": HOSTILE}, "artifacts": [artifact]}});
        exchange.stream().write(format!(
            "data: {event}\n\ndata: {}\n\ndata: {}\n\n",
            json!({"error": HOSTILE}),
            HOSTILE.trim_end()
        ));
    });
    let lab = Lab::new();
    let trace = ["trace", &agent.url, "--save", "run.jsonl"];
    for args in [
        &trace[..],
        &[&trace[..], &["--raw", "-v"]].concat(),
        &["check", "run.jsonl", "-v"],
        &["check", "run.jsonl", "-o", "json"],
    ] {
        // With colour forced on, nothing strips escape sequences on the way out.
        let mut command = lab.command(args);
        command.env("CLICOLOR_FORCE", "1");
        let mut done = crate::support::Running::new(command)
            .finish()
            .exits(1)
            .says("]0;owned");
        for control in ["\x1b]", "\x07", "\u{9b}", "\u{202e}", "\r"] {
            done = done.never_says(control);
        }
    }
}

#[test]
fn a_closed_pipe_ends_the_trace_quietly() {
    let lab = Lab::new();
    let mock = lab.mock(&["--chunks", "100000", "--delay", "10ms"]);
    let mut trace = lab.start(&["trace", &mock.url, "-v"]);
    trace.wait_for("chunk-1 ");
    trace.close_stdout();
    assert_eq!(trace.finish().exits(0).stderr, "");
}

#[test]
fn the_demo_shows_two_agents_and_a_fault_deep_in_a_system() {
    Lab::new()
        .run(&["demo"])
        .exits(0)
        .says("passed: no findings")
        .says("error[duplicate-answer]")
        .says("error[marker-leak]")
        .says("model stopped at its token limit, and sub completed with the cut text")
        .says("◄ began here")
        .says("failed: 1 error in 7 calls");
}

#[test]
fn the_timeline_shows_text_beside_a_tool_call_and_a_slow_time_says_so() {
    let call = json!({"data": {"name": "timetable", "args": {}}});
    let message =
        json!({"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "One moment"}, call]});
    let status = json!({"state": "TASK_STATE_WORKING", "message": message});
    let working =
        event(json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": status}}));
    let body = task() + &working + &chunk("At six.") + &completed();
    let agent = Canned::agent(move |exchange| _ = exchange.stream().write(&body));
    Lab::new()
        .run(&[
            "trace",
            &agent.url,
            "Hi",
            "--max-total",
            "0.001ms",
            "--max-gap",
            "1h",
        ])
        .says("\"One moment\" tool call: timetable")
        .says("slow: over ")
        .says("ok: within ");
}
