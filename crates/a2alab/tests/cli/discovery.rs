use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;

use crate::support::{Canned, Lab, card_at, refusing_address};

#[test]
fn every_way_of_naming_an_agent_works() {
    let lab = Lab::new();
    let mock = lab.mock(&[]);
    let host = mock.url.trim_start_matches("http://");
    let port = mock.url.rsplit(':').next().unwrap();
    let card = format!("{}/.well-known/agent.json", mock.url);
    let rest = format!("{}/rest", mock.url);
    for (args, binding) in [
        (&[port][..], "jsonrpc"),
        (&[host], "jsonrpc"),
        (&["-a", &card], "jsonrpc"),
        (&[&rest], "rest"),
    ] {
        let run = lab
            .run(&[&["trace", "-o", "json"], args].concat())
            .exits(0)
            .never_says("note:")
            .first_run();
        assert_eq!(run["binding"], binding);
    }
}

#[test]
fn the_older_well_known_path_is_found() {
    let lab = Lab::new();
    let mock = lab.mock(&["--a2a-version", "0.2"]);
    lab.run(&["trace", &mock.url])
        .exits(0)
        .says("A2A 0.2 over JSON-RPC");
    lab.run(&[
        "trace",
        &format!("{}/.well-known/agent-card.json", mock.url),
    ])
    .exits(1)
    .says("HTTP 404");
}

#[test]
fn a_bind_address_in_the_card_gives_way_to_the_users_origin() {
    let agent = Canned::with_card(card_at("http://0.0.0.0:1/a2a"), |exchange| {
        exchange.answer("Hi")
    });
    Lab::new()
        .run(&["trace", &agent.url])
        .exits(0)
        .says_on_stderr("which is where the agent binds");
    assert!(agent.requests()[1].starts_with("POST /a2a/message:stream "));
}

#[test]
fn an_unreachable_address_in_the_card_does_too() {
    let card = card_at(&format!("http://{}.invalid/a2a", "a".repeat(64)));
    let agent = Canned::with_card(card, |exchange| exchange.answer("Hi"));
    let done = Lab::new()
        .run(&["trace", &agent.url, "one", "two"])
        .exits(0);
    assert_eq!(done.stderr.matches("cannot be reached").count(), 1);
}

#[test]
fn with_no_card_the_url_is_tried_in_1_0_and_then_0_3() {
    let agent = Canned::new(|exchange| {
        let id = exchange.body["id"].clone();
        let message = json!({"kind": "message", "messageId": "m", "role": "agent", "parts": [{"kind": "text", "text": "Hi"}]});
        match exchange.body["method"].as_str() {
            None => exchange.json(404, &json!({})),
            Some("message/stream") => {
                _ = exchange.stream().write(format!(
                    "data: {}\n\n",
                    json!({"jsonrpc": "2.0", "id": id, "result": message})
                ))
            }
            Some(_) => exchange.json(
                200,
                &json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "No"}}),
            ),
        }
    });
    let run = Lab::new()
        .run(&["trace", &agent.url, "-o", "json"])
        .exits(0)
        .says_on_stderr("no agent card found")
        .first_run();
    assert_eq!([&run["protocol"], &run["answer"]], ["0.3", "Hi"]);
}

#[test]
fn wait_keeps_trying_while_the_agent_starts() {
    let attempts = AtomicU32::new(0);
    let agent = Canned::new(
        move |exchange| match attempts.fetch_add(1, Ordering::Relaxed) {
            0 => {}
            1 => exchange.json(503, &json!({})),
            2 => exchange.json(200, &card_at("/")),
            _ => exchange.answer("Hi"),
        },
    );
    Lab::new()
        .run(&["trace", &agent.url, "--wait", "1m"])
        .exits(0)
        .says("Canned");
    Lab::new()
        .run(&["trace", &refusing_address().1, "--wait", "300ms"])
        .exits(3);
}

#[test]
fn a_card_that_is_not_json_is_named() {
    let agent = Canned::new(|exchange| {
        _ = exchange
            .begin(200, "content-type: application/json")
            .write("{\"name\": ")
    });
    Lab::new()
        .run(&["trace", &agent.url])
        .says_on_stderr("/.well-known/agent-card.json is not valid JSON");
}

#[test]
fn a_huge_card_or_a_redirect_loop_is_named() {
    let huge = Canned::new(|exchange| exchange.json(200, &json!({"name": "x".repeat(5 << 20)})));
    Lab::new()
        .run(&["trace", &huge.url])
        .exits(2)
        .says_on_stderr("a card may be 4 MiB");
    let looping = Canned::new(|exchange| _ = exchange.begin(302, "location: /again"));
    Lab::new()
        .run(&["trace", &looping.url])
        .exits(3)
        .says_on_stderr("redirects in a loop");
}
