//! The taps between a suite's services.

use serde_json::{Value, json};

use super::{outcomes, test};
use crate::support::{Done, Lab, of_each_run, reserved_port};

const MODEL_SCRIPT: &str = r#"
replies:
  - {when: {tool_result: true}, text: "It says: {{tool_result}}", usage: {input_tokens: 30, output_tokens: 3}}
  - when: {offers_tool: a2a__sub__chat}
    tool_calls: [{name: a2a__sub__chat, arguments: {prompt: Look up the ferry}}]
    usage: {input_tokens: 20, output_tokens: 2}
  - {text: At noon., times: always, usage: {input_tokens: 10, output_tokens: 1}}
"#;

/// A front agent and a sub-agent that share the `model`.
fn system(model: Value) -> Value {
    let serve = [
        "${a2alab}",
        "serve",
        "--model-url",
        "${model.url}/v1",
        "--model",
        "m",
    ];
    let sub = [&serve[..], &["--port", "${sub.port}"]].concat();
    let front = [
        &serve[..],
        &["--port", "${front.port}", "--peer", "sub=${sub.url}"],
    ]
    .concat();
    json!({"model": model, "sub": {"command": sub}, "front": {"command": front}})
}

fn scripted_system() -> Value {
    system(json!({"mock_llm": "model.yaml"}))
}

/// Makes a case for each `received`, which follows one message.
fn cases(checks: &[Value]) -> Value {
    let case = |(number, check): (usize, &Value)| json!({"name": format!("case {number}"), "steps": [{"send": "When?"}, {"received": check}]});
    checks.iter().enumerate().map(case).collect()
}

fn run(lab: &Lab, services: Value, cases: Value, flags: &[&str]) -> Done {
    let suite = json!({"services": services, "cases": cases});
    lab.write("model.yaml", MODEL_SCRIPT)
        .write("a2alab.yaml", format!("{suite:#}"));
    test(lab, &[&["-o", "json"], flags].concat())
}

#[test]
fn a_capture_has_the_inner_calls_with_their_callers() {
    let lab = Lab::new();
    let cases = json!([{"name": "a", "steps": [{"send": "When?"}, {"get_task": true}]}]);
    let baseline = ["--save-baseline", "base"];
    let done = run(
        &lab,
        scripted_system(),
        cases.clone(),
        &[&["--keep"], &baseline[..]].concat(),
    )
    .exits(0);
    let case = &done.json()["cases"][0];
    assert_eq!(case["notes"], json!([]));

    let capture = case["capture"].as_str().unwrap();
    let report = lab.run(&["check", capture, "-o", "json"]).exits(0).json();
    assert_eq!(
        of_each_run(&report, "service"),
        ["front", "model", "sub", "model", "model", "front"]
    );
    assert_eq!(
        of_each_run(&report, "caller"),
        ["", "front", "front", "sub", "front", ""]
    );
    let compared = run(&lab, scripted_system(), cases, &["--baseline", "base"]).exits(0);
    assert_eq!(compared.json()["cases"][0]["notes"], json!([]));
}

#[test]
fn received_counts_the_calls_and_tokens_of_any_service() {
    let met = [
        json!({"service": "sub", "count": 1, "contains": "Look up the ferry", "absent": "When?"}),
        json!({"service": "model", "count": 3, "max_count": 3}),
        json!({"service": "model", "from": "sub", "count": 1, "absent": "When?"}),
        json!({"service": "model", "max_tokens": {"input": 60, "output": 6, "total": 66}}),
    ];
    let lab = Lab::new();
    run(&lab, scripted_system(), cases(&met), &["--jobs", "4"]).exits(0);

    let missed = [
        (json!({"service": "sub", "count": 2}), "1 request"),
        (
            json!({"service": "sub", "contains": "train"}),
            "Look up the ferry",
        ),
        (
            json!({"service": "model", "from": "front", "max_count": 1}),
            "2 requests",
        ),
        (
            json!({"service": "model", "max_tokens": {"input": 59}}),
            "60 input tokens",
        ),
        (
            json!({"service": "model", "from": "sub", "max_tokens": {"total": 10}}),
            "11 tokens",
        ),
        (
            json!({"service": "sub", "max_tokens": {"output": 99}}),
            "did not report its tokens",
        ),
    ];
    let checks: Vec<_> = missed.iter().map(|(check, _)| check.clone()).collect();
    let report = run(&lab, scripted_system(), cases(&checks), &[])
        .exits(1)
        .json();
    for (index, (_, actual)) in missed.iter().enumerate() {
        let failure = &report["cases"][index]["failures"][0];
        assert!(failure["actual"].to_string().contains(actual), "{failure}");
    }
}

#[test]
fn a_service_with_only_a_url_is_tapped() {
    let lab = Lab::new();
    lab.write("model.yaml", MODEL_SCRIPT);
    let model = lab.server("mock-llm", &["model.yaml"]);
    let services = system(json!({"url": "${address}"}));
    let cases = cases(&[json!({"service": "model", "count": 3, "contains": "When?"})]);
    run(
        &lab,
        services,
        cases,
        &["--var", &format!("address={}", model.url)],
    )
    .exits(0);
}

#[test]
fn an_error_in_an_inner_call_is_only_noted() {
    let lab = Lab::new();
    let mut services = scripted_system();
    services["sub"] = json!({"command": ["${a2alab}", "mock", "--port", "${sub.port}", "--fault", "task-id-changed"]});
    let done = run(&lab, services, json!([{"name": "a", "send": "When?"}]), &[]);
    assert_eq!(outcomes(&done), ["pass"]);
    done.says("in a call to sub, error[task-id-changed]");
}

#[test]
fn a_service_gets_no_tap_to_itself_or_to_one_that_refuses_it() {
    let lab = Lab::new();
    let script = r#"echo "$@" > seen; exec "$0" mock --port $PORT"#;
    let urls = [
        "${agent.url}",
        "${agent.port}",
        "${a.url}",
        "${a.port}",
        "${b.url}",
        "${b.port}",
    ];
    let command = [&["sh", "-c", script, "${a2alab}"], &urls[..]].concat();
    let services = json!({
        "a": {"mock_llm": "model.yaml", "tap": false},
        "b": {"mock_llm": "model.yaml"},
        "agent": {"command": command},
    });
    run(&lab, services, json!([{"name": "a", "send": "Hi"}]), &[]).exits(0);
    let seen = lab.read("seen");
    let words: Vec<_> = seen.split_whitespace().collect();
    let is_direct = |pair: &[&str]| pair[0] == format!("http://127.0.0.1:{}", pair[1]);
    assert_eq!(
        words.chunks(2).map(is_direct).collect::<Vec<_>>(),
        [true, true, false]
    );
}

#[test]
fn a_port_can_be_pinned() {
    let lab = Lab::new();
    let pinned = |port: &str| {
        let command = ["${a2alab}", "mock", "--port", port];
        json!({"agent": {"command": command, "port": port.parse::<u16>().unwrap()}})
    };
    let cases = json!([{"name": "a", "steps": [{"restart": "agent"}, {"send": "Hi"}]}]);
    let (_socket, port) = reserved_port();
    run(&lab, pinned(&port), cases.clone(), &[]).exits(0);

    let other = lab.mock(&[]);
    run(
        &lab,
        pinned(other.url.rsplit(':').next().unwrap()),
        cases,
        &[],
    )
    .exits(2)
    .says_on_stderr("agent cannot have its port");
}

#[test]
fn what_no_tap_can_see_is_a_mistake_in_the_suite() {
    let lab = Lab::new();
    let restart = json!([{"name": "a", "steps": [{"restart": "model"}]}]);
    let asking = |check: Value| cases(&[check]);
    let of_model = || asking(json!({"service": "model"}));
    let url = "http://localhost:1";
    for (model, cases, error) in [
        (
            json!({"url": url}),
            asking(json!({"service": "front"})),
            "it is the agent under test",
        ),
        (
            json!({"url": url}),
            asking(json!({"service": "sub", "from": "model"})),
            "model is not given ${sub.url}",
        ),
        (
            json!({"url": url}),
            asking(json!({"service": "sub", "from": "fornt"})),
            "no service \"fornt\"",
        ),
        (
            json!({"url": url, "tap": false}),
            of_model(),
            "`tap: false`",
        ),
        (json!({"url": url}), restart, "cannot be restarted"),
        (
            json!({"url": "ftp://localhost"}),
            of_model(),
            "this is no URL",
        ),
        (
            json!({"url": "${sub.url}"}),
            of_model(),
            "there is no variable \"sub.url\"",
        ),
        (
            json!({"url": url, "port": 1}),
            of_model(),
            "goes in that url",
        ),
        (
            json!({"url": url, "mock_llm": "model.yaml"}),
            of_model(),
            "exactly one of",
        ),
    ] {
        run(&lab, system(model), cases, &[])
            .exits(2)
            .says_on_stderr(error);
    }
    let twins = json!({"a": {"mock": "x", "port": 1}, "b": {"mock": "x", "port": 1}});
    run(&lab, twins, json!([{"name": "a", "send": "Hi"}]), &[])
        .exits(2)
        .says_on_stderr("an earlier service has this port");
}
