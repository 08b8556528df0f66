//! What `load` counts, against agents with planted faults.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::support::{Canned, Counter, Done, Exchange, Lab, chunk, completed, task};

/// Moves `event` to the task and context with this number.
pub fn of_task(number: impl ToString, event: &str) -> String {
    let number = number.to_string();
    event
        .replace(r#":"t""#, &format!(r#":"t{number}""#))
        .replace(r#":"c""#, &format!(r#":"c{number}""#))
}

/// Starts an agent that numbers its requests in the order of arrival.
pub fn numbering(answer: impl Fn(usize, &mut Exchange) + Send + Sync + 'static) -> Canned {
    let next = AtomicUsize::new(0);
    Canned::agent(move |exchange| answer(next.fetch_add(1, Ordering::Relaxed), exchange))
}

pub fn answer(number: usize, exchange: &mut Exchange, text: &str) {
    exchange
        .stream()
        .write(of_task(number, &(task() + &chunk(text) + &completed())));
}

fn said(exchange: &Exchange) -> String {
    exchange.body["message"]["parts"][0]["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

pub fn load(lab: &Lab, url: &str, flags: &str) -> Done {
    lab.run(
        &[
            &["load", url, "-o", "json"][..],
            &flags.split(' ').collect::<Vec<_>>(),
        ]
        .concat(),
    )
}

/// Returns how many streams started, completed, failed and were aborted.
pub fn streams(result: &Value) -> [u64; 4] {
    ["started", "completed", "failed", "aborted"]
        .map(|name| result["streams"][name].as_u64().unwrap())
}

fn count_of(rule: &str, result: &Value) -> u64 {
    let findings = result["findings"].as_array().unwrap();
    findings
        .iter()
        .find(|finding| finding["rule"] == rule)
        .map_or(0, |finding| finding["count"].as_u64().unwrap())
}

#[test]
fn every_version_and_binding_is_loaded() {
    let lab = Lab::new();
    let mock = lab.mock(&["--chunks", "5"]);
    let events = lab.run(&["trace", &mock.url, "-o", "json"]).first_run()["events"]
        .as_u64()
        .unwrap();
    for route in [
        "--http1",
        "--http2",
        "--transport rest",
        "--transport grpc",
        "--a2a-version 0.2",
        "--a2a-version 0.3",
        "--a2a-version 0.3 --transport rest",
    ] {
        let result = load(
            &lab,
            &mock.url,
            &format!("-m {{{{nonce}}}} -c 4 -n 12 {route}"),
        )
        .exits(0)
        .json();
        assert_eq!(
            (streams(&result), &result["events"]),
            ([12, 12, 0, 0], &json!(12 * events)),
            "{route}"
        );
        let samples = ["first_event_ms", "first_content_ms", "gap_ms", "total_ms"]
            .map(|metric| result[metric]["count"].as_u64().unwrap());
        assert_eq!(samples, [12, 12, 12 * (events - 1), 12], "{route}");
        assert!(
            result["connect_ms"]["count"].as_u64() > Some(0)
                && result["streams"]["peak"].as_u64() <= Some(4)
        );
        assert_conforms("load", &result);
    }
    assert_eq!(
        load(&lab, &mock.url, "-n 12 --no-stream").exits(0).json()["events"],
        12
    );
}

#[test]
fn planted_cross_talk_is_counted_exactly_and_check_agrees_on_the_sample() {
    let last = Mutex::new(None);
    let agent = numbering(move |number, exchange| {
        let own = said(exchange);
        let other = last
            .lock()
            .replace(own.clone())
            .unwrap_or_else(|| "nonce-00000000-0t1".into());
        let (start, end) = if number % 20 == 19 {
            other.split_at(9)
        } else {
            own.split_at(9)
        };
        let rest = chunk(&format!("{end} is your word."))
            .replace(r#""taskId""#, r#""append":true,"taskId""#);
        exchange.stream().write(of_task(
            number,
            &(task() + &chunk(start) + &rest + &completed()),
        ));
    });
    let lab = Lab::new();
    let result = load(
        &lab,
        &agent.url,
        "-m {{nonce}} -c 8 -n 200 --save sample.jsonl --sample 20",
    )
    .exits(1)
    .json();
    assert_eq!(
        (streams(&result), count_of("cross-talk", &result)),
        ([200, 190, 10, 0], 10)
    );
    assert_eq!(result["errors"], json!({"cross-talk": 10}));
    assert!(
        result["findings"][0]["excerpt"]
            .as_str()
            .unwrap()
            .contains("nonce-")
    );

    let checked = lab
        .run(&["check", "sample.jsonl", "-o", "json"])
        .exits(1)
        .json();
    let runs = checked["runs"].as_array().unwrap();
    let crossed = runs
        .iter()
        .filter(|run| crate::support::rules(run).contains(&"cross-talk"));
    assert_eq!((runs.len(), crossed.count()), (20, 10));
}

#[test]
fn a_task_id_that_two_open_streams_have_is_cross_talk() {
    // Both stay open until the client closes them, 2 s after their end.
    let open = Counter::default();
    let agent = numbering(move |_, exchange| {
        exchange.stream().write(task() + &chunk("Hello there."));
        open.increment();
        open.wait_for(2, "both streams");
        exchange.write(completed()).hold();
    });
    let result = load(&Lab::new(), &agent.url, "-c 2 -n 2").exits(1).json();
    assert_eq!(
        (streams(&result), count_of("cross-talk", &result)),
        ([2, 1, 1, 0], 1)
    );
    assert_eq!(count_of("stream-not-closed", &result), 2);
}

#[test]
fn a_stall_in_one_stream_in_a_hundred_is_counted_exactly() {
    // A healthy stream is one write, so it has no gap at all. A stalled one stays silent until the
    // client has read the later streams, and so has a gap on a machine of any speed.
    let begun = Counter::default();
    let agent = numbering(move |number, exchange| {
        begun.wait_for(number, "the earlier streams");
        if number % 100 != 7 {
            answer(number, exchange, "Hello there.");
            begun.increment();
            return;
        }
        exchange.stream().write(of_task(number, &task()));
        begun.increment();
        begun.wait_for(500, "the later streams");
        exchange.write(of_task(number, &(chunk("Hello there.") + &completed())));
    });
    let result = load(
        &Lab::new(),
        &agent.url,
        "-c 10 -n 500 --threads 1 --max-gap 0.01ms --max stall=1%,stall=4",
    )
    .exits(1)
    .json();
    assert_eq!(
        (streams(&result), count_of("stall", &result)),
        ([500, 500, 0, 0], 5)
    );
    assert_eq!(
        [0, 1].map(|index| result["thresholds"][index]["passed"].clone()),
        [true, false]
    );
}

#[test]
fn cut_streams_and_refusals_are_counted_exactly_by_cause() {
    let agent = numbering(|number, exchange| {
        let whole = of_task(number, &(task() + &chunk("Hello there.") + &completed()));
        let chunked = "content-type: text/event-stream\r\ntransfer-encoding: chunked";
        let opening = of_task(number, &task());
        match number % 25 {
            3 => _ = exchange.stream().write(&whole[..whole.len() - 30]),
            4 => {
                _ = exchange
                    .begin(200, chunked)
                    .write(format!("{:x}\r\n{opening}\r\n", opening.len()))
            }
            5 => exchange.json(503, &json!({})),
            6 => {}
            _ => {
                _ = exchange
                    .begin(200, chunked)
                    .write(format!("{:x}\r\n{whole}\r\n0\r\n\r\n", whole.len()))
            }
        }
    });
    let lab = Lab::new();
    let result = load(&lab, &agent.url, "-c 10 -n 200 --max failed=16%")
        .exits(0)
        .json();
    assert_eq!(streams(&result), [200, 168, 32, 0]);
    assert_eq!(
        result["errors"],
        json!({"truncated-stream": 8, "http-503": 8, "cut": 16})
    );
    let each_second = result["seconds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|second| second["streams"]["failed"].as_u64().unwrap());
    assert_eq!(each_second.sum::<u64>(), 32);
    load(&lab, &agent.url, "-c 10 -n 200 --max failed=31").exits(1);
}

#[test]
fn turns_stay_in_their_conversation_and_may_recall_its_nonce() {
    let words = Mutex::new(HashMap::new());
    let agent =
        numbering(
            move |number, exchange| match exchange.body["message"]["contextId"].as_str() {
                Some(context) => {
                    let word: String = words.lock().remove(context).unwrap();
                    let events = of_task(
                        &context[1..],
                        &(task() + &chunk(&format!("It was {word}.")) + &completed()),
                    );
                    exchange.stream().write(events);
                }
                None => {
                    words.lock().insert(format!("c{number}"), said(exchange));
                    answer(number, exchange, "I will remember.");
                }
            },
        );
    let result = load(
        &Lab::new(),
        &agent.url,
        "-m {{nonce}} -m Which? --turns 2 -c 5 -n 40",
    )
    .exits(0)
    .json();
    assert_eq!(streams(&result), [40, 40, 0, 0]);
    assert_eq!(
        agent
            .requests()
            .iter()
            .filter(|request| request.contains("Which?") && request.contains("contextId"))
            .count(),
        20
    );
}

#[test]
fn a_rate_starts_streams_however_many_are_open() {
    let open = Counter::default();
    let agent = numbering(move |number, exchange| {
        open.increment();
        open.wait_for(20, "every stream");
        answer(number, exchange, "Hello there.");
    });
    let result = load(&Lab::new(), &agent.url, "--stage 1s:0..20/s,1h:20/s -n 20")
        .exits(0)
        .json();
    assert_eq!(
        (streams(&result), &result["streams"]["peak"]),
        ([20, 20, 0, 0], &json!(20))
    );
}

#[test]
fn slow_readers_and_disconnects_are_not_held_against_the_agent() {
    let lab = Lab::new();
    let mock = lab.mock(&["--chunks", "8", "--delay", "100ms"]);
    let flags =
        "-c 20 -n 20 --slow-readers 20% --read-delay 1s --disconnects 10% --disconnect-after 1";
    let result = load(&lab, &mock.url, flags).exits(0).json();
    assert_eq!(
        (streams(&result), &result["total_ms"]["count"]),
        ([20, 18, 0, 2], &json!(14))
    );
}

#[test]
fn both_dialects_can_be_loaded() {
    let lab = Lab::new();
    for dialect in ["nova", "shaker"] {
        let mock = lab.mock(&["--dialect", dialect]);
        let result = lab
            .run(&["load", &mock.url, "-c", "4", "-n", "12", "-o", "json"])
            .exits(0)
            .json();
        assert_eq!(result["streams"]["completed"], 12, "{dialect}");
    }
}
