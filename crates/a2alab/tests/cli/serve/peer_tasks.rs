//! The contexts and tasks that a host has at its peers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{as_str, send, serve, tasks};
use crate::support::{Canned, Counter, Exchange, Lab, Mock, event, eventually, task};

const ASK: &str = "Ask a2a__b__chat";

fn host_of(lab: &Lab, peer: &str, args: &[&str]) -> Mock {
    serve(lab, &[&["--peer", &format!("b={peer}")], args].concat())
}

fn task_in(state: &str) -> Value {
    json!({"id": "t", "contextId": "c", "status": {"state": state}})
}

/// Starts a peer that leaves each message to `on_message`, and cancels any task on request.
fn cancelable_peer(on_message: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Canned {
    Canned::agent(move |exchange| {
        if exchange.head.contains(":cancel") {
            exchange.json(200, &task_in("TASK_STATE_CANCELED"));
        } else {
            on_message(exchange);
        }
    })
}

fn cancels(peer: &Canned) -> usize {
    let requests = peer.requests();
    let cancels = requests
        .iter()
        .filter(|text| text.contains("/tasks/t:cancel"));
    cancels.count()
}

fn cancel_latest_task(lab: &Lab, host: &Mock) {
    let latest = &tasks(lab, host)[0];
    lab.run(&["task", "cancel", &host.url, as_str(&latest["id"])])
        .exits(0);
}

#[test]
fn a_conversation_goes_on_in_the_context_that_the_peer_gave() {
    // The peer answers with its context's name, and refuses one that is not `oldest_known` or later.
    let oldest_known = Arc::new(AtomicUsize::new(0));
    let known = oldest_known.clone();
    let made = AtomicUsize::new(0);
    let peer = Canned::agent(move |exchange| {
        let number = match exchange.body["message"]["contextId"].as_str() {
            None => Some(made.fetch_add(1, Ordering::SeqCst)),
            Some(given) => given
                .strip_prefix("own-")
                .and_then(|number| number.parse().ok()),
        };
        let Some(number) = number.filter(|number| *number >= known.load(Ordering::SeqCst)) else {
            return exchange.json(400, &json!({"error": {"code": 400, "message": "not mine"}}));
        };
        let name = format!("own-{number}");
        let message = json!({"messageId": "m", "role": "ROLE_AGENT", "contextId": name, "parts": [{"text": name}]});
        exchange.stream().write(event(json!({"message": message})));
    });
    let lab = Lab::new();
    let ask = |host: &Mock, context: &str, expected: &str| {
        lab.run(&["send", &host.url, ASK, "--context-id", context])
            .says(expected);
    };
    let host = host_of(&lab, &peer.url, &[]);
    ask(&host, "one", "own-0");
    ask(&host, "two", "own-1");
    ask(&host, "one", "own-0");
    drop(host);

    let mut host = host_of(&lab, &peer.url, &[]);
    ask(&host, "two", "own-1");
    lab.run(&["history", "reset", &host.url, "--context-id", "two"])
        .exits(0);
    ask(&host, "two", "own-2");
    oldest_known.store(1, Ordering::SeqCst);
    ask(&host, "one", "own-3");
    host.process.wait_for_note("it has started a new one");
    ask(&host, "one", "own-3");
}

#[test]
fn a_message_that_fails_for_another_reason_is_not_sent_again() {
    let calls = AtomicUsize::new(0);
    let peer = Canned::agent(move |exchange| match calls.fetch_add(1, Ordering::SeqCst) {
        1 => exchange.json(
            500,
            &json!({"error": {"code": 500, "message": "the context is too long"}}),
        ),
        _ => exchange.answer("Hi"),
    });
    let lab = Lab::new();
    let host = host_of(&lab, &peer.url, &[]);
    for expected in ["Hi", "The call failed", "Hi"] {
        lab.run(&["send", &host.url, ASK, "--context-id", "one"])
            .says(expected);
    }
}

#[test]
fn a_peers_question_is_canceled_with_a_task_that_fails_or_is_canceled() {
    let peer = cancelable_peer(|exchange| {
        let task = task_in("TASK_STATE_INPUT_REQUIRED");
        exchange.stream().write(event(json!({"task": task})));
    });
    let config = "
model:
  script:
    replies:
      - {when: {tool_result: false}, tool_calls: [{name: a2a__b__chat, arguments: {prompt: Hi}}]}
      - {text: Which city?}
      - {fault: server-error}
      - {chunks: [Thinking, never], pace: {tokens_per_second: 0.002}}";
    let lab = Lab::new();
    let host = host_of(lab.write("host.yaml", config), &peer.url, &["host.yaml"]);
    assert_eq!(send(&lab, &host, &["Go"])["state"], "completed");
    assert_eq!(cancels(&peer), 0, "the next task may answer the question");

    assert_eq!(send(&lab, &host, &["Go"])["state"], "failed");
    eventually("the first cancel", || cancels(&peer) == 1);

    let mut running = lab.start(&["send", &host.url, "Go", "--stream"]);
    running.wait_for("Thinking");
    cancel_latest_task(&lab, &host);
    eventually("the second cancel", || cancels(&peer) == 2);
}

#[test]
fn a_task_that_the_peer_names_only_after_the_cancel_is_canceled() {
    let steps = Counter::default();
    let at_peer = steps.clone();
    let peer = cancelable_peer(move |exchange| {
        at_peer.increment();
        at_peer.wait_for(2, "the host's task to be canceled");
        // This outlasts the time for which the client's own cancel waits for an id.
        std::thread::sleep(std::time::Duration::from_millis(2500));
        exchange.stream().write(task()).hold();
    });
    let lab = Lab::new();
    let host = host_of(&lab, &peer.url, &[]);
    let _running = lab.start(&["send", &host.url, ASK]);
    steps.wait_for(1, "the call to reach the peer");
    cancel_latest_task(&lab, &host);
    steps.increment();
    eventually("the peer's task to be canceled", || cancels(&peer) == 1);
}

#[cfg(unix)]
#[test]
fn a_peers_task_is_canceled_at_a_stop_or_at_the_start_after_a_kill() {
    let lab = Lab::new();
    let peer = lab.mock(&["--delay", "10m"]);
    let open_calls = || -> i64 {
        let database = rusqlite::Connection::open(lab.path("host.db")).unwrap();
        let query = "SELECT count(*) FROM peer_calls WHERE is_open";
        database.query_row(query, [], |row| row.get(0)).unwrap()
    };
    let interrupt_a_call = |signal| {
        let host = host_of(&lab, &peer.url, &[]);
        let _running = lab.start(&["send", &host.url, ASK]);
        eventually("the call to be stored", || open_calls() == 1);
        host.process.signal(signal);
        host.process.finish();
    };
    let latest_is_canceled = || tasks(&lab, &peer)[0]["state"] == "canceled";

    interrupt_a_call("TERM");
    assert!(latest_is_canceled());
    interrupt_a_call("KILL");
    assert!(!latest_is_canceled());
    let _host = host_of(&lab, &peer.url, &[]);
    eventually("the peer's task to be canceled", latest_is_canceled);
    eventually("the call to be closed", || open_calls() == 0);
}
