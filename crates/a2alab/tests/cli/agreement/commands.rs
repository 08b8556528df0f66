//! Plays one scenario to every command that reads a stream, and holds each to the truth.

use serde_json::{Value, json};

use super::scenario::{CONVENTIONS, Scenario};
use crate::support::{Canned, Done, Lab, Running, rules};
use crate::ui::Dashboard;

const TEAM: [&str; 2] = ["--conventions", "team.yaml"];

pub fn assert_all_agree(scenario: &Scenario) {
    let body = scenario.body();
    let stays_open = scenario.stays_open;
    let agent = Canned::agent(move |exchange| {
        exchange.stream().write(&body);
        if stays_open {
            exchange.hold();
        }
    });
    let lab = Lab::new();
    lab.write("team.yaml", CONVENTIONS);

    // They run side by side, so that they wait for an open stream only once.
    let start = |args: &[&str]| lab.start(&[args, &TEAM, &["-o", "json"]].concat());
    let mut proxy = lab.server(
        "proxy",
        &[&[&agent.url, "--save", "proxied"][..], &TEAM].concat(),
    );
    let trace = start(&["trace", &agent.url, "Hi", "--save", "traced.jsonl"]);
    let proxy_client = start(&["trace", &proxy.url, "Hi"]);
    let send = lab.start(&["send", &agent.url, "Hi", "--stream", "-o", "json"]);
    let suite = start_suite(&lab, &agent.url, scenario);
    let chat = chat_in_dashboard(&lab, &agent.url);

    let assert_reads = |command: &str, result: &Value, answer: String| {
        let expected = json!([answer, scenario.state()]);
        assert_eq!(
            json!([result["answer"], result["state"]]),
            expected,
            "{command}"
        );
    };
    assert_reads("the dashboard", &chat, scenario.answer());
    assert_reads(
        "send",
        &send.finish().json(),
        scenario.answer_without_conventions(),
    );
    suite.finish().exits(0);

    let traced = trace.finish();
    assert_reads("trace", &traced.first_run(), scenario.answer());
    let checked = start(&["check", "traced.jsonl"]).finish();
    assert_reads("check", &checked.first_run(), scenario.answer());
    assert_eq!(checked.code, traced.code);
    assert_eq!(rules(&checked.first_run()), rules(&traced.first_run()));

    assert_reads(
        "the proxy's client",
        &proxy_client.finish().first_run(),
        scenario.answer(),
    );
    let verdict = printed_verdict(&mut proxy.process);
    let proxied = start(&["check", "proxied"]).finish();
    assert_reads(
        "the proxy's capture",
        &proxied.first_run(),
        scenario.answer(),
    );
    assert_eq!(verdict.contains("< passed"), passed(&proxied), "{verdict}");
    assert_eq!(passed(&proxied), passed(&traced), "{verdict}");
    assert!(
        scenario.state().is_none_or(|state| verdict.contains(state)),
        "{verdict}"
    );
}

fn passed(done: &Done) -> bool {
    done.code == Some(0)
}

/// Starts a suite that passes only if it reads the scenario's answer and state.
fn start_suite(lab: &Lab, url: &str, scenario: &Scenario) -> Running {
    let mut expect = json!({"answer": {"equals": scenario.answer()}});
    if let Some(state) = scenario.state() {
        expect["state"] = state.into();
    }
    let every_rule: Vec<_> = a2alab_check::rules::ALL
        .iter()
        .map(|rule| rule.id)
        .collect();
    let case = json!({"name": "a", "send": "Hi", "expect": expect, "allow": every_rule});
    let suite = json!({"agent": url, "conventions": "team.yaml", "cases": [case]});
    lab.write("a2alab.yaml", format!("{suite:#}"));
    Running::new(crate::suite::command(lab, &[]))
}

/// Sends a message in the dashboard's chat, and returns the finished turn.
fn chat_in_dashboard(lab: &Lab, url: &str) -> Value {
    let dashboard = Dashboard::start(lab, &[&["--url", url][..], &TEAM].concat());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(async {
        dashboard.say("Hi").await;
        dashboard.reply(0).await
    })
}

/// Returns the line in which the proxy judges its first call.
fn printed_verdict(proxy: &mut Running) -> String {
    // The capture's path is on the line after it.
    let output = proxy.wait_for(".jsonl");
    output
        .lines()
        .find(|line| line.contains("#1 <"))
        .unwrap()
        .to_owned()
}
