//! Subscriptions and push notifications for a task that waits for the user.

use a2alab_wire::a2a::A2aVariant;
use serde_json::{Value, json};

use crate::support::rpc::{call, envelope, message, post_json};
use crate::support::{Canned, Lab, Mock, card_at, event, eventually, testdata};

fn asking_mock(lab: &Lab) -> Mock {
    let script = "replies: [{steps: [{ask: Which city?}, {say: Sunny.}]}]";
    lab.write("ask.yaml", script).mock(&["ask.yaml"])
}

/// Starts servers on which the message "A trip" leaves a task waiting, and "approve" completes it.
fn servers(lab: &Lab) -> [Mock; 2] {
    let config = testdata("frozen/host-config-v1.yaml");
    [
        asking_mock(lab),
        lab.server("serve", &[&config, "--db", ":memory:"]),
    ]
}

async fn waiting_task(server: &Mock, message_id: &str) -> Value {
    let mut reply = call(&server.url, "SendMessage", message(message_id, "A trip")).await;
    assert_eq!(
        reply["task"]["status"]["state"],
        "TASK_STATE_INPUT_REQUIRED"
    );
    reply["task"]["id"].take()
}

/// Ends a waiting task in `state`, by answering or by canceling it.
async fn end_task(server: &Mock, id: &Value, state: &str) {
    if state == "canceled" {
        call(&server.url, "CancelTask", json!({"id": id})).await;
        return;
    }
    let mut answer = message(&format!("answer to {id}"), "approve");
    answer["message"]["taskId"] = id.clone();
    call(&server.url, "SendMessage", answer).await;
}

#[tokio::test]
async fn a_subscription_lasts_until_the_task_is_answered_or_canceled() {
    for server in servers(&Lab::new()) {
        for state in ["completed", "canceled"] {
            let id = waiting_task(&server, state).await;
            let subscribe = envelope("SubscribeToTask", json!({"id": id}));
            let stream = post_json(&server.url, &subscribe).send().await.unwrap();
            end_task(&server, &id, state).await;

            let body = stream.text().await.unwrap();
            assert_eq!(body.matches(r#""task":"#).count(), 1, "{body}");
            let last = body.trim_end().lines().last().unwrap();
            assert!(last.contains(&state.to_uppercase()), "{body}");
        }
    }
}

#[tokio::test]
async fn a_webhook_of_0_3_is_told_that_the_task_waits_and_how_it_ends() {
    for server in servers(&Lab::new()) {
        for ending in ["completed", "canceled"] {
            let receiver = Canned::new(|exchange| exchange.json(200, &json!({})));
            let wait_for_state = |state: &str| {
                let field = format!(r#""state":"{state}""#);
                let has_state = |posted: &String| posted.contains(&field);
                eventually(state, || receiver.requests().iter().any(has_state));
            };
            let id = waiting_task(&server, ending).await;
            let config = json!({"taskId": id, "pushNotificationConfig": {"url": receiver.url}});
            call(&server.url, "tasks/pushNotificationConfig/set", config).await;
            wait_for_state("input-required");
            end_task(&server, &id, ending).await;
            wait_for_state(ending);
        }
    }
}

#[tokio::test]
async fn a_webhook_follows_a_decision_that_is_made_by_route() {
    let lab = Lab::new();
    let [_, host] = servers(&lab);
    let receiver = Canned::new(|exchange| exchange.json(200, &json!({})));
    let mut params = message("1", "A trip");
    params["configuration"] = json!({"taskPushNotificationConfig": {"url": receiver.url}});
    let reply = call(&host.url, "SendMessage", params).await;
    let has_posted = |state| receiver.requests().concat().contains(state);
    eventually("the wait", || has_posted("TASK_STATE_INPUT_REQUIRED"));

    let parts = reply["task"]["status"]["message"]["parts"]
        .as_array()
        .unwrap();
    for waiting_call in parts.iter().filter_map(|part| part.get("data")) {
        let decision = json!({"operation_id": waiting_call["operation_id"]});
        let route = format!("{}/operation/validate", host.url);
        post_json(&route, &decision).send().await.unwrap();
    }
    eventually("the end", || has_posted("TASK_STATE_COMPLETED"));
}

#[test]
fn the_push_probe_passes_in_every_protocol_when_the_mock_asks_at_once() {
    let lab = Lab::new();
    let mock = asking_mock(&lab);
    for A2aVariant { version, binding } in A2aVariant::all() {
        let probe = [
            "probe", &mock.url, "-m", "A trip", "--push", "--only", "push",
        ];
        let protocol = [
            "--a2a-version",
            version.name(),
            "--transport",
            binding.name(),
        ];
        lab.run(&[&probe[..], &protocol].concat())
            .exits(0)
            .says("the task's end was posted");
    }
}

#[test]
fn subscribe_returns_when_the_task_began_to_wait_just_before_it() {
    let task = |state| json!({"id": "t", "contextId": "c", "status": {"state": state}});
    let agent = Canned::new(move |exchange| {
        if exchange.head.contains(":subscribe") {
            let snapshot = event(json!({"task": task("TASK_STATE_INPUT_REQUIRED")}));
            exchange.stream().write(snapshot).hold();
        } else if exchange.head.contains("/tasks/t") {
            exchange.json(200, &task("TASK_STATE_WORKING"));
        } else {
            exchange.json(200, &card_at("/"));
        }
    });
    let args = [
        "task",
        "subscribe",
        &agent.url,
        "t",
        "--timeout",
        "1h",
        "-o",
        "json",
    ];
    assert_eq!(Lab::new().run(&args).json()["state"], "input-required");
}
