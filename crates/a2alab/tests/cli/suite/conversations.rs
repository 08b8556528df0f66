use serde_json::json;

use super::*;
use crate::conversations::task;
use crate::support::{Canned, event};

/// Starts an agent that asks a question, and whose task then has `history`.
fn agent_that_keeps(history: &'static [&'static str]) -> Canned {
    Canned::agent(move |exchange| {
        let task = if exchange.body.to_string().contains("Today") {
            task("COMPLETED", history)
        } else {
            task("INPUT_REQUIRED", &["Book it"])
        };
        exchange.stream().write(event(json!({"task": task})));
    })
}

#[test]
fn the_steps_of_a_case_are_judged_together() {
    let lab = Lab::new();
    let run = |agent: &Canned, deny: &[&str], findings: &[&str]| {
        let second = json!({"send": "Today", "expect": {"findings": findings}});
        let case = json!({"name": "a", "steps": [{"send": "Book it"}, second]});
        let suite = json!({"agent": agent.url, "deny": deny, "cases": [case]});
        lab.write("a2alab.yaml", format!("{suite:#}"));
        test(&lab, &[])
    };
    let forgetful = agent_that_keeps(&["Today"]);
    let rule = ["history-lost"];
    run(&forgetful, &[], &[])
        .exits(0)
        .says("warning[history-lost]");
    run(&forgetful, &rule, &[])
        .exits(1)
        .says("the agent has lost 1 message")
        .says("call #1");
    run(&forgetful, &rule, &rule).exits(0);
    run(&agent_that_keeps(&["Book it", "Today"]), &rule, &[]).exits(0);
}

#[test]
fn a_task_that_a_restart_loses_is_named() {
    let steps = "[{send: Hi}, {restart: desk}, {get_task: true}]";
    let lab = Lab::new();
    lab.write("desk.yaml", "replies: [{steps: [{ask: Which day?}]}]");
    let suite =
        format!("services: {{desk: {{mock: desk.yaml}}}}\ncases: [{{name: a, steps: {steps}}}]");
    lab.write("a2alab.yaml", suite);
    test(&lab, &[]).exits(1).says("warning[history-lost]");
}
