//! `compare` and the MCP tools, on captures with tapped calls.

use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::mcp::Session;
use crate::support::{Lab, Running, of_each_run, reserved_port};
use crate::taps::{AGENT, starting};

const WHOLE: &str = "{text: At noon.}";
const TWO_CALLS: &str =
    "{when: {tool_result: true}, text: At noon.}, {tool_calls: [{name: timetable}]}";
const CUT: &str =
    "{text: 'It leaves at noon from pier four, and the trip takes an hour.', fault: max-tokens}";

/// Saves the trace of an agent whose model gives `reply`.
fn record(lab: &Lab, capture: &str, reply: &str) {
    lab.write("model.yaml", format!("replies: [{reply}]"));
    let model = lab.server("mock-llm", &["model.yaml"]);
    let (_socket, port) = reserved_port();
    let mut command = starting(lab, &["trace", &port, "When?", "--save", capture], AGENT);
    command.env("OPENAI_BASE_URL", format!("{}/v1", model.url));
    Running::new(command).finish();
}

/// Saves each call of a capture as a file of its own, as the proxy does, the last call first.
fn split(lab: &Lab, capture: &str, folder: &str) {
    let text = lab.read(capture);
    let (header, records) = text.split_once('\n').unwrap();
    let mut calls = vec![String::new()];
    for line in records.lines() {
        *calls.last_mut().unwrap() += &format!("{line}\n");
        if serde_json::from_str::<Value>(line).unwrap()["kind"] == "end" {
            calls.push(String::new());
        }
    }
    std::fs::create_dir(lab.path(folder)).unwrap();
    for (number, call) in calls.iter().rev().skip(1).enumerate() {
        lab.write(
            &format!("{folder}/{number}.jsonl"),
            format!("{header}\n{call}"),
        );
    }
}

#[test]
fn every_format_names_the_service_that_does_more() {
    let lab = Lab::new();
    record(&lab, "a.jsonl", WHOLE);
    record(&lab, "b.jsonl", TWO_CALLS);
    split(&lab, "b.jsonl", "after");
    let outputs = ["r.json", "r.md", "r.html", "r.xml"];
    let mut args = vec!["compare", "a.jsonl", "after"];
    args.extend(outputs.iter().flat_map(|name| ["-o", *name]));
    lab.run(&args)
        .exits(0)
        .says("Own time")
        .says("gets more calls (1 → 2)");
    for name in &outputs[1..] {
        assert!(lab.read(name).contains("gets more calls"), "{name}");
    }

    let report: Value = serde_json::from_str(&lab.read("r.json")).unwrap();
    assert_conforms("comparison", &report);
    assert_eq!(report["comparisons"].as_array().unwrap().len(), 1);
    let model = &report["comparisons"][0]["services"][1];
    assert_eq!(model["service"], "model");
    assert_eq!(model["calls"], json!({"a": 1, "b": 2, "change": "more"}));
    assert_eq!(model["tokens"]["change"], "unknown");

    let sides = json!({"a": "a.jsonl", "b": "after"});
    let result = Session::open(&lab, &[]).call("compare_agents", sides);
    assert_eq!(&result["comparisons"][0]["services"][1], model);

    let live = lab.mock(&[]);
    lab.run(&["compare", "after", &live.url])
        .says_on_stderr("only side A has tapped calls")
        .never_says("Own time");
}

#[test]
fn check_capture_keeps_parents_right_and_draws_a_failed_trace() {
    let lab = Lab::new();
    record(&lab, "whole.jsonl", WHOLE);
    record(&lab, "cut.jsonl", CUT);
    split(&lab, "cut.jsonl", "all");
    lab.write("all/00-whole.jsonl", lab.read("whole.jsonl"));

    let result = Session::open(&lab, &[]).call("check_capture", json!({"path": "all"}));
    let runs = result["runs"].as_array().unwrap();
    let parents: Vec<_> = runs.iter().map(|run| run["parent"].as_u64()).collect();
    assert_eq!(parents.iter().flatten().count(), 2, "{result:#}");
    let answers = of_each_run(&result, "answer");
    for (index, parent) in parents.iter().enumerate() {
        if let Some(parent) = parent.map(|parent| parent as usize) {
            assert!(parent < index && runs[parent]["service"] != "model");
            assert_eq!(answers[parent] == "At noon.", answers[index] == "At noon.");
        }
    }
    assert_eq!(runs[0]["passed"], false, "{result:#}");
    assert_eq!(result["failed_traces"].as_array().unwrap().len(), 1);
    let trace = &result["failed_traces"][0];
    assert_eq!(trace["run"], 0);
    assert!(
        trace["tree"].as_str().unwrap().contains("└ model"),
        "{trace}"
    );
}
