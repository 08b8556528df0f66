use serde_json::json;

use super::*;
use crate::support::{ANSWER, Canned, card_at};

#[test]
fn a_client_stays_on_the_proxy_in_every_version_binding_and_dialect() {
    let lab = Lab::new();
    let mut calls = 0;
    let mut through = |mock_flags: &[&str], flags: &[&str]| {
        let mock = lab.mock(mock_flags);
        let proxy = proxy(&lab, &mock.url, &[]);
        let run = lab
            .run(&[&["trace", &proxy.url, "Hi", "-o", "json"], flags].concat())
            .exits(0)
            .first_run();
        assert!(
            run["source"].as_str().unwrap().starts_with(&proxy.url),
            "{run}"
        );
        stopped(proxy, 1).says("#1 < passed").never_says("warning");
        assert_eq!(
            checked(&lab, calls)["answer"],
            ANSWER,
            "{mock_flags:?} {flags:?}"
        );
        calls += 1;
    };
    for version in ["0.2", "0.3", "1.0"] {
        for binding in ["jsonrpc", "rest"] {
            through(&["--a2a-version", version], &["--transport", binding]);
        }
    }
    through(&["--dialect", "nova"], &[]);
    through(&["--dialect", "shaker"], &[]);
}

#[test]
fn public_and_extended_cards_lose_grpc_and_signatures_and_the_user_is_told() {
    let mut card = card_at("https://agent.invalid/rest");
    let grpc =
        json!({"url": "agent.invalid:1", "protocolBinding": "GRPC", "protocolVersion": "1.0"});
    card["supportedInterfaces"]
        .as_array_mut()
        .unwrap()
        .push(grpc);
    card["signatures"] = json!([{"protected": "e30", "signature": "AA"}]);
    let enveloped = |card: &Value| json!({"jsonrpc": "2.0", "id": 1, "result": card});
    let extended = enveloped(&card);
    let agent = Canned::with_card(card.clone(), move |exchange| exchange.json(200, &extended));
    let lab = Lab::new();
    let proxy = proxy(&lab, &agent.url, &[]);

    let expected = card_at(&format!("{}/rest", proxy.url));
    for path in [
        "/.well-known/agent.json",
        "/rest/agent/authenticatedExtendedCard",
        "/rest/extendedAgentCard",
    ] {
        assert_eq!(
            Client::send(&proxy.url, &format!("GET {path}"), CALL_HEADERS, "").json(),
            expected
        );
    }
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"GetExtendedAgentCard"}"#;
    assert_eq!(
        Client::send(&proxy.url, "POST /rpc", CALL_HEADERS, call).json(),
        enveloped(&expected)
    );
    stopped(proxy, 2)
        .says_on_stderr("without its GRPC interface")
        .says_on_stderr("without its signatures")
        .says_on_stderr("the card names https://agent.invalid, but calls go to")
        .says("#2 < passed");
    let kept: Value =
        serde_json::from_str(lab.read(&captures(&lab)[1]).lines().nth(1).unwrap()).unwrap();
    assert_eq!(kept["card"], card);
}

#[test]
fn an_agent_under_a_path_or_apart_from_its_card_is_found_at_the_proxys_own_url() {
    let agent = Canned::agent(|exchange| exchange.answer("Hello"));
    let cards = Canned::new(|exchange| {
        if exchange.head.starts_with("GET /b/.well-known/agent.json") {
            exchange.json(200, &card_at("https://agent.invalid/b"));
        } else {
            exchange.json(404, &json!({}));
        }
    });
    let lab = Lab::new();
    let proxy = proxy(
        &lab,
        &format!("{}/b", cards.url),
        &["--endpoint", &agent.url],
    );
    lab.run(&["send", &proxy.url, "Hi"]).exits(0).says("Hello");
    assert!(agent.requests()[0].starts_with("POST /b/message:send "));
}
