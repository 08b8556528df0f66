//! What a run of suites shows, writes and keeps.

use serde_json::json;

use super::{command, scripted_suite, test};
use crate::support::{Lab, Running};

const CASES: &str = "  - {name: good, send: hi}\n  - {name: <b>bad</b>, send: report, expect: {answer: {equals: Snow}}}";

#[test]
fn a_failure_shows_its_line_both_values_and_a_capture_that_opens() {
    let lab = scripted_suite(CASES);
    let done = test(&lab, &["-o", "report.json"])
        .exits(1)
        .says("a2alab.yaml:4");
    let done = done
        .says("expected: \"Snow\"")
        .says("actual: \"Rain at noon.\"");
    let report: serde_json::Value = serde_json::from_str(&lab.read("report.json")).unwrap();
    let capture = report["cases"][1]["capture"].as_str().unwrap();
    done.says(capture);
    lab.run(&["check", capture]).exits(0).says("Rain at noon.");
    assert!(report["cases"][0]["capture"].is_null());
}

#[test]
fn every_format_and_the_step_summary_have_the_failure() {
    let lab = scripted_suite(CASES);
    lab.write("summary", "An earlier step.\n");
    let mut command = command(
        &lab,
        &[
            "-o", "r.md", "-o", "r.html", "-o", "r.xml", "-o", "r.sarif", "-o", "r.txt",
        ],
    );
    command.env("GITHUB_STEP_SUMMARY", "summary");
    Running::new(command).finish().exits(1);
    for file in ["r.md", "r.html", "r.xml", "r.sarif", "r.txt", "summary"] {
        assert!(lab.read(file).contains("Rain at noon."), "{file}");
    }
    assert!(lab.read("summary").starts_with("An earlier step.\n"));
    assert!(lab.read("r.xml").contains(r#"failures="1""#));
    assert!(!lab.read("r.html").contains("<b>bad") && !lab.read("r.xml").contains("<b>bad"));
    let sarif: serde_json::Value = serde_json::from_str(&lab.read("r.sarif")).unwrap();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"],
        4
    );
}

#[test]
fn a_run_that_passes_keeps_files_only_on_request() {
    let lab = scripted_suite("  - {name: good, send: hi}");
    assert!(test(&lab, &["-o", "json"]).exits(0).json()["kept"].is_null());
    assert_eq!(std::fs::read_dir(lab.path("")).unwrap().count(), 1);
    let report = test(&lab, &["--keep", "-o", "json"]).exits(0).json();
    assert!(
        lab.path(report["kept"].as_str().unwrap())
            .join("1/homes/desk")
            .is_dir()
    );
    assert!(
        lab.path(report["cases"][0]["capture"].as_str().unwrap())
            .is_file()
    );
}

#[test]
fn the_reply_in_a_report_holds_no_secret_of_the_suite() {
    let key = "q7Zp2Lm9Xc4Vb8Nw";
    let lab = Lab::new();
    let replies = json!([{"steps": [{"chunks": ["Use q7Zp2", "Lm9Xc4Vb8Nw.", "<|im_end|>"]}]}]);
    let suite = json!({
        "services": {
            "other": {"command": ["${a2alab}", "mock", "--port", "${other.port}"], "env": {"API_KEY": key}},
            "agent": {"mock": {"replies": replies}},
        },
        "agent": "${agent.url}",
        "cases": [{"name": "leaks", "send": format!("Is it {key}?")}],
    });
    lab.write("a2alab.yaml", suite.to_string());
    lab.run(&["test", "-o", "r.html", "-o", "r.md"]).exits(1);
    for report in ["r.html", "r.md"].map(|name| lab.read(name)) {
        assert!(
            report.contains("Is it ****") && !report.contains("Lm9Xc4"),
            "{report}"
        );
    }
}
