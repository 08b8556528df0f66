//! A client that hangs up: the capture keeps the true ending.

use serde_json::json;

use super::*;
use crate::support::Canned;

fn message_event(text: &str) -> String {
    let message = json!({"messageId": text, "contextId": "c", "role": "ROLE_AGENT", "parts": [{"text": text}]});
    format!("data: {}\n\n", json!({"message": message}))
}

fn saved_ending(lab: &Lab) -> Value {
    let capture = lab.read(&captures(lab)[0]);
    let end: Value = serde_json::from_str(capture.lines().last().unwrap()).unwrap();
    end["how"].clone()
}

#[test]
fn a_stream_of_messages_that_the_client_leaves_early_is_interrupted_and_does_not_pass() {
    let (client_left, wait_for_client) = std::sync::mpsc::channel::<()>();
    let wait_for_client = std::sync::Mutex::new(wait_for_client);
    let agent = Canned::agent(move |exchange| {
        exchange.stream().write(message_event("The dose is "));
        _ = wait_for_client.lock().unwrap().recv();
        exchange
            .write(message_event("not "))
            .write(message_event("safe."));
    });
    let lab = Lab::new();
    let mut proxy = proxy(&lab, &agent.url, &[]);
    Client::stream(&proxy.url, "").chunk();
    proxy.process.wait_for("#1 <");
    drop(client_left);

    stopped(proxy, 1)
        .says("the client went away")
        .never_says("#1 < passed");
    assert_eq!(saved_ending(&lab), "interrupted");
    lab.run(&["check", &captures(&lab)[0]]).exits(1);
}

#[test]
fn a_single_message_passes_though_the_client_hangs_up_at_once() {
    let agent = Canned::agent(|exchange| _ = exchange.stream().write(message_event("Hello.")));
    let lab = Lab::new();
    let proxy = proxy(&lab, &agent.url, &[]);
    Client::stream(&proxy.url, "").chunk();

    stopped(proxy, 1).says("#1 < passed");
    assert_eq!(saved_ending(&lab), "closed");
    lab.run(&["check", &captures(&lab)[0]]).exits(0);
}
