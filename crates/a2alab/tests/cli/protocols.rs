//! OpenAI Chat Completions, and the protocols that are not read. `readers` has the other models.

use serde_json::{Value, json};

use crate::support::{Lab, rules};

fn chunk(delta: Value, finish_reason: Option<&str>) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    format!(
        "data: {}\n\n",
        json!({"object": "chat.completion.chunk", "choices": [choice]})
    )
}

fn text(content: &str) -> String {
    chunk(json!({"content": content}), None)
}

fn end(reason: &str) -> String {
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 12, "completion_tokens": 3}});
    format!(
        "{}data: {usage}\n\ndata: [DONE]\n\n",
        chunk(json!({}), Some(reason))
    )
}

fn checked(body: &str, exit: i32) -> Value {
    let lab = Lab::new();
    lab.write("reply.txt", body);
    lab.run(&["check", "reply.txt", "-o", "json"])
        .exits(exit)
        .first_run()
}

#[test]
fn a_chat_stream_gives_its_text_stop_reason_and_usage() {
    let thought = chunk(json!({"reasoning_content": "Hm."}), None);
    let run = checked(
        &[thought, text("1"), text("1."), text("5"), end("length")].concat(),
        0,
    );
    assert_eq!(run["protocol"], "openai-chat");
    assert_eq!(run["answer"], "11.5");
    assert_eq!(run["stop_reason"], "length");
    assert_eq!(
        run["usage"],
        json!({"input_tokens": 12, "output_tokens": 3})
    );
    assert_eq!(rules(&run), ["answer-cut-short"]);
}

#[test]
fn the_timeline_says_what_each_chunk_without_text_carries() {
    let call = |function| {
        chunk(
            json!({"tool_calls": [{"index": 0, "function": function}]}),
            None,
        )
    };
    let body =
        call(json!({"name": "clock"})) + &call(json!({"arguments": "{}"})) + &end("tool_calls");
    let lab = Lab::new();
    lab.write("reply.txt", body);
    let done = lab.run(&["check", "reply.txt", "-v"]).exits(0);
    let rows: Vec<_> = done
        .stdout
        .lines()
        .filter_map(|line| Some(line.split_once(" chunk ")?.1.trim()))
        .collect();
    assert_eq!(
        rows,
        [
            "tool call: clock",
            "tool arguments",
            "finish tool-calls",
            "usage",
            "no content"
        ]
    );
}

#[test]
fn a_whole_chat_reply_is_read_too() {
    let choice =
        json!({"message": {"role": "assistant", "content": "Oslo."}, "finish_reason": "stop"});
    let run = checked(
        &format!(
            "{:#}",
            json!({"object": "chat.completion", "choices": [choice]})
        ),
        0,
    );
    assert_eq!(run["answer"], "Oslo.");
    assert_eq!(run["stop_reason"], "stop");
}

#[test]
fn parallel_tool_calls_are_joined_from_their_pieces_and_need_no_text() {
    let piece = |call: Value| chunk(json!({"tool_calls": [call]}), None);
    let pieces = [
        piece(
            json!({"index": 0, "id": "a", "function": {"name": "weather", "arguments": "{\"city\":"}}),
        ),
        piece(json!({"index": 1, "id": "b", "function": {"name": "clock", "arguments": "{}"}})),
        piece(json!({"index": 0, "function": {"arguments": "\"Oslo\"}"}})),
        end("stop"),
    ];
    let run = checked(&pieces.concat(), 0);
    let calls = run["tool_calls"].as_array().unwrap().iter();
    let calls: Vec<_> = calls
        .map(|call| json!([call["id"], call["name"], call["arguments"]]))
        .collect();
    assert_eq!(
        calls,
        [
            json!(["a", "weather", {"city": "Oslo"}]),
            json!(["b", "clock", {}])
        ]
    );
    assert_eq!(rules(&run), [""; 0]);
}

#[test]
fn a_broken_chat_stream_fails() {
    let error = "data: {\"id\":\"1\",\"error\":{\"message\":\"overloaded\"}}\n\n";
    let key = format!("sk-proj-{}", "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL".repeat(2));
    let (start, rest) = key.split_at(12);
    let arguments = |piece: &str| {
        chunk(
            json!({"tool_calls": [{"index": 0, "function": {"name": "log", "arguments": piece}}]}),
            None,
        )
    };
    let cases = [
        (text("The dose is"), "no-terminal-state"),
        (text("The dose is") + error, "rpc-error"),
        (end("stop"), "empty-answer"),
        (
            text("Yes.") + "data: {\"ping\":1}\n\n" + &end("stop"),
            "schema",
        ),
        (
            arguments(start) + &arguments(rest) + &end("tool_calls"),
            "secret-leak",
        ),
    ];
    for (body, rule) in cases {
        let run = checked(&body, 1);
        assert_eq!(rules(&run), [rule]);
        assert_eq!(run["protocol"], "openai-chat");
        assert!(!run.to_string().contains(rest));
    }
}

#[test]
fn the_rules_on_what_people_see_do_not_judge_a_model() {
    let run = checked(&(text("<think>Hm.</think> Oslo.") + &end("stop")), 0);
    assert_eq!(rules(&run), [""; 0]);
}

#[test]
fn a_capture_in_a_later_protocol_asks_for_an_upgrade() {
    let request =
        json!({"kind": "request", "method": "POST", "url": "http://a/", "headers": [], "body": ""});
    for (key, value) in [
        ("dialect", json!("telegraph")),
        ("protocol", json!({"version": "7.0", "binding": "rest"})),
    ] {
        let mut request = request.clone();
        request[key] = value;
        let header = json!({"kind": "capture", "version": 1, "written_by": "a2alab 9.0.0"});
        let lab = Lab::new();
        lab.write("later.jsonl", format!("{header}\n{request}\n"));
        let done = lab.run(&["check", "later.jsonl"]).exits(2);
        assert!(
            done.stderr.contains("upgrade a2alab") && !done.stderr.contains("damaged"),
            "{}",
            done.stderr
        );
    }
}
