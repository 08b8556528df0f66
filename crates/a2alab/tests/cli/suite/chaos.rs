//! `chaos`, a case with `inject`, and `proxy --fault`.

use serde_json::{Value, json};

use super::{outcomes, test};
use crate::support::{Done, Lab, Running, millis, reserved_port, rules, with_enough_time};
use crate::taps::{AGENT, starting};

const MODEL_SCRIPT: &str = r#"
replies:
  - {when: {tool_result: true}, text: "The desk says this, word for word: {{tool_result}}"}
  - tool_calls: [{name: a2a__sub__chat, arguments: {prompt: Look up the ferry}}]
"#;
const TIMEOUT: [&str; 2] = ["--timeout", "120s"];

/// Writes a suite in which `serve` asks a model and a peer. It ends in the text of `more`.
fn write_suite(lab: &Lab, model: &str, more: &str) {
    let suite = format!(
        r#"
services:
  model: {model}
  sub: {{mock: {{replies: [{{steps: [{{say: The ferry leaves at noon from pier four.}}]}}]}}}}
  front:
    command: ["${{a2alab}}", serve, --port, "${{front.port}}", --model, m, --model-url, "${{model.url}}/v1", --peer, "sub=${{sub.url}}"]
cases:
  - name: ferry
    send: When?
{more}"#
    );
    lab.write("model.yaml", MODEL_SCRIPT)
        .write("a2alab.yaml", suite);
}

fn scripted(more: &str) -> Lab {
    let lab = Lab::new();
    write_suite(&lab, "{mock_llm: model.yaml}", more);
    lab
}

fn chaos(lab: &Lab, flags: &[&str]) -> Done {
    let mut command = lab.command(&[&["chaos"], flags].concat());
    command
        .env("TMPDIR", lab.path(""))
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    Running::new(command).finish()
}

/// Lists each trial as its call, its fault and its outcome.
fn trials(done: &Done) -> Vec<String> {
    let described = |trial: &Value| {
        let word = |key: &str| trial[key].as_str().unwrap().to_owned();
        format!(
            "{} {} {} {}",
            word("service"),
            trial["call"],
            word("fault"),
            word("outcome")
        )
    };
    done.json()["trials"]
        .as_array()
        .unwrap()
        .iter()
        .map(described)
        .collect()
}

#[test]
fn the_reference_agent_bears_every_fault_and_the_model_is_called_only_once() {
    let lab = Lab::new();
    lab.write("model.yaml", MODEL_SCRIPT);
    let model = lab.server("mock-llm", &["model.yaml"]);
    write_suite(&lab, &format!("{{url: '{}'}}", model.url), "");
    let faults = "rate-limit,server-error,auth-error,partial-eof,partial-disconnect,stream-error,empty,max-tokens,bad-arguments,task-failed";
    let done = chaos(
        &lab,
        &[
            &["--fault", faults, "--jobs", "2", "-o", "json"][..],
            &TIMEOUT,
        ]
        .concat(),
    );
    // The script answers the first request only once, so a second real call would have failed.
    let done = done
        .exits(0)
        .says_on_stderr("25 trials to run")
        .says_on_stderr("25/25");
    let trials = trials(&done);
    assert_eq!(trials[0], "model 1 rate-limit reported");
    assert!(
        trials.contains(&"sub 1 task-failed reported".to_owned()),
        "{trials:?}"
    );
    let detail = done.json()["trials"][0]["detail"].to_string();
    assert!(detail.contains("it did not retry"), "{detail}");
}

#[test]
fn stalls_are_waited_out_together_and_only_warn() {
    let lab = scripted("");
    let done = with_enough_time("the untouched run", |time| {
        let timeout = millis(time);
        let done = chaos(
            &lab,
            &["--fault", "stall", "--timeout", &timeout, "-o", "json"],
        );
        (done.code == Some(0) && !done.stdout.contains("skipped")).then_some(done)
    });
    assert_eq!(
        trials(&done),
        [
            "model 1 stall hung",
            "sub 1 stall hung",
            "model 2 stall hung"
        ]
    );
    for (index, trial) in done.json()["trials"].as_array().unwrap().iter().enumerate() {
        assert_eq!(trial["level"], "warning");
        let runs = lab
            .run(&["check", trial["capture"].as_str().unwrap(), "-o", "json"])
            .json()["runs"]
            .take();
        let runs = runs.as_array().unwrap();
        assert_eq!(
            (runs.len(), &runs[index + 1]["injected"]),
            (index + 2, &json!("stall"))
        );
    }
}

#[test]
fn a_case_that_fails_untouched_or_makes_no_call_is_no_pass() {
    let lab = scripted("    expect: {answer: {contains: midnight}}\n");
    chaos(&lab, &TIMEOUT)
        .exits(1)
        .says("its untouched run failed: the answer");
    lab.write(
        "a2alab.yaml",
        "services: {desk: {mock: {replies: [{steps: [{say: Hi}]}]}}}\ncases: [{name: a, send: Hi}]",
    );
    chaos(&lab, &TIMEOUT)
        .exits(1)
        .says("there is nothing to break");
    let lab = scripted("");
    chaos(&lab, &["--service", "sub", "--fault", "max-tokens"])
        .exits(2)
        .says_on_stderr("no trial matches");
    chaos(&lab, &["8000", "-m", "Hi"])
        .exits(2)
        .says_on_stderr("add --start");
}

/// A suite whose agent is a proxy, and so hands each fault of its peer to the user.
const RELAY_SUITE: &str = r#"
services:
  sub: {mock: {replies: [{steps: [{say: The ferry leaves at noon from pier four.}]}]}}
  relay: {command: ["${a2alab}", proxy, "${sub.url}", --port, "${relay.port}"]}
cases: [{name: ferry, send: When?}]
"#;

#[test]
fn a_bad_outcome_fails_in_every_format_unless_the_suite_accepts_it() {
    let lab = Lab::new();
    lab.write("a2alab.yaml", RELAY_SUITE);
    let flags = [
        "--fault",
        "partial-eof,empty,task-failed",
        "--timeout",
        "120s",
    ];
    let reports = [
        "-o", "r.json", "-o", "r.html", "-o", "r.md", "-o", "r.xml", "-o", "r.sarif",
    ];
    let repeat = "a2alab chaos a2alab.yaml --filter=ferry --timeout 120s --service sub --call 1 --fault empty";
    chaos(&lab, &[&flags[..], &reports].concat())
        .exits(1)
        .says("3 trials: 1 reported, 1 false-success, 1 crashed")
        .says("injected: a valid reply with nothing in it")
        .says("user got: completed, no answer")
        .says(repeat);
    for report in ["r.json", "r.html", "r.md", "r.xml", "r.sarif"] {
        let text = lab.read(report);
        assert!(
            text.contains("false-success") && text.contains(repeat),
            "{report}: {text}"
        );
    }
    let again: Vec<_> = repeat.split(' ').skip(2).collect();
    chaos(&lab, &again)
        .exits(1)
        .says("1 trial: 1 false-success");

    let accepting = |list: &str| {
        lab.write(
            "a2alab.yaml",
            format!("{RELAY_SUITE}chaos: {{accept: [{list}]}}"),
        );
        chaos(&lab, &flags)
    };
    let crash = "{outcome: crashed, service: sub, case: ferry, reason: it only relays}";
    accepting(&format!(
        "{crash}, {{outcome: false-success, fault: stall, reason: no}}"
    ))
    .exits(1);
    accepting(&format!(
        "{crash}, {{outcome: false-success, reason: same}}, {{outcome: leaked, reason: old}}"
    ))
    .exits(0)
    .says("crashed (accepted)")
    .says_on_stderr("accepts leaked, which no trial had");
}

#[test]
fn start_needs_no_suite() {
    let lab = Lab::new();
    let model = lab.server(
        "mock-llm",
        &["--text", "At noon, from pier four, every day."],
    );
    let (_socket, port) = reserved_port();
    let flags = [
        "chaos",
        &port,
        "-m",
        "When?",
        "--fault",
        "partial-eof",
        "--keep",
        "--token",
        "made-up-token",
        "-o",
        "json",
    ];
    let mut command = starting(&lab, &[&flags[..], &TIMEOUT].concat(), AGENT);
    command.env("OPENAI_BASE_URL", format!("{}/v1", model.url));
    let done = Running::new(command)
        .finish()
        .exits(0)
        .never_says("made-up-token");
    let trial = &done.json()["trials"][0];
    assert!(
        trial["command"]
            .as_str()
            .unwrap()
            .starts_with(&format!("a2alab chaos {port} -m 'When?' --start ")),
        "{trial}"
    );
    lab.run(&["check", trial["capture"].as_str().unwrap()])
        .says("injected partial-eof");
}

#[test]
fn a_case_keeps_one_trial() {
    let lab = scripted(
        "    inject: {service: model, call: 2, fault: auth-error}
    expect: {state: failed}
  - {name: wrong outcome, send: When?, inject: {service: sub, fault: task-failed, outcome: recovered}}
  - {name: wrong expectation, send: When?, inject: {service: model, fault: auth-error}, expect: {state: completed}}
  - {name: no such call, send: When?, inject: {service: sub, call: 2, fault: stall}}
  - {name: no such fault, send: When?, inject: {service: sub, fault: max-tokens}}
  - {name: untouched, send: When?, expect: {answer: {contains: noon}}}
",
    );
    lab.write(
        "model.yaml",
        MODEL_SCRIPT.replace("ferry}}]", "ferry}}]\n    times: always"),
    );
    let done = test(&lab, &["-o", "json"]).exits(1);
    assert_eq!(
        outcomes(&done),
        ["pass", "fail", "fail", "fail", "fail", "pass"]
    );
    let what = |case: usize| done.json()["cases"][case]["failures"][0]["what"].take();
    assert_eq!(
        [1, 2, 3, 4].map(what),
        [
            "the outcome of task-failed",
            "the state",
            "the untouched run",
            "the fault"
        ]
    );
}

#[test]
fn the_proxy_breaks_the_call_that_it_is_told_to() {
    let lab = Lab::new();
    let agent = lab.mock(&[]);
    let flags = [&agent.url, "--fault", "partial-eof", "--call", "2"];
    let mut proxy = lab.server("proxy", &flags);
    let found = ["One", "Two", "Three"].map(|text| {
        let run = lab
            .run(&["trace", &proxy.url, text, "-o", "json"])
            .first_run();
        rules(&run).contains(&"no-terminal-state")
    });
    assert_eq!(found, [false, true, false]);
    proxy.process.wait_for("injected partial-eof");
    lab.run(&["proxy", "a=1", "b=2", "--port", "0", "--fault", "stall"])
        .exits(2)
        .says_on_stderr("name one of a, b");
}

#[test]
fn an_agent_that_always_fails_has_not_recovered() {
    let lab = Lab::new();
    let model = "{mock_llm: {replies: [{text: Hi, fault: auth-error}]}}";
    write_suite(
        &lab,
        model,
        "    inject: {service: model, fault: auth-error}\n",
    );
    test(&lab, &[]).exits(1).says("the untouched run");
}

#[test]
fn a_gap_in_the_script_fails_only_its_own_case() {
    let lab = Lab::new();
    let model = "{mock_llm: {replies: [{when: {contains: When}, text: At noon., pace: {first_token: 1s}}]}}";
    write_suite(&lab, model, "  - {name: other, send: Why?}\n");
    let done = test(&lab, &["--jobs", "2", "-o", "json"]);
    assert_eq!(outcomes(&done), ["pass", "fail"]);
}
