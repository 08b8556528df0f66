//! Probes that check nothing do not pass, in the command, the MCP tool or a suite.

use serde_json::json;

use crate::mcp::Session;
use crate::support::{Canned, Lab, Running, card_at, task};

#[test]
fn a_run_in_which_every_probe_is_skipped_fails_in_every_format() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    let probe = |flags: &[&str]| lab.run(&[&["probe", &mock.url], flags].concat());
    let files = ["r.txt", "r.md", "r.html", "r.xml", "r.sarif"];
    let mut flags = vec!["--only", "auth-required"];
    flags.extend(files.iter().flat_map(|file| ["-o", file]));
    probe(&flags).exits(1).says("nothing was checked");
    for file in files {
        assert!(lab.read(file).contains("nothing was checked"), "{file}");
    }
    assert!(lab.read("r.xml").contains("<failure"));

    probe(&["--only", "auth-required,unknown-task"]).exits(0);
    probe(&["--only", "auth-required", "--dry-run"]).exits(0);
}

#[test]
fn the_mcp_tool_and_a_suite_need_a_probe_that_ran() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    let mut session = Session::open(&lab, &[]);
    for (only, passes) in [
        (json!(["auth-required"]), false),
        (json!(["auth-required", "unknown-task"]), true),
    ] {
        let result = session.call("probe_agent", json!({"agent_url": mock.url, "only": only}));
        assert_eq!(result["passed"], passes, "{result}");

        let case = json!({"name": "a", "steps": [{"probe": only}]});
        lab.write(
            "a2alab.yaml",
            json!({"agent": mock.url, "cases": [case]}).to_string(),
        );
        let suite = Running::new(crate::suite::command(&lab, &[]));
        suite.finish().exits(if passes { 0 } else { 1 });
    }
}

#[test]
fn a_broken_reply_to_the_prompt_fails_the_first_probe_that_needs_it() {
    let agent = Canned::new(|exchange| {
        if exchange.head.contains("/.well-known/") {
            exchange.json(200, &card_at("/"));
        } else if exchange.head.contains("message:stream") {
            exchange.stream().write(task());
        } else {
            exchange.json(404, &json!({}));
        }
    });
    for only in ["stored-task,concurrent", "streaming-declared,stored-task"] {
        let done = Lab::new().run(&["probe", &agent.url, "--only", only, "-o", "json"]);
        let report = done.exits(1).json();
        let outcomes = [0, 1].map(|index| report["probes"][index]["outcome"].clone());
        assert_eq!(outcomes, ["fail", "skip"], "{only}");
    }
}
