//! The taps between a suite's services.

use serde_json::{Value, json};

use super::{outcomes, test};
use crate::support::{Canned, Done, Lab, event, http_client, of_each_run, reserved_port};

const MODEL_SCRIPT: &str = r#"
replies:
  - {when: {tool_result: true}, text: "It says: {{tool_result}}"}
  - when: {offers_tool: a2a__sub__chat}
    tool_calls: [{name: a2a__sub__chat, arguments: {prompt: Look up the ferry}}]
  - {text: At noon., times: always}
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
    let cases = json!([{"name": "a", "steps": [{"send": "When?"}, {"get_task": true}, {"send": "And on Sunday?"}]}]);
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
        of_each_run(&report, "service")[..7],
        ["front", "model", "sub", "model", "model", "front", "front"]
    );
    assert_eq!(
        of_each_run(&report, "caller")[..7],
        ["", "front", "front", "sub", "front", "", ""]
    );
    let compared = run(&lab, scripted_system(), cases, &["--baseline", "base"]).exits(0);
    assert_eq!(compared.json()["cases"][0]["notes"], json!([]));
}

#[test]
fn received_counts_the_calls_of_any_service() {
    let met = [
        json!({"service": "sub", "count": 1, "contains": "Look up the ferry", "absent": "When?"}),
        json!({"service": "model", "count": 3, "max_count": 3}),
        json!({"service": "model", "from": "sub", "count": 1, "absent": "When?"}),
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
fn tokens_are_added_up_and_a_refused_request_costs_none() {
    let model = Canned::new(|exchange| {
        if exchange.body.to_string().contains("Refuse") {
            return exchange.json(400, &json!({"error": {"message": "no"}}));
        }
        let choice = json!({"index": 0, "delta": {"content": "At noon."}, "finish_reason": "stop"});
        let usage = json!({"prompt_tokens": 30, "completion_tokens": 3});
        let reply = event(json!({"choices": [choice], "usage": usage}));
        exchange.stream().write(reply + "data: [DONE]\n\n");
    });
    let case = |name: &str, limits: Value| {
        json!({"name": name, "steps": [
            {"send": "When?"},
            {"send": "And on Sunday?"},
            {"send": "Refuse", "expect": {"state": "failed"}},
            {"received": {"service": "model", "count": 3, "max_tokens": limits}},
        ]})
    };
    let cases = json!([
        case("within", json!({"input": 60, "output": 6, "total": 66})),
        case("over", json!({"input": 59, "output": 5, "total": 65})),
    ]);
    let done = run(&Lab::new(), system(json!({"url": model.url})), cases, &[]);
    assert_eq!(outcomes(&done), ["pass", "fail"], "{}", done.stderr);
    done.says("\"60 input tokens")
        .says("\"6 output tokens")
        .says("\"66 tokens");
}

#[test]
fn only_the_tool_calls_of_mcp_count_and_an_unread_body_proves_no_absence() {
    let lab = Lab::new();
    let server = Canned::new(|exchange| {
        let reply = json!({"jsonrpc": "2.0", "id": exchange.body["id"], "result": {"content": [], "tools": []}});
        exchange.json(200, &reply);
    });
    // This service only shows where its taps are, and the canned agent makes its calls.
    let script = r#"echo $1 $2 > urls; exec "$0" mock --port $PORT"#;
    let command = [
        "sh",
        "-c",
        script,
        "${a2alab}",
        "${tools.url}",
        "${search.url}",
    ];
    let agent = Canned::agent({
        let urls = lab.path("urls");
        move |exchange| {
            let urls = std::fs::read_to_string(&urls).unwrap();
            let (tools, search) = urls.trim().split_once(' ').unwrap();
            for method in ["tools/list", "tools/call"] {
                let params = json!({"name": "timetable", "arguments": {"to": "Bergen"}});
                post(
                    tools,
                    &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
                );
            }
            post(search, &json!({"query": "Bergen"}));
            exchange.answer("At noon.");
        }
    });
    let services = json!({"tools": {"url": server.url}, "search": {"url": server.url}, "caller": {"command": command}});
    let cases = cases(&[
        json!({"service": "tools", "count": 1, "contains": "Bergen"}),
        json!({"service": "search", "count": 1}),
        json!({"service": "search", "absent": "Bergen"}),
    ]);
    let suite = json!({"services": services, "agent": agent.url, "cases": cases});
    let done = test(lab.write("a2alab.yaml", suite.to_string()), &["-o", "json"]);
    assert_eq!(outcomes(&done), ["pass", "pass", "fail"], "{}", done.stderr);
    done.says("only its URLs can be searched");
}

fn post(url: &str, body: &Value) {
    let request = http_client()
        .build()
        .unwrap()
        .post(url)
        .header("content-type", "application/json")
        .body(body.to_string());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async { request.send().await.unwrap().bytes().await.unwrap() });
}

#[test]
fn a_caller_that_needs_grpc_still_reaches_its_peer() {
    let script = r#""$0" send $1 Hi --transport grpc && exec "$0" mock --port $PORT"#;
    let services = json!({
        "peer": {"command": ["${a2alab}", "mock", "--port", "${peer.port}"]},
        "agent": {"command": ["sh", "-c", script, "${a2alab}", "${peer.url}"]},
    });
    run(
        &Lab::new(),
        services,
        json!([{"name": "a", "send": "Hi"}]),
        &[],
    )
    .exits(0);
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
