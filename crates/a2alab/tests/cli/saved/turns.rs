//! Several turns in one file, and faulty streams that resemble them.

use serde_json::{Value, json};

use super::{each, enveloped, notes, reply, runs_of, sse, status};
use crate::support::{rules, testdata};

fn message(rpc_id: u32, text: &str) -> Value {
    let parts = json!([{"kind": "text", "text": text}]);
    enveloped(
        rpc_id,
        json!({"kind": "message", "messageId": text, "role": "agent", "parts": parts}),
    )
}

fn answers(runs: &[Value]) -> Vec<&str> {
    runs.iter()
        .map(|run| run["answer"].as_str().unwrap())
        .collect()
}

#[test]
fn each_turn_becomes_a_run() {
    let one = reply(1, "t", "One.");
    let two = reply(2, "u", "Two.");
    let head = |kind| format!("HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\n\r\n");
    let stream_head = head("text/event-stream");
    let json_head = head("application/json");
    let interleaved: Vec<_> = one
        .iter()
        .zip(&two)
        .flat_map(|(a, b)| [a.clone(), b.clone()])
        .collect();
    let files = [
        sse(&one) + &sse(&two),
        sse(&one) + &sse(&reply(1, "u", "Two.")),
        sse(&one) + &sse(&[message(2, "Two.")]),
        each(&[&one[..], &two].concat(), |event| {
            event["result"].to_string()
        }),
        each(&interleaved, |event| format!("INFO {event}")),
        format!("{stream_head}{}{stream_head}{}", sse(&one), sse(&two)),
        format!(
            "{json_head}{}{json_head}{}",
            message(1, "One."),
            message(1, "Two.")
        ),
        format!(
            "$ curl a\n{}$ curl a\n{}$ ",
            message(1, "One."),
            message(1, "Two.")
        ),
        format!(
            "First:\n```\n{}```\nSecond:\n```\n{}```\n",
            sse(&one),
            sse(&two)
        ),
    ];
    for text in files {
        let runs = runs_of("a.txt", &text);
        assert_eq!(answers(&runs), ["One.", "Two."], "{text}");
        assert!(runs.iter().all(|run| rules(run).is_empty()), "{runs:?}");
        assert!(notes(&runs[1]).contains("turn 2 of 2"));
    }
}

#[test]
fn a_question_and_the_reply_to_its_answer_are_two_runs() {
    for sdk in ["python-sdk-0.3", "python-sdk-1.4", "js-sdk-1.3"] {
        let read = |name| std::fs::read(testdata(&format!("recordings/{sdk}-{name}.sse"))).unwrap();
        let runs = runs_of("a.txt", [read("ask"), read("ask-followup")].concat());
        let states: Vec<_> = runs.iter().map(|run| &run["state"]).collect();
        assert_eq!(states, ["input-required", "completed"], "{sdk}");
    }
}

#[test]
fn one_faulty_stream_stays_one_run() {
    let healthy = reply(1, "t", "One.");
    let other = reply(1, "u", "Two.");
    let with = |extra: &[Value]| [&healthy[..], extra].concat();
    let streams = [
        (with(&healthy[1..2]), "event-after-terminal"),
        (
            with(&[enveloped(1, status("t", "completed"))]),
            "event-after-terminal",
        ),
        (with(&[message(1, "Bye.")]), "stray-message"),
        (with(&other[1..2]), "task-id-changed"),
        (
            [&healthy[..1], &other[..], &healthy[1..]].concat(),
            "task-id-changed",
        ),
        (
            vec![message(1, "Hello"), message(1, " there")],
            "stray-message",
        ),
        (
            [&[message(1, "On it.")], &healthy[..]].concat(),
            "stray-message",
        ),
    ];
    for (events, rule) in streams {
        for text in [sse(&events), each(&events, Value::to_string)] {
            let runs = runs_of("a.txt", &text);
            assert!(
                runs.len() == 1 && rules(&runs[0]).contains(&rule),
                "{text}{runs:?}"
            );
        }
    }
}
