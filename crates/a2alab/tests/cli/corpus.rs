//! The labelled cases, recordings and samples of `testdata/`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Lab, rules, testdata};

/// Returns the name, the label and the checked run of every labelled file of a folder.
fn judged(folder: &str) -> Vec<(String, Value, Value)> {
    let paths = std::fs::read_dir(testdata(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
    let bodies: Vec<_> = paths
        .filter(|path| !path.ends_with(".expect.json"))
        .collect();
    let mut all = Vec::new();
    for batch in bodies.chunks(50) {
        let args: Vec<_> = ["check", "-o", "json"]
            .into_iter()
            .chain(batch.iter().map(String::as_str))
            .collect();
        for run in Lab::new().run(&args).json()["runs"].as_array().unwrap() {
            let (stem, _) = run["source"].as_str().unwrap().rsplit_once('.').unwrap();
            let label =
                serde_json::from_slice(&std::fs::read(format!("{stem}.expect.json")).unwrap())
                    .unwrap();
            all.push((
                stem.rsplit(['/', '\\']).next().unwrap().to_owned(),
                label,
                run.clone(),
            ));
        }
    }
    assert!(all.len() == bodies.len() && all.len() > 50);
    all
}

fn fired<'a>(run: &'a Value, levels: &[&str]) -> BTreeSet<&'a str> {
    let findings = run["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| levels.iter().any(|level| finding["severity"] == *level));
    findings
        .map(|finding| finding["rule"].as_str().unwrap())
        .collect()
}

fn listed(list: &Value) -> BTreeSet<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect()
}

#[test]
fn every_case_gets_its_findings_and_no_others() {
    for (name, label, run) in [judged("cases"), judged("front-ends")].concat() {
        if let Some(error) = label["quotes"].as_str() {
            let mut findings = run["findings"].as_array().unwrap().iter();
            let quotes_it = |finding: &Value| finding["message"].as_str().unwrap().contains(error);
            assert!(findings.any(quotes_it), "{name} does not quote {error}");
        }
        let fired = fired(&run, &["error", "warning"]);
        let must = listed(&label["must"]);
        assert!(fired.is_superset(&must), "{name} gave only {fired:?}");
        assert!(
            fired.is_subset(&(&must | &listed(&label["may"]))),
            "{name} gave {fired:?}"
        );
        if let Some(answer) = label.get("answer") {
            assert_eq!(&run["answer"], answer, "{name}");
        }
    }
}

#[test]
fn every_recording_gets_its_state_answer_and_findings() {
    for (name, label, run) in judged("recordings") {
        if label["protocol"] == "other" || label["http_status"] != 200 {
            continue;
        }
        assert_eq!(run["state"], label["state"], "{name}");
        assert!(
            fired(&run, &["error", "warning"]).is_superset(&listed(&label["must"])),
            "{name}"
        );
        if label["state"] == "completed" || label["state"] == "canceled" {
            let text = |value: &Value| value.as_str().unwrap_or_default().trim().to_owned();
            let answer = text(&run["answer"]);
            let meant = text(label.get("wire_answer").unwrap_or(&label["answer"]));
            assert!(
                answer == meant
                    || answer.trim_start_matches(&text(&label["narration"])).trim() == meant,
                "{name}: {answer}"
            );
        }
        if listed(&label["faults"]).is_empty() {
            let is_fair = |rule: &&str| *rule == "task-failed";
            assert!(fired(&run, &["error"]).iter().all(is_fair), "{name}");
        }
    }
}

fn sample(name: &str, code: i32) -> Value {
    Lab::new()
        .run(&["check", &testdata(&format!("samples/{name}")), "-o", "json"])
        .exits(code)
        .first_run()
}

#[test]
fn the_old_caipe_capture_leaks_and_the_others_are_clean() {
    let old = sample("caipe-old.capture.json", 1);
    let new = sample("caipe-new.capture.json", 0);
    assert_eq!(
        rules(&old),
        [
            "marker-leak",
            "metadata-leak",
            "narration-leak",
            "final-answer-flag-missing"
        ]
    );
    assert_eq!(old["answer"], new["answer"]);
    assert_eq!(
        [
            &new["metrics"]["first_content_ms"],
            &new["metrics"]["first_answer_ms"]
        ],
        [2746.0, 6905.0]
    );
    for run in [
        new,
        sample("caipe-send.capture.json", 0),
        sample("caipe-clean.sse", 0),
    ] {
        assert_eq!(rules(&run), [""; 0]);
    }
}

#[test]
fn both_agentup_streams_give_the_answer() {
    let guide = sample("agentup-guide.sse", 1);
    let server = sample("agentup-server.sse", 0);
    assert_eq!(rules(&guide), ["schema", "unknown-state"]);
    assert_eq!(
        [&guide["answer"], &server["answer"]],
        ["Spring tide, neap tide and king tide."; 2]
    );
}
