//! A load passes only for what it checked.

use std::time::Duration;

use serde_json::{Value, json};

use crate::failed_tasks::status;
use crate::generated::assert_conforms;
use crate::load::{answer, load, numbering, of_task, streams};
use crate::support::{Canned, Lab, chunk, millis, task, with_enough_time};

fn healthy() -> Canned {
    numbering(|number, exchange| answer(number, exchange, "Hello there."))
}

fn measured(result: &Value) -> Vec<Value> {
    let thresholds = result["thresholds"].as_array().unwrap();
    thresholds
        .iter()
        .map(|threshold| threshold["actual"].clone())
        .collect()
}

#[test]
fn an_agent_that_never_answers_fails_and_gives_nothing_to_compare() {
    let lab = Lab::new();
    let dead = Canned::agent(|exchange| exchange.hold());
    let flags = "-c 2 --duration 200ms --grace 0 --max failed=0,stall=0 -o dead.json -o dead.xml";
    let result = load(&lab, &dead.url, flags).exits(1).json();
    assert_eq!(measured(&result), [Value::Null, Value::Null]);
    assert!(lab.read("dead.xml").contains("<failure"));
    lab.run(&["load", "merge", "dead.json"])
        .exits(1)
        .says("No stream completed");

    load(&lab, &healthy().url, "-n 2 -o good.json").exits(0);
    lab.run(&["compare", "good.json", "dead.json"])
        .exits(1)
        .says("none of B's streams completed");
    for b in ["good.json", "dead.json"] {
        lab.run(&["compare", "dead.json", b])
            .exits(2)
            .says_on_stderr("nothing to compare");
    }
}

#[test]
fn streams_that_hang_among_healthy_ones_fail_and_their_silence_is_a_gap() {
    let agent = numbering(|number, exchange| match number % 4 {
        1 => exchange.hold(),
        2 => exchange.stream().write(of_task(number, &task())).hold(),
        _ => answer(number, exchange, "Hello there."),
    });
    let result = with_enough_time("the silence to be a hang", |time| {
        let flags = format!("-c 4 -n 4 --duration {} --grace 1s", millis(time));
        let result = load(&Lab::new(), &agent.url, &flags).json();
        (streams(&result) == [4, 2, 2, 0]).then_some(result)
    });
    assert_eq!(
        (&result["passed"], &result["errors"]),
        (&json!(false), &json!({"hung": 2}))
    );
    assert!(result["gap_ms"]["max"].as_f64() >= Some(1000.0));
}

#[test]
fn a_stream_that_is_still_at_work_when_the_run_ends_does_not_fail() {
    let lab = Lab::new();
    let words: Vec<_> = (0..2000).map(|number| format!("w{number} ")).collect();
    let long = json!({"when": {"equals": "long"}, "steps": [{"chunks": words}]});
    let short = json!({"steps": [{"say": "Hello there."}]});
    let script = json!({"delay": "50ms", "replies": [long, short]});
    lab.write("agent.yaml", script.to_string());
    let mock = lab.mock(&["agent.yaml"]);
    with_enough_time("the short stream to complete", |time| {
        let flags = format!(
            "-m long -m short -c 2 -n 2 --duration {} --grace 1s",
            millis(time)
        );
        let done = load(&lab, &mock.url, &flags);
        (streams(&done.json()) == [2, 1, 0, 1]).then_some(done)
    })
    .exits(0);
}

#[test]
fn planned_disconnects_alone_are_enough_to_pass() {
    let agent =
        numbering(|number, exchange| exchange.stream().write(of_task(number, &task())).hold());
    let flags = "-n 3 --disconnects 100% --disconnect-after 1 --max failed=0";
    let result = load(&Lab::new(), &agent.url, flags).exits(0).json();
    assert_eq!(
        (streams(&result), &result["gap_ms"]["count"]),
        ([3, 0, 0, 3], &json!(0))
    );
}

#[test]
fn a_task_that_is_canceled_or_wants_credentials_has_failed() {
    let agent = numbering(|number, exchange| {
        let state = ["canceled", "completed", "input_required", "auth_required"][number % 4];
        let events = task() + &chunk("Hello there.") + &status(state, "");
        exchange.stream().write(of_task(number, &events));
    });
    let result = load(&Lab::new(), &agent.url, "-n 8").exits(1).json();
    assert_eq!(
        (streams(&result), &result["errors"]),
        ([8, 4, 4, 0], &json!({"canceled": 2, "auth-required": 2}))
    );
}

#[test]
fn the_silence_before_a_cut_is_a_gap() {
    // One event gives no gap between events, so the only sample is the silence after it.
    let agent = numbering(|number, exchange| _ = exchange.stream().write(of_task(number, &task())));
    let result = load(&Lab::new(), &agent.url, "-n 3").exits(1).json();
    assert_eq!(result["gap_ms"]["count"], 3);
}

#[test]
fn cross_talk_counts_as_checked_only_if_an_answer_repeats_its_nonce() {
    const WARNING: &str = "cross-talk in the text was not checked";
    let lab = Lab::new();
    let run = |agent: &Canned, flags: &[&str]| {
        lab.run(
            &[
                &["load", &agent.url, "-m", "Say {{nonce}}", "-n", "4"],
                flags,
            ]
            .concat(),
        )
    };
    run(&healthy(), &["-o", "r.json"]).exits(0).says(WARNING);
    lab.run(&["load", "merge", "r.json"]).says(WARNING);
    run(&healthy(), &["--max", "cross-talk=0"])
        .exits(1)
        .says("nothing to measure");

    let echoing = numbering(|number, exchange| {
        let said = exchange.body["message"]["parts"][0]["text"]
            .as_str()
            .unwrap();
        let word = said.replace("Say", "It is");
        answer(number, exchange, &word);
    });
    run(&echoing, &["--max", "cross-talk=0", "--turns", "2"])
        .exits(0)
        .says("4 of 4 streams repeat")
        .never_says(WARNING);
}

#[test]
fn a_threshold_on_a_rule_that_judged_no_stream_is_broken() {
    let lab = Lab::new();
    let agent = healthy();
    for flags in ["--allow stall", "--slow-readers 100% --read-delay 1ms"] {
        let done = load(&lab, &agent.url, &format!("-n 2 --max stall=0 {flags}"));
        assert_eq!(measured(&done.exits(1).json()), [Value::Null], "{flags}");
    }
    load(&lab, &agent.url, "-n 2 --max stall=0").exits(0);
}

#[test]
fn a_run_past_1000_seconds_has_wider_intervals_that_read_and_merge() {
    let lab = Lab::new();
    let start = jiff::Timestamp::now();
    for index in 0..2 {
        let flags = format!("-c 2 -n 4 --shard {index}/2 --start-at {start}");
        let mut shard = load(&lab, &healthy().url, &flags).exits(0).json();
        // This makes it the result of a run of 40 minutes.
        shard["duration_ms"] = json!(2_400_000);
        shard["interval_seconds"] = json!(4);
        lab.write(&format!("{index}.json"), format!("{shard:#}"));
    }
    let merged = lab.run(&[
        "load", "merge", "0.json", "1.json", "-o", "json", "-o", "r.html",
    ]);
    let whole = merged.exits(0).json();
    assert_conforms("load", &whole);
    let seconds = whole["seconds"].as_array().unwrap();
    let completed = seconds
        .iter()
        .map(|entry| entry["streams"]["completed"].as_u64().unwrap());
    assert_eq!(
        (&whole["interval_seconds"], completed.sum::<u64>()),
        (&json!(4), 4)
    );
    assert!(lab.read("r.html").contains("Each 4 seconds"));

    let zero = lab
        .read("0.json")
        .replace("\"interval_seconds\": 4", "\"interval_seconds\": 0");
    lab.write("0.json", zero)
        .run(&["load", "merge", "0.json"])
        .exits(2)
        .says_on_stderr("damaged");
}

#[test]
fn the_verdict_names_its_cause() {
    let lab = Lab::new();
    let (faulty, sound) = (lab.mock(&["--fault", "marker-leak"]), healthy());
    for (url, limit, cause) in [
        (
            &faulty.url,
            "total.max=1m",
            "the cause: marker-leak, in 2 streams",
        ),
        (&sound.url, "total.max=0ms", "the cause: total.max at most"),
    ] {
        lab.run(&["load", url, "Hello", "-n", "2", "--max", limit])
            .exits(1)
            .says(cause);
    }
}

#[test]
fn a_threshold_on_the_first_answer_does_not_count_a_progress_note() {
    let lab = Lab::new();
    let steps = "[{status: working, text: Looking it up.}, {wait: 300ms}, {say: At noon.}]";
    lab.write("agent.yaml", format!("replies: [{{steps: {steps}}}]"));
    let mock = lab.mock(&["agent.yaml"]);
    let result = load(&lab, &mock.url, "-n 2 --max first-answer.p50=250ms")
        .exits(1)
        .json();
    assert_eq!(result["first_answer_ms"]["count"], 2);
    assert!(result["thresholds"][0]["actual"].as_f64() >= Some(299.0));
    load(&lab, &mock.url, "-n 2 --max first-answer.p95=2m").exits(0);
}

#[test]
fn a_load_that_gave_up_on_its_agent_fails_whatever_its_thresholds() {
    let agent = numbering(|number, exchange| match number {
        0 | 1 => answer(number, exchange, "Hello there."),
        _ => std::thread::sleep(Duration::from_millis(500)),
    });
    let flags = "-c 1 -n 1000 --max failed=100%";
    let result = load(&Lab::new(), &agent.url, flags).json();
    assert_eq!([&result["gave_up"], &result["passed"]], [true, false]);
}

#[test]
fn a_stream_that_fails_after_the_last_stage_shows_the_agents_limit() {
    let agent = numbering(|_, _| std::thread::sleep(Duration::from_millis(2500)));
    let result = load(&Lab::new(), &agent.url, "--stage 1s:2,1s:3").json();
    assert_eq!(result["agent_limit"]["gave_way_at"], "3 at once");
}

#[test]
fn the_wait_for_a_late_shard_is_no_part_of_its_rates() {
    let start = jiff::Timestamp::now() - Duration::from_secs(2400);
    let flags = format!("-n 4 --start-at {start}");
    let result = load(&Lab::new(), &healthy().url, &flags).exits(0).json();
    assert!(result["duration_ms"].as_f64() < Some(2_400_000.0));
    assert!(result["own_limits"].to_string().contains("late-start"));
}
