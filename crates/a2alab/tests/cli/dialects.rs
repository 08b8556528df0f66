use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{ANSWER, Canned, Lab, rules, testdata};

fn checked(body: &str) -> Value {
    Lab::new()
        .start(&["check", "-", "-o", "json"])
        .feed(body.as_bytes())
        .finish()
        .first_run()
}

fn frames(data: &[&str]) -> String {
    data.iter()
        .map(|data| format!("data: {data}\n\n"))
        .collect()
}

#[test]
fn saved_streams_are_recognised_and_pass() {
    let samples = [
        (
            "nova-chat",
            "nova",
            "Water boils at 100 °C at sea level.\nHigher up, it takes < 100 °C.",
        ),
        (
            "nova-tool-approval",
            "nova",
            "12 miles is 19.3 km, and the note is saved.",
        ),
        (
            "shaker-stream",
            "shaker",
            "Task received: Count the open tickets",
        ),
    ];
    for (name, protocol, answer) in samples {
        let run = Lab::new()
            .run(&[
                "check",
                &testdata(&format!("samples/{name}.sse")),
                "-o",
                "json",
            ])
            .first_run();
        assert_eq!(
            [&run["protocol"], &run["answer"], &run["state"]],
            [protocol, answer, "completed"]
        );
        assert_eq!(rules(&run), [""; 0]);
    }
    let card = testdata("samples/shaker.card.json");
    Lab::new()
        .run(&["card", &card, "--has", "streaming"])
        .exits(0);
    Lab::new()
        .run(&["card", &card])
        .says("This is Agent Shaker");
}

#[test]
fn novas_traps_are_read_right() {
    let note = r#"{"content":"Compressed","role":"information"}"#;
    let cases: [(&[&str], &str, &[&str]); 6] = [
        (
            &[note, r#"{"message":"<hr>All done.<hr>"}"#],
            "All done.",
            &[],
        ),
        (
            &[r#"{"message":"Use "}"#, r#"{"message":"<hr>"}"#],
            "Use <hr>",
            &[],
        ),
        (
            &[r#"{"message":"[FINAL"}"#, r#"{"message":" ANSWER] Hi"}"#],
            "[FINAL ANSWER] Hi",
            &["marker-leak"],
        ),
        (
            &[r#"{"message":"Hi"}"#, r#"{"error":"no model"}"#],
            "Hi",
            &["rpc-error"],
        ),
        (&[r#""Error: the tool broke""#], "", &["rpc-error"]),
        (
            &[r#"{"finish_reason":"stop","message":""}"#],
            "",
            &["empty-answer"],
        ),
    ];
    for (data, answer, fired) in cases {
        let run = checked(&frames(data));
        assert_eq!(
            (&run["protocol"], &run["answer"], &*rules(&run)),
            (&json!("nova"), &json!(answer), fired)
        );
    }
    // A stray frame does not turn an A2A stream into Nova's, and so hide its faults.
    let run = checked(&(frames(&[r#"{"message":"Hi"}"#]) + &crate::support::task()));
    assert_eq!(run["protocol"], "1.0");
    assert!(rules(&run).contains(&"no-terminal-state"));
}

#[test]
fn shakers_event_name_and_status_are_both_read() {
    let ended = |name| {
        let task = r#"{"id":"1","status":"failed","result":{"content":"Broke"},"created_at":"2026-01-01T00:00:00Z"}"#;
        checked(&format!("event: {name}\ndata: {task}\n\n"))
    };
    let failed = ended("completed");
    let canceled = ended("cancelled");
    assert_eq!(
        (&failed["state"], &failed["answer"], rules(&failed)),
        (&json!("failed"), &json!(""), vec!["task-failed"])
    );
    assert_eq!(
        (&canceled["state"], rules(&canceled)),
        (&json!("canceled"), vec![])
    );
}

#[test]
fn a_live_trace_and_its_capture_agree_and_content_rules_apply() {
    let lab = Lab::new();
    for flags in [
        &["--dialect", "nova"][..],
        &["--dialect", "shaker"],
        &["--dialect", "shaker", "--no-stream"],
    ] {
        for fault in [
            "",
            "marker-leak",
            "duplicate-answer",
            "empty-answer",
            "echoed-prompt",
        ] {
            let planted: &[&str] = if fault.is_empty() {
                &[]
            } else {
                &["--fault", fault]
            };
            let mock = lab.mock(&[flags, planted, &["--delay", "2ms"]].concat());
            let mut run = lab
                .run(&["trace", &mock.url, "--save", "run.jsonl", "-o", "json"])
                .first_run();
            assert_eq!(
                (rules(&run).join(""), &run["protocol"]),
                (fault.to_owned(), &json!(flags[1])),
                "{flags:?}"
            );
            run["source"] = json!("run.jsonl");
            assert_eq!(
                lab.run(&["check", "run.jsonl", "-o", "json"]).first_run(),
                run
            );
        }
    }
    lab.run(&["mock", "--dialect", "nova", "--fault", "schema"])
        .exits(2)
        .says_on_stderr("only on A2A");
}

#[test]
fn a_shaker_that_cannot_stream_runs_the_task_once() {
    let lab = Lab::new();
    let mock = lab.mock(&["--dialect", "shaker", "--no-stream", "--delay", "5ms"]);
    lab.run(&["send", &mock.url, "hi", "--stream"])
        .exits(0)
        .says(ANSWER)
        .says_on_stderr("polled");
    lab.run(&["task", "list", &mock.url]).says("\n1 task\n");
}

#[test]
fn a_shaker_stream_that_misses_the_end_or_is_refused_is_polled() {
    for refuses in [false, true] {
        let created =
            json!({"task_id": "1", "status": "pending", "created_at": "2026-01-01T00:00:00Z"});
        let agent = Canned::new(move |exchange| {
            match exchange.head.split([' ', '?']).nth(1).unwrap() {
            "/a2a/v1/message:stream" if refuses => _ = exchange.begin(500, "x: y").write("Streaming not supported\n"),
            "/a2a/v1/message:stream" => exchange.stream().write(format!("event: task_created\ndata: {created}\n\n")).hold(),
            "/a2a/v1/message" => exchange.json(202, &created),
            "/a2a/v1/tasks/1" => exchange.json(200, &json!({"id": "1", "status": "completed", "result": {"content": "Done"}})),
            _ => exchange.json(200, &json!({"name": "Old", "capabilities": [{"type": "streaming"}], "endpoints": [{"path": "/a2a/v1/message"}]})),
        }
        });
        let run = Lab::new()
            .run(&["trace", &agent.url, "-o", "json"])
            .exits(0)
            .first_run();
        assert_eq!((&run["answer"], rules(&run)), (&json!("Done"), vec![]));
    }
}

#[test]
fn novas_whole_flow_with_decisions_from_a_second_process() {
    let lab = Lab::new();
    let mock = lab.mock(&["--dialect", "nova", "--tool-call", "convert,save"]);
    let mut send = lab.start(&["send", &mock.url, "Convert and save", "--stream"]);
    let mut decided = Vec::new();
    for (tool, verb) in [("convert", "approve"), ("save", "deny")] {
        send.wait_for_note(&format!("{tool} waits"));
        let command = send.wait_for_note(&format!("a2alab approval {verb}"));
        decided = command
            .split_whitespace()
            .skip(1)
            .map(str::to_owned)
            .collect();
        lab.run(&decided.iter().map(String::as_str).collect::<Vec<_>>())
            .exits(0);
    }
    assert_eq!(
        send.finish().exits(0).stdout,
        format!("convert ran. save was denied. {ANSWER}\n")
    );
    lab.run(&decided.iter().map(String::as_str).collect::<Vec<_>>())
        .exits(1)
        .says_on_stderr("was not found");

    lab.run(&["history", "list", &mock.url])
        .exits(0)
        .says("Convert and save")
        .says("assistant");
    lab.run(&["history", "size", &mock.url])
        .exits(0)
        .says("2 messages");
    lab.run(&["history", "reset", &mock.url]).exits(0);
    assert_eq!(
        lab.run(&["history", "export", &mock.url]).json()["messages"],
        json!([])
    );
}

#[test]
fn a_decision_may_come_from_a_policy_a_prompt_or_a_reset() {
    let lab = Lab::new();
    let mock = lab.mock(&["--dialect", "nova", "--tool-call", "a,b"]);
    let policy = ["--approvals", "deny", "--approve-tool", "b"];
    lab.run(&[&["send", &mock.url, "hi"][..], &policy].concat())
        .exits(0)
        .says("a was denied. b ran.")
        .never_says("<hr>");
    let run = lab
        .run(&["trace", &mock.url, "--approvals", "approve", "-o", "json"])
        .exits(0)
        .first_run();
    assert_eq!((&run["tools"], rules(&run)), (&json!(["a", "b"]), vec![]));
    lab.start(&["chat", &mock.url])
        .feed(b"hi\nwhat?\ny\n")
        .finish()
        .exits(0)
        .says("a ran. b was denied.");

    let mut trace = lab.start(&["trace", &mock.url, "-o", "json"]);
    trace.wait_for_note("waiting…");
    lab.run(&["approval", "reset", &mock.url])
        .exits(0)
        .says("abandoned 1 waiting tool call");
    let run = trace.finish().exits(0).first_run();
    assert_eq!((&run["answer"], rules(&run)), (&json!(ANSWER), vec![]));
}

#[test]
fn the_time_that_a_person_takes_to_decide_is_not_the_agents() {
    let lab = Lab::new();
    let mock = lab.mock(&["--dialect", "nova", "--tool-call", "a"]);
    lab.run(&[
        "trace",
        &mock.url,
        "--approvals",
        "approve",
        "--save",
        "run.jsonl",
    ])
    .exits(0);
    let mut now = Duration::from_millis(1);
    lab.set_times("run.jsonl", |record| {
        let time = now;
        if record["text"]
            .as_str()
            .is_some_and(|text| text.contains("tool_call"))
        {
            now += Duration::from_secs(3600);
        }
        time
    });
    let check = || lab.run(&["check", "run.jsonl", "-o", "json"]).first_run();
    let run = check();
    assert!(
        run["metrics"]["total_ms"].as_f64() > Some(3_600_000.0),
        "{run}"
    );
    assert_eq!(rules(&run), [""; 0]);

    // The same silence is the agent's if the frame before it asks for no decision.
    let capture = lab.read("run.jsonl");
    lab.write(
        "run.jsonl",
        capture
            .replace("operation_id", "other_id")
            .replace("tool_call", "other"),
    );
    let run = check();
    assert!(
        rules(&run).contains(&"stall") && rules(&run).contains(&"slow-total"),
        "{run}"
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_nova_ready_for_the_next_message() {
    let lab = Lab::new();
    let mock = lab.mock(&["--dialect", "nova", "--tool-call", "a"]);
    let mut send = lab.start(&["send", &mock.url, "hi"]);
    send.wait_for_note("approval deny");
    send.signal("INT");
    send.finish().exits(130);
    lab.run(&["approval", "reset", &mock.url])
        .says("abandoned 0");
    lab.run(&["send", &mock.url, "hi", "--approvals", "deny"])
        .exits(0)
        .says(ANSWER);
}
