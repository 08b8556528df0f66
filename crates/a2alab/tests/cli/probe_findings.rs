//! The rules on the probes' exchanges, live and in the capture that `--save` keeps.

use serde_json::json;

use crate::generated::assert_conforms;
use crate::support::{Lab, Running, millis, rules, with_enough_time};

const SOME_PROBES: &str = "streaming-declared,send-matches-stream,unknown-task";

#[test]
fn a_finding_is_shown_once_in_every_format_and_fails_the_run() {
    let lab = Lab::new();
    let mock = lab.mock(&["--fault", "marker-leak"]);
    let probe =
        |flags: &[&str]| lab.run(&[&["probe", &mock.url, "--only", SOME_PROBES], flags].concat());
    let files = ["r.txt", "r.json", "r.md", "r.html", "r.xml", "r.sarif"];
    let mut flags = vec!["--save", "run.jsonl"];
    flags.extend(files.iter().flat_map(|file| ["-o", file]));
    let done = probe(&flags)
        .exits(1)
        .says("3 passed; the rules found 1 error");
    assert_eq!(done.stdout.matches("error[marker-leak]").count(), 1);
    for file in files {
        assert!(lab.read(file).contains("marker-leak"), "{file}");
    }
    let report = serde_json::from_str(&lab.read("r.json")).unwrap();
    assert_conforms("probe", &report);
    assert_eq!(report["findings"][0]["probe"], "streaming-declared");
    lab.run(&["check", "run.jsonl"])
        .exits(1)
        .says("marker-leak");

    probe(&["--allow", "marker-leak"])
        .exits(0)
        .never_says("marker-leak");
    probe(&["--allow", "marker-leek"])
        .exits(2)
        .says_on_stderr("did you mean \"marker-leak\"");

    let suite =
        json!({"agent": mock.url, "cases": [{"name": "a", "steps": [{"probe": "stored-task"}]}]});
    lab.write("a2alab.yaml", suite.to_string());
    Running::new(crate::suite::command(&lab, &[]))
        .finish()
        .exits(1)
        .says("marker-leak");
}

#[test]
fn a_warning_fails_only_if_it_is_denied() {
    let lab = Lab::new();
    let mock = lab.mock(&["--delay", "5ms"]);
    let hurried = [
        "probe",
        &mock.url,
        "--only",
        "stored-task",
        "--max-total",
        "1ms",
    ];
    for (flags, code) in [
        (&[][..], 0),
        (&["--deny", "warnings"], 1),
        (&["--deny", "slow-total"], 1),
    ] {
        lab.run(&[&hurried, flags].concat())
            .exits(code)
            .says("[slow-total]");
    }
}

#[test]
fn nothing_that_a_probe_does_on_purpose_is_held_against_the_agent() {
    let lab = Lab::new();
    let token = ["--token", "the-right-token"];
    for (version, binding) in [("1.0", "jsonrpc"), ("1.0", "grpc"), ("0.3", "rest")] {
        let report = with_enough_time("the probes to meet a running task", |time| {
            let mock = lab.mock(&[&token[..], &["--delay", &millis(time / 8)]].concat());
            let probe = [
                "probe",
                &mock.url,
                "--push",
                "--save",
                "run.jsonl",
                "-o",
                "json",
            ];
            let protocol = ["--a2a-version", version, "--transport", binding];
            let done = lab.run(&[&probe[..], &token, &protocol].concat()).exits(0);
            (!done.stdout.contains("too quickly")).then(|| done.json())
        });
        assert_eq!(rules(&report), [""; 0]);
        assert!(!lab.read("run.jsonl").contains("the-right-token"));
        let checked = lab
            .run(&["check", "run.jsonl", "-o", "json"])
            .exits(0)
            .json();
        let runs = checked["runs"].as_array().unwrap();
        assert!(runs.len() as u64 > report["messages_sent"].as_u64().unwrap());
        assert_eq!(runs.iter().flat_map(rules).collect::<Vec<_>>(), [""; 0]);
    }
}

#[test]
fn the_capture_may_not_replace_an_input() {
    let lab = Lab::new();
    lab.write("mine.yaml", "name: mine");
    lab.run(&[
        "probe",
        &lab.mock(&[]).url,
        "--conventions",
        "mine.yaml",
        "--save",
        "mine.yaml",
    ])
    .exits(2);
    assert_eq!(lab.read("mine.yaml"), "name: mine");
}
