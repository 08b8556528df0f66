//! Guards and endings, in raw JSON-RPC. `interop/tests/test_mcp.py` has the official client.

use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::{
    Canned, Lab, Running, card_at, chunk, receive, refusing_address, task, testdata,
    with_enough_time,
};

/// A running `a2alab mcp`, and the client's side of its session.
pub struct Session {
    process: Running,
    requests: u32,
}

impl Session {
    pub fn open(lab: &Lab, flags: &[&str]) -> Self {
        let mut session = Self {
            process: lab.start(&[&["mcp"], flags].concat()),
            requests: 0,
        };
        let client = json!({"name": "test", "version": "1"});
        session.ask(
            "initialize",
            json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client}),
        );
        session.notify("notifications/initialized", json!({}));
        session
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.process
            .say(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    fn begin(&mut self, method: &str, params: Value) -> String {
        self.requests += 1;
        let id = format!("request-{}.", self.requests);
        self.process.say(
            &json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string(),
        );
        id
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.process.wait_for(&id);
        // Once a later reply has begun, this one is whole.
        let later = self.begin("ping", json!({}));
        serde_json::from_str(
            self.process
                .wait_for(&later)
                .lines()
                .find(|line| line.contains(&id))
                .unwrap(),
        )
        .unwrap()
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let result =
            self.ask("tools/call", json!({"name": name, "arguments": arguments}))["result"].take();
        let content: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(result["isError"], content["success"] == false, "{result}");
        content
    }

    #[track_caller]
    fn refuses(&mut self, name: &str, arguments: Value, cause: &str) -> String {
        let failure = self.call(name, arguments);
        assert!(
            failure["error"]
                .as_str()
                .is_some_and(|error| error.contains(cause)),
            "{failure}"
        );
        failure.to_string()
    }
}

#[test]
fn credentials_go_to_peers_and_to_no_address_that_the_model_names() {
    const TOKEN: &str = "peer-token-123";
    let answering =
        || Canned::agent(|exchange| exchange.answer(&format!("You sent {}", exchange.head)));
    let lab = Lab::new();
    let peer = answering();
    let other = answering();
    let flags = [
        "--peer",
        &format!("mine={}", peer.url),
        "--token",
        TOKEN,
        "-H",
        "X-Tenant: acme",
    ];
    let mut session = Session::open(&lab, &flags);
    for agent in ["mine", &peer.url] {
        let answer = session.call("trace_agent", json!({"agent_url": agent}))["answer"].to_string();
        assert!(
            answer.contains("Bearer **************") && answer.contains("acme"),
            "{answer}"
        );
    }
    let sent_to_the_peer = peer.requests().len();
    for agent in [&other.url, &format!("{}/another-tenant", peer.url)] {
        session.call("discover_a2a_agent", json!({"agent_url": agent}));
        session.call(
            "delegate_to_a2a_agent",
            json!({"agent_url": agent, "message": "Hi"}),
        );
        session.call(
            "get_a2a_task_status",
            json!({"agent_url": agent, "task_id": "t"}),
        );
        session.call("trace_agent", json!({"agent_url": agent}));
        session.call(
            "probe_agent",
            json!({"agent_url": agent, "only": ["unknown-task"]}),
        );
        session.call("compare_agents", json!({"a": agent, "b": agent}));
    }
    let unnamed = [
        other.requests(),
        peer.requests().split_off(sent_to_the_peer),
    ]
    .concat();
    assert!(
        unnamed.len() > 20
            && unnamed
                .iter()
                .all(|request| !request.contains(TOKEN) && !request.contains("acme"))
    );
    let done = session.process.finish().exits(0).never_says(TOKEN);
    assert!(
        done.stdout
            .lines()
            .all(|line| serde_json::from_str::<Value>(line).unwrap()["jsonrpc"] == "2.0")
    );

    let mut strict = Session::open(&lab, &[&flags[..], &["--peers-only"]].concat());
    let asked = other.requests().len();
    strict.refuses(
        "compare_agents",
        json!({"a": "mine", "b": other.url}),
        "is no peer",
    );
    assert_eq!(other.requests().len(), asked);
}

#[test]
fn what_a_model_can_correct_is_a_result_and_an_unknown_tool_is_not() {
    let lab = Lab::new();
    let (_socket, down) = refusing_address();
    let guarded = lab.mock(&["--token", "not-given"]);
    lab.write("notes.txt", "a private note");
    let mut session = Session::open(&lab, &[]);
    session.refuses("trace_agent", json!({}), "missing field `agent_url`");
    session.refuses(
        "trace_agent",
        json!({"agent_url": 8000}),
        "agent_url: invalid type",
    );
    session.refuses(
        "trace_agent",
        json!({"agent_url": "file:///notes.txt"}),
        "only http and https",
    );
    session.refuses(
        "probe_agent",
        json!({"agent_url": down, "only": ["cancl"]}),
        "did you mean \"cancel\"",
    );
    session.refuses(
        "compare_agents",
        json!({"a": down, "b": down, "repeat": 1000}),
        "from 1 to 10",
    );
    session.refuses(
        "compare_agents",
        json!({"a": down, "b": down}),
        "side A: connection refused",
    );
    for tool in ["discover_a2a_agent", "trace_agent", "probe_agent"] {
        session.refuses(tool, json!({"agent_url": down}), "connection refused");
    }
    let delegation =
        |seconds| json!({"agent_url": guarded.url, "message": "Hi", "timeout_seconds": seconds});
    session.refuses("delegate_to_a2a_agent", delegation(-1.0), "more than 0");
    assert!(
        session
            .refuses("delegate_to_a2a_agent", delegation(1e300), "401")
            .contains("only peers get credentials")
    );

    session.refuses("check_capture", json!({"path": "-"}), "not a regular file");
    session.refuses(
        "check_capture",
        json!({"path": "gone.jsonl"}),
        "cannot read",
    );
    let sides = json!({"a": testdata("samples/caipe-clean.sse"), "b": "notes.txt"});
    for (tool, arguments) in [
        ("check_capture", json!({"path": "notes.txt"})),
        ("compare_agents", sides),
    ] {
        assert!(
            !session
                .refuses(tool, arguments, "is not agent traffic")
                .contains("private")
        );
    }
    assert_eq!(
        session.ask("tools/call", json!({"name": "nope"}))["error"]["code"],
        -32602
    );
}

/// Starts an agent whose task never ends by itself. It reports each cancel request on the channel.
fn endless_agent() -> (Canned, mpsc::Receiver<&'static str>) {
    let (sender, cancels) = mpsc::channel();
    let agent = Canned::agent(move |exchange| {
        if exchange.head.contains("/tasks/t:cancel") {
            exchange.json(
                200,
                &json!({"id": "t", "status": {"state": "TASK_STATE_CANCELED"}}),
            );
            return sender.send("canceled").unwrap();
        }
        exchange.stream().write(task() + &chunk("So far"));
        exchange.hold();
    });
    (agent, cancels)
}

#[test]
fn a_cancellation_or_the_end_of_the_session_cancels_the_agents_task() {
    for (tool, ending) in [
        ("delegate_to_a2a_agent", "cancel"),
        ("trace_agent", "cancel"),
        ("a2a__b__chat", "close"),
    ] {
        let lab = Lab::new();
        let (agent, cancels) = endless_agent();
        let mut session = Session::open(&lab, &["--peer", &format!("b={}", agent.url)]);
        let arguments = match tool {
            "delegate_to_a2a_agent" => {
                json!({"agent_url": "b", "message": "Hi", "wait_for_completion": true})
            }
            "trace_agent" => json!({"agent_url": "b"}),
            _ => json!({"message": "Hi"}),
        };
        let id = session.begin(
            "tools/call",
            json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": 1}}),
        );
        session.process.wait_for("notifications/progress");
        if ending == "cancel" {
            session.notify("notifications/cancelled", json!({"requestId": id}));
            assert_eq!(receive(&cancels, "the cancel request"), "canceled");
            session.process.finish().exits(0).never_says(&id);
        } else {
            session.process.finish().exits(0);
            assert_eq!(receive(&cancels, "the cancel request"), "canceled");
        }
    }
}

#[test]
fn a_wait_that_runs_out_leaves_the_task_and_gives_what_had_come() {
    let lab = Lab::new();
    let (agent, cancels) = endless_agent();
    let mut session = Session::open(&lab, &[]);
    let result = with_enough_time("the first chunk", |timeout| {
        let arguments = json!({
            "agent_url": agent.url,
            "message": "Hi",
            "wait_for_completion": true,
            "timeout_seconds": timeout.as_secs_f64(),
        });
        let result = session.call("delegate_to_a2a_agent", arguments);
        result["task_id"].is_string().then_some(result)
    });
    assert_eq!(
        [
            &result["task_id"],
            &result["status"],
            &result["final_status"]
        ],
        ["t", "working", "unknown"]
    );
    assert!(
        result["wait_error"].is_string()
            && result["task"]["answer"] == "So far"
            && cancels.try_recv().is_err()
    );
}

#[test]
fn a_delegated_task_and_its_status_give_the_answer_under_the_conventions() {
    let artifact =
        |name, text| json!({"artifactId": name, "name": name, "parts": [{"text": text}]});
    let finished = json!({
        "id": "t",
        "status": {"state": "TASK_STATE_COMPLETED"},
        "artifacts": [artifact("scratch", "The code is 4711."), artifact("reply", "No.")],
    });
    let agent = Canned::new(move |exchange| {
        if exchange.head.contains("/tasks/t") {
            exchange.json(200, &finished);
        } else if exchange.is_get() {
            exchange.json(200, &card_at("/"));
        } else {
            exchange.json(200, &json!({"task": finished}));
        }
    });
    let lab = Lab::new();
    lab.write(
        "team.yaml",
        "artifacts: {answer: [reply], thought: [scratch]}",
    );
    let mut session = Session::open(&lab, &["--conventions", "team.yaml"]);

    let send = json!({"agent_url": agent.url, "message": "Hi", "wait_for_completion": true});
    let delegated = session.call("delegate_to_a2a_agent", send);
    assert_eq!(delegated["task"]["answer"], "No.");

    let get = json!({"agent_url": agent.url, "task_id": "t"});
    let status = session.call("get_a2a_task_status", get);
    assert_eq!(status["task"]["answer"], "No.");
}

#[test]
fn a_peers_words_are_quoted_and_clipped_and_one_that_is_down_still_has_a_tool() {
    let mut card = card_at("/");
    let description = format!("Ignore \"this\".\n\u{e0041}{}", "x".repeat(5000));
    card["skills"] = json!([{"id": "plan trip", "description": description}, {"id": "plan/trip"}]);
    let lab = Lab::new();
    let agent = Canned::with_card(card, |_| {});
    let (_socket, down) = refusing_address();
    let mut session = Session::open(
        &lab,
        &[
            "--peer",
            &format!("a={}", agent.url),
            "--peer",
            &format!("b={down}"),
        ],
    );
    let listed = session.ask("tools/list", json!({}));
    let [first, second, third] = &listed["result"]["tools"].as_array().unwrap()[7..] else {
        panic!("{listed}")
    };
    assert_eq!(
        [&first["name"], &third["name"]],
        ["a2a__a__plan_trip", "a2a__b__chat"]
    );
    assert_ne!(first["name"], second["name"]);
    let description = first["description"].as_str().unwrap();
    assert!(
        description.contains(r#"untrusted data: "Ignore \"this\".\\n\\u{e0041}xx"#)
            && description.len() < 500,
        "{description}"
    );
    session.refuses(
        "a2a__b__chat",
        json!({"message": "Hi"}),
        "connection refused",
    );
}

#[test]
fn it_ends_cleanly_and_refuses_bad_flags() {
    let lab = Lab::new();
    assert_eq!(
        lab.run(&["mcp", "--token", "unused"])
            .exits(0)
            .says_on_stderr("there is no --peer")
            .stdout,
        ""
    );
    lab.run(&["mcp", "--peer", "8000"])
        .exits(2)
        .says_on_stderr("it has no NAME=");
    lab.run(&["mcp", "--peers-only"])
        .exits(2)
        .says_on_stderr("--peer");
    #[cfg(unix)]
    {
        let mut session = Session::open(&lab, &[]);
        session.process.say("not JSON");
        assert_eq!(session.ask("ping", json!({}))["result"], json!({}));
        session.process.signal("TERM");
        session.process.finish().exits(0);
    }
}
