//! Servers that close a connection without saying so, just as the next request arrives on it.

use serde_json::{Value, json};

use crate::support::{Canned, Exchange, Lab, card_at};

/// Answers as if the connection stayed usable, and closes it at the next request.
fn answer_and_close_late(exchange: &mut Exchange, status: u16, body: &Value) {
    let body = body.to_string();
    let headers = format!(
        "content-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    exchange
        .write(format!("HTTP/1.1 {status} \r\n{headers}\r\n\r\n{body}"))
        .hold();
}

/// Crashes on a message that says "crash" or is no JSON, and knows no other route.
fn crashing_agent() -> Canned {
    Canned::new(|exchange| {
        if exchange.head.contains("/.well-known/") {
            exchange.json(200, &card_at("/"));
        } else if exchange.body.is_string() || exchange.body.to_string().contains("crash") {
            answer_and_close_late(exchange, 500, &json!({}));
        } else if exchange.head.contains("message:stream") {
            exchange.answer("Hello.");
        } else {
            exchange.json(404, &json!({}));
        }
    })
}

#[test]
fn the_probe_after_a_crash_is_judged_on_its_own_request() {
    let agent = crashing_agent();
    let only = "invalid-json,unknown-method";
    let report = Lab::new()
        .run(&["probe", &agent.url, "--only", only, "-o", "json"])
        .json();
    let outcomes = [0, 1].map(|index| report["probes"][index]["outcome"].clone());
    assert_eq!(outcomes, ["fail", "pass"]);
}

#[test]
fn the_message_after_a_crash_arrives_directly_and_through_the_proxy() {
    let lab = Lab::new();
    let agent = crashing_agent();
    let proxy = lab.server("proxy", &[&agent.url]);
    for url in [&agent.url, &proxy.url] {
        let report = lab.run(&["trace", url, "crash", "Hi", "-o", "json"]).json();
        assert_eq!(report["runs"][0]["http_status"], 500);
        assert_eq!(report["runs"][1]["answer"], "Hello.");
    }
}

#[test]
fn a_load_counts_each_crash_as_what_it_is() {
    let agent = crashing_agent();
    Lab::new()
        .run(&["load", &agent.url, "-m", "crash", "-n", "4", "-c", "1"])
        .exits(1);
    let requests = agent.requests();
    assert_eq!(
        requests
            .iter()
            .filter(|request| request.contains("crash"))
            .count(),
        4
    );
}

#[test]
fn a_message_is_sent_once_and_not_over_the_cards_connection() {
    for (is_answered, code) in [(true, 0), (false, 3)] {
        let agent = Canned::new(move |exchange| {
            if exchange.is_get() {
                answer_and_close_late(exchange, 200, &card_at("/"));
            } else if is_answered {
                exchange.answer("Hello.");
            }
        });
        Lab::new().run(&["send", &agent.url, "Hi"]).exits(code);
        let requests = agent.requests();
        assert_eq!(
            requests
                .iter()
                .filter(|request| request.starts_with("POST"))
                .count(),
            1
        );
    }
}
