use serde_json::{Value, json};

use super::{as_str, send, serve, tasks};
use crate::support::{
    ANSWER, Canned, Lab, Mock, Running, eventually, millis, refusing_address, repository, rules,
    with_enough_time,
};

fn peer(lab: &Lab, host: &Mock) -> Value {
    lab.run(&["status", &host.url, "-o", "json"])
        .exits(0)
        .json()["peers"][0]
        .clone()
}

fn example(name: &str) -> String {
    repository(&format!("examples/two-agents/{name}.yaml"))
        .to_str()
        .unwrap()
        .to_owned()
}

/// Starts a host with the default database, in a home of its own.
fn at_home(home: &Lab, args: &[&str]) -> Mock {
    let mut command = home.command(&[&["serve", "--port", "0"], args].concat());
    command.env("HOME", home.path(""));
    Mock::listening(Running::new(command))
}

#[cfg(unix)]
#[test]
fn the_two_agent_example_runs_and_b_keeps_its_task_through_a_kill() {
    let secret = "The lighthouse keeper is called Ingrid.";
    let lab = Lab::new();
    let home_a = Lab::new();
    let home_b = Lab::new();
    let b = at_home(&home_b, &[&example("b")]);
    lab.run(&["card", &b.url]).exits(0).says("Agent B");
    assert_eq!(
        send(&lab, &b, &["Who keeps the lighthouse?"])["answer"],
        secret
    );

    let a = at_home(&home_a, &[&example("a"), "--peer", &format!("b={}", b.url)]);
    assert_eq!(
        peer(&lab, &a),
        json!({"name": "b", "state": "connected", "tools": 1, "error": null})
    );
    assert_eq!(
        send(&lab, &a, &["Who keeps the lighthouse?"])["answer"],
        format!("B says: {secret}")
    );

    assert!(
        tasks(&lab, &at_home(&home_b, &[])).is_empty(),
        "a second host has a database of its own"
    );
    drop(b);
    let kept = tasks(&lab, &at_home(&home_b, &[&example("b")]));
    assert_eq!(
        [&kept[0]["state"], &kept[0]["answer"]],
        ["completed", secret]
    );
}

#[test]
fn the_two_agent_suites_pass() {
    Lab::new()
        .run(&["test", repository("examples/two-agents").to_str().unwrap()])
        .exits(0);
}

#[test]
fn calls_keep_a_context_and_are_saved_and_checked_without_the_token() {
    let lab = Lab::new();
    let token = "made-up-peer-token";
    let b = lab.mock(&["--fault", "marker-leak", "--token", token]);
    lab.write(
        "host.yaml",
        format!("peers: {{b: {{url: '{}', token_env: B_TOKEN}}}}", b.url),
    );
    let mut command = lab.command(&[
        "serve",
        "host.yaml",
        "--port",
        "0",
        "--db",
        "host.db",
        "--save",
        "calls",
    ]);
    command.env("B_TOKEN", token);
    let mut a = Mock::listening(Running::new(command));
    for context in ["one", "one", "two"] {
        assert!(
            as_str(&send(&lab, &a, &["Ask a2a__b__chat", "--context-id", context])["answer"])
                .contains("Oslo")
        );
    }
    a.process.wait_for_note("the peer b: [marker-leak]");
    let called = lab
        .run(&["task", "list", &b.url, "--token", token, "-o", "json"])
        .json()["tasks"]
        .clone();
    assert_eq!(called[2]["context_id"], called[1]["context_id"]);
    assert_ne!(called[1]["context_id"], called[0]["context_id"]);

    let captures: Vec<_> = std::fs::read_dir(lab.path("calls"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert_eq!(captures.len(), 3);
    assert!(
        !std::fs::read_to_string(&captures[0])
            .unwrap()
            .contains(token)
    );
    assert_eq!(
        rules(
            &lab.run(&["check", captures[0].to_str().unwrap(), "-o", "json"])
                .first_run()
        ),
        ["marker-leak"]
    );
}

#[test]
fn a_cancel_or_a_timeout_reaches_the_peer_whether_or_not_it_streams() {
    for flags in [&["--delay", "10m"][..], &["--delay", "10m", "--no-stream"]] {
        let lab = Lab::new();
        let b = lab.mock(flags);
        let a = serve(&lab, &["--peer", &format!("b={}", b.url)]);
        let waiting = lab.start(&["send", &a.url, "Ask a2a__b__chat"]);
        eventually("the peer to have a task", || tasks(&lab, &b).len() == 1);
        lab.run(&["task", "cancel", &a.url, as_str(&tasks(&lab, &a)[0]["id"])])
            .exits(0);
        waiting.finish().exits(1).says_on_stderr("canceled");
        eventually("the peer's task to be canceled", || {
            tasks(&lab, &b)[0]["state"] == "canceled"
        });

        let (_lab, _a, b) = with_enough_time("the peer's first event", |timeout| {
            let lab = Lab::new();
            let b = lab.mock(flags);
            let peer = format!("b={}", b.url);
            let a = serve(
                &lab,
                &[
                    "--peer",
                    &peer,
                    "--timeout",
                    &millis(timeout),
                    "--save",
                    "calls",
                ],
            );
            let done = lab.run(&["send", &a.url, "Ask a2a__b__chat"]);
            // The host can cancel only a task whose id reached it in time.
            let capture = lab.path("calls").read_dir().ok()?.next()?.unwrap().path();
            if !std::fs::read_to_string(capture)
                .unwrap()
                .contains("TASK_STATE_")
            {
                return None;
            }
            done.says("The call failed: timed out");
            Some((lab, a, b))
        });
        eventually("the task that timed out to be canceled", || {
            tasks(&lab, &b)[0]["state"] == "canceled"
        });
    }
}

#[test]
fn a_peers_question_comes_with_what_it_said_before() {
    let lab = Lab::new();
    lab.write(
        "b.yaml",
        "replies: [{steps: [say: Oslo or Rome., ask: 'Which?']}]",
    );
    let b = lab.mock(&["b.yaml"]);
    let a = serve(&lab, &["--peer", &format!("b={}", b.url)]);
    lab.run(&["send", &a.url, "Ask a2a__b__chat"])
        .says("Oslo or Rome.\nWhich?");
}

#[test]
fn an_answer_past_the_limit_fails_the_call() {
    let lab = Lab::new();
    let long = "word ".repeat(3_400_000);
    let b = Canned::agent(move |exchange| {
        exchange.json(
            200,
            &json!({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": long}]}}),
        );
    });
    let a = serve(&lab, &["--peer", &format!("b={}", b.url)]);
    lab.run(&["send", &a.url, "Ask a2a__b__chat"])
        .says("The call failed: its answer passed 16 MiB");
}

#[test]
fn a_peer_that_is_down_is_tried_again() {
    let lab = Lab::new();
    let (socket, url) = refusing_address();
    let a = serve(&lab, &["--peer", &format!("b={url}")]);
    let down = peer(&lab, &a);
    assert!(
        down["state"] == "unreachable" && down["tools"] == 0 && down["error"].is_string(),
        "{down}"
    );
    drop(socket);
    let b = Mock::listening(lab.start(&["mock", "--port", url.rsplit(':').next().unwrap()]));
    eventually("the peer to be connected", || {
        peer(&lab, &a)["state"] == "connected"
    });
    lab.run(&["send", &a.url, "Ask a2a__b__chat"])
        .exits(0)
        .says(ANSWER);
    drop(b);
    lab.run(&["send", &a.url, "Ask a2a__b__chat"])
        .says("The call failed");
    assert_eq!(peer(&lab, &a)["state"], "unreachable");
}

#[test]
fn a_loop_of_agents_ends_at_the_stated_depth() {
    let lab = Lab::new();
    let (socket, url) = refusing_address();
    let port = url.rsplit(':').next().unwrap();
    let itself = format!("me={url}");
    drop(socket);
    let host = Mock::listening(lab.start(&[
        "serve", "--db", "host.db", "--port", port, "--peer", &itself,
    ]));
    eventually("the host to connect to itself", || {
        peer(&lab, &host)["state"] == "connected"
    });
    lab.run(&["send", &host.url, "Ask a2a__me__chat"])
        .exits(0)
        .says("depth limit of 4");
    assert_eq!(tasks(&lab, &host).len(), 5);
}

#[test]
fn a_call_that_waits_at_the_peer_is_decided_there() {
    let lab = Lab::new();
    let other = Lab::new();
    let b = serve(&other, &["--confirm-tools"]);
    let a = serve(&lab, &[&example("a"), "--peer", &format!("b={}", b.url)]);
    let waiting = lab.start(&["send", &a.url, "echo this"]);
    let listed =
        || lab.run(&["approval", "list", &b.url, "-o", "json"]).json()["approvals"][0].clone();
    eventually("a call to wait at the peer", || !listed().is_null());
    lab.run(&["approval", "approve", &b.url, as_str(&listed()["id"])])
        .exits(0);
    waiting
        .finish()
        .exits(0)
        .says("B says: The tools gave this: echo this");
}
