//! `mock CAPTURE`.

use serde_json::{Value, json};

use crate::support::{ANSWER, Lab, rules, testdata};

/// Returns a run's answer, state and findings.
fn verdict(run: &Value) -> Value {
    // Findings are in the order of their levels, which a request can raise.
    let mut rules = rules(run);
    rules.sort_unstable();
    json!([run["answer"], run["state"], rules])
}

fn lines_of_kind(capture: &str, kind: &str) -> Vec<Value> {
    let lines = capture
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line["kind"] == kind).collect()
}

#[test]
fn every_recording_is_traced_as_it_is_checked() {
    let lab = Lab::new();
    let mut count = 0;
    for entry in ["recordings", "samples"]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(testdata(folder)).unwrap())
    {
        let path = entry.unwrap().path().to_str().unwrap().to_owned();
        if path.ends_with(".expect.json") || path.ends_with(".card.json") {
            continue;
        }
        let checked = lab.run(&["check", &path, "-o", "json"]).first_run();
        let traced = lab
            .run(&[
                "trace",
                &lab.mock(&[&path, "--speed", "0"]).url,
                "-o",
                "json",
            ])
            .first_run();
        assert_eq!(verdict(&traced), verdict(&checked), "{path}");
        count += 1;
    }
    assert!(count > 100);
}

#[test]
fn a_capture_keeps_its_fault_on_every_binding() {
    let lab = Lab::new();
    let mock = lab.mock(&["--fault", "duplicate-answer"]);
    for binding in ["jsonrpc", "rest", "grpc"] {
        let file = format!("{binding}.jsonl");
        let live = lab.run(&[
            "trace",
            &mock.url,
            "--transport",
            binding,
            "--save",
            &file,
            "-o",
            "json",
        ]);
        let again = lab
            .run(&["trace", &lab.mock(&[&file]).url, "-o", "json"])
            .exits(1)
            .first_run();
        assert_eq!(
            (verdict(&again), &again["binding"]),
            (verdict(&live.first_run()), &json!(binding))
        );
    }
}

#[test]
fn only_the_ids_change_and_no_chunk_comes_early() {
    let lab = Lab::new();
    let mock = lab.mock(&["--chunks", "3", "--delay", "40ms"]);
    lab.run(&[
        "trace",
        &mock.url,
        "--context-id",
        "before",
        "--save",
        "old.jsonl",
    ])
    .exits(0);
    let replay = lab.mock(&["old.jsonl", "--speed", "0.5"]);
    lab.run(&[
        "trace",
        &replay.url,
        "--context-id",
        "afterwards",
        "--save",
        "new.jsonl",
    ])
    .exits(0);

    let read = |file: &str| {
        let capture = lab.read(file);
        let mut body = String::new();
        let request = lines_of_kind(&capture, "request")[0]["body"]
            .as_str()
            .unwrap()
            .to_owned();
        let chunks = lines_of_kind(&capture, "chunk");
        for chunk in &chunks {
            body += chunk["text"].as_str().unwrap();
        }
        let rpc_id = serde_json::from_str::<Value>(&request).unwrap()["id"].to_string();
        (
            body.replace(&format!("\"id\":{rpc_id}"), ""),
            chunks.last().unwrap()["us"].as_u64().unwrap(),
        )
    };
    let (old, old_end) = read("old.jsonl");
    let (new, new_end) = read("new.jsonl");
    assert_eq!(new, old.replace("before", "afterwards"));
    assert!(new_end >= 2 * old_end);
}

#[test]
fn a_folder_answers_by_prompt() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("bugs")).unwrap();
    lab.run(&[
        "trace",
        &lab.mock(&[]).url,
        "good",
        "--save",
        "bugs/a.jsonl",
    ])
    .exits(0);
    lab.run(&[
        "trace",
        &lab.mock(&["--fault", "task-failed"]).url,
        "bad",
        "--save",
        "bugs/b.jsonl",
    ])
    .exits(1);
    let replay = lab.mock(&["bugs", "--speed", "0"]);
    lab.run(&["trace", &replay.url, "bad"])
        .exits(1)
        .says("task-failed");
    lab.run(&["trace", &replay.url, "good"])
        .exits(0)
        .says(ANSWER);
    lab.run(&["trace", &replay.url, "other"])
        .exits(1)
        .says("no recording has this prompt");
}

#[test]
fn a_request_gets_the_recording_in_its_own_version_and_form() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("saved")).unwrap();
    let forms: [&[&str]; 3] = [
        &["--a2a-version", "1.0"],
        &["--a2a-version", "0.3"],
        &["--a2a-version", "1.0", "--no-stream"],
    ];
    let trace = |url: &str, form: &[&str], more: &[&str]| {
        let run = lab.run(&[&["trace", url, "Hi", "-o", "json"], form, more].concat());
        let run = run.exits(0).first_run();
        json!([run["protocol"], run["events"]])
    };
    let mock = lab.mock(&[]);
    let recorded = [0, 1, 2].map(|index| {
        let file = format!("saved/{index}.jsonl");
        trace(&mock.url, forms[index], &["--save", &file])
    });
    let replay = lab.mock(&["saved", "--speed", "0"]);
    for index in [2, 2, 1, 1, 0, 0] {
        assert_eq!(trace(&replay.url, forms[index], &[]), recorded[index]);
    }
}

#[test]
fn what_cannot_be_replayed_is_named() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("none")).unwrap();
    lab.run(&["mock", "none"])
        .exits(2)
        .says_on_stderr("holds no reply");
    lab.write("page.html", "<html>")
        .run(&["mock", "page.html"])
        .exits(2)
        .says_on_stderr("HTML");
    lab.run(&[
        "mock",
        &testdata("frozen/capture-v1.jsonl"),
        "--delay",
        "1s",
    ])
    .exits(2)
    .says_on_stderr("as it was recorded");
}

#[test]
fn a_lone_error_is_not_taken_for_a_result() {
    let lab = Lab::new();
    lab.write(
        "error.json",
        r#"{"error":{"code":404,"status":"NOT_FOUND","message":"No such task"}}"#,
    );
    let mock = lab.mock(&["error.json"]);
    let run = lab
        .run(&["trace", &mock.url, "-o", "json"])
        .exits(1)
        .first_run();
    assert_eq!(crate::support::rules(&run), ["rpc-error"]);
}
