use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{
    Canned, Done, Lab, chunk, completed, millis, refusing_address, task, testdata, with_enough_time,
};

fn first(done: &Done) -> Value {
    done.json()["comparisons"][0].clone()
}

fn caipe(name: &str) -> String {
    testdata(&format!("samples/caipe-{name}.capture.json"))
}

#[test]
fn the_new_caipe_fixes_the_leaks_and_the_old_one_is_worse() {
    let lab = Lab::new();
    let old = caipe("old");
    let new = caipe("new");
    let leaks = json!([
        "marker-leak",
        "metadata-leak",
        "narration-leak",
        "final-answer-flag-missing"
    ]);
    let forward = first(&lab.run(&["compare", &old, &new, "-o", "json"]).exits(0));
    assert_eq!(
        [
            &forward["fixed"],
            &forward["introduced"],
            &forward["same_answer"]
        ],
        [&leaks, &json!([]), &json!(true)]
    );
    let both =
        |metric: &str| ["a", "b"].map(|side| forward[side]["metrics"][metric].as_f64().unwrap());
    assert_eq!(
        [both("total_ms"), both("first_content_ms")],
        [[5103.0, 7702.0], [912.0, 2746.0]]
    );
    let counts = |updates, characters, narration, answer| json!({"artifacts": 4, "artifact_updates": updates, "characters": characters, "narration_events": narration, "final_answer_events": answer});
    assert_eq!(
        [&forward["counts_a"], &forward["counts_b"]],
        [&counts(12, 511, 0, 0), &counts(10, 425, 2, 5)]
    );
    assert_eq!(
        first(&lab.run(&["compare", &new, &old, "-o", "json"]).exits(1))["introduced"],
        leaks
    );
}

#[test]
fn the_report_leads_with_the_verdict_and_has_every_section() {
    let done = Lab::new().run(&[
        "compare",
        &caipe("old"),
        &caipe("new"),
        "--label-a",
        "0.2.41",
        "--label-b",
        "0.3.0",
        "-v",
    ]);
    let parts = [
        "A: 0.2.41, B: 0.3.0",
        "B is not worse",
        "Slower: first content",
        "Fixed error marker-leak",
        "Summary",
        "Artifacts by name",
        "Safety checks",
        "error in streaming_result",
        "Answer, the same",
        "+ artifact: streaming_result (answer)",
        "Artifact updates of B",
    ];
    let places = parts.map(|part| {
        done.stdout
            .find(part)
            .unwrap_or_else(|| panic!("no {part:?} in {}", done.stdout))
    });
    assert!(places.is_sorted(), "{}", done.stdout);
}

#[test]
fn a_limit_that_the_user_gives_makes_slower_worse() {
    let compare = |flags: &[&str]| {
        Lab::new().run(&[&["compare", &caipe("old"), &caipe("new")], flags].concat())
    };
    compare(&["--max-slower", "first-content=20%"])
        .exits(1)
        .says("Slower by more than the 20% allowed: first content");
    compare(&["--max-slower", "total=3s"]).exits(0);
    compare(&["--max-first-content", "2s"])
        .exits(1)
        .says("Introduced error slow-first-content");
    compare(&["--max-slower", "total=20"])
        .exits(2)
        .says_on_stderr("give a unit");
}

#[test]
fn other_wording_is_shown_and_is_not_worse_but_a_doubled_answer_is() {
    let lab = Lab::new();
    let text = "The ferry leaves the north pier at six.";
    for (name, text) in [
        ("a.sse", text.to_owned()),
        ("b.sse", text.replace("six", "seven")),
        ("twice.sse", text.repeat(2)),
    ] {
        lab.write(name, task() + &chunk(&text) + &completed());
    }
    lab.run(&["compare", "a.sse", "b.sse"])
        .exits(0)
        .says("at[- six-]{+ seven+}.")
        .says("unknown");
    lab.run(&["compare", "a.sse", "b.sse", "--max-slower", "total=1%"])
        .exits(2)
        .says_on_stderr("cannot be checked");
    lab.run(&["compare", "a.sse", "twice.sse"])
        .exits(1)
        .says("Introduced error duplicate-answer");
}

#[test]
fn live_sides_may_differ_in_version_binding_and_token() {
    let lab = Lab::new();
    let a = lab.mock(&[
        "--a2a-version",
        "0.3",
        "--transport",
        "rest",
        "--token",
        "for-a",
    ]);
    let b = lab.mock(&["--fault", "marker-leak", "--token", "for-b"]);
    lab.write("messages.txt", "\u{feff}two\r\n\r\nthree\r\n");
    let flags = [
        "-m",
        "one",
        "--messages-file",
        "messages.txt",
        "--token-a",
        "for-a",
        "--token-b",
        "for-b",
        "--save",
        "kept",
        "-o",
        "json",
    ];
    let live = lab
        .run(&[&["compare", &a.url, &b.url][..], &flags].concat())
        .exits(1)
        .json();
    let saved = lab
        .run(&["compare", "kept/a.jsonl", "kept/b.jsonl", "-o", "json"])
        .exits(1)
        .json();
    for (index, message) in ["one", "two", "three"].into_iter().enumerate() {
        let live = &live["comparisons"][index];
        let saved = &saved["comparisons"][index];
        assert_eq!(
            [
                &live["b"]["message"],
                &live["a"]["protocol"],
                &live["b"]["protocol"],
                &live["introduced"][0]
            ],
            [message, "0.3", "1.0", "marker-leak"]
        );
        assert_eq!(
            (&live["timings"], &live["introduced"]),
            (&saved["timings"], &saved["introduced"])
        );
    }
}

#[test]
fn other_questions_and_an_unfinished_baseline_are_pointed_out() {
    let lab = Lab::new();
    let stuck = Canned::agent(|exchange| exchange.stream().write(task()).hold());
    lab.run(&["compare", &caipe("new"), &caipe("send")])
        .says("B was asked something else: Who is on call today?");
    let done = with_enough_time("the card", |timeout| {
        let done = lab.run(&[
            "compare",
            &stuck.url,
            &caipe("new"),
            "--timeout",
            &millis(timeout),
        ]);
        let was_called = stuck
            .requests()
            .iter()
            .any(|request| request.starts_with("POST"));
        was_called.then_some(done)
    });
    done.exits(5)
        .says("incomplete")
        .never_says("not worse than");
}

#[test]
fn a_live_side_is_sent_the_messages_of_the_saved_one() {
    let lab = Lab::new();
    let agent = Canned::agent(|exchange| exchange.answer("Hi"));
    lab.run(&[
        "trace",
        &agent.url,
        "the saved message",
        "--save",
        "base.jsonl",
    ])
    .exits(0);
    assert_eq!(
        first(
            &lab.run(&["compare", "base.jsonl", &agent.url, "-o", "json"])
                .exits(0)
        )["b"]["message"],
        "the saved message"
    );
}

#[test]
fn repeats_take_turns_and_an_added_delay_is_found() {
    let order = Arc::new(Mutex::new(String::new()));
    let agent = |letter| {
        let order = order.clone();
        Canned::agent(move |exchange| {
            order.lock().push(letter);

            exchange.answer("Hi");
        })
    };
    let a = agent('a');
    let b = agent('b');
    let lab = Lab::new();
    lab.run(&["compare", &a.url, &b.url, "--repeat", "5", "--save", "."])
        .exits(0);
    lab.set_times("a.jsonl", |_| Duration::from_millis(100));
    lab.set_times("b.jsonl", |_| Duration::from_millis(600));
    let done = lab
        .run(&[
            "compare",
            "a.jsonl",
            "b.jsonl",
            "--max-slower",
            "total=20%",
            "-o",
            "json",
        ])
        .exits(1);
    let total = &first(&done)["timings"][4];
    assert_eq!(
        [&total["metric"], &total["change"], &total["b"]["runs"]],
        [&json!("total"), &json!("slower"), &json!(5)]
    );
    assert_eq!(*order.lock(), "ababababab");
}

#[test]
fn a_side_that_is_down_is_named_and_the_other_is_kept() {
    let lab = Lab::new();
    let agent = Canned::agent(|exchange| exchange.answer("Hi"));
    let (_socket, down) = refusing_address();
    lab.run(&["compare", &agent.url, &down, "--label-b", "next"])
        .exits(3)
        .says_on_stderr("error: side B (next): connection refused");
    assert_eq!(agent.requests().len(), 1, "only the card is asked for");
    let report = lab
        .run(&["compare", &agent.url, &down, "-o", "json", "-o", "r.xml"])
        .exits(3)
        .json();
    assert!(report["errors"][0]["side"] == "B" && lab.read("r.xml").contains("errors=\"1\""));
    lab.run(&["compare", &down, &agent.url, "--save", "kept"])
        .exits(3)
        .says_on_stderr("side A");
    assert_eq!(
        lab.run(&["check", "kept/b.jsonl", "-o", "json"])
            .exits(0)
            .first_run()["answer"],
        "Hi"
    );
}

#[test]
fn an_unreadable_or_locked_side_is_named() {
    let lab = Lab::new();
    lab.run(&["compare", &caipe("old"), "gone.jsonl"])
        .exits(2)
        .says_on_stderr("side B (gone): cannot read gone.jsonl");
    lab.run(&["compare", &lab.mock(&["--token", "t"]).url, &caipe("old")])
        .exits(4)
        .says_on_stderr("side A")
        .says_on_stderr("a bearer token");
}

#[test]
fn saving_never_overwrites_a_side() {
    let lab = Lab::new();
    lab.write("b.jsonl", "precious")
        .run(&["compare", "b.jsonl", &refusing_address().1, "--save", "."])
        .exits(2)
        .says_on_stderr("would overwrite");
    assert_eq!(lab.read("b.jsonl"), "precious");
}
