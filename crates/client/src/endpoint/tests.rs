use a2alab_wire::a2a::card::Card;
use serde_json::{Value, json};

use super::*;

fn chosen(address: &str, card: Value, adjust: impl FnOnce(&mut Settings)) -> (String, usize) {
    let mut settings = Settings::new(address.parse().unwrap());
    adjust(&mut settings);
    let url = settings
        .address
        .0
        .join("/.well-known/agent-card.json")
        .unwrap();
    let found = FoundCard {
        card: Card { json: card },
        url,
        is_above_address: settings.address.0.path() != "/",
    };
    let EndpointChoice { endpoint, notices } = choose(&settings, Some(&found));
    (
        format!("{} {}", endpoint.url, endpoint.protocol),
        notices.len(),
    )
}

fn two_bindings() -> Value {
    json!({"supportedInterfaces": [
        {"url": "agent:50051", "protocolBinding": "GRPC", "protocolVersion": "0.3"},
        {"url": "http://127.0.0.1:8000/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"},
        {"url": "/rest", "protocolBinding": "HTTP+JSON", "protocolVersion": "0.3"},
    ]})
}

#[test]
fn the_first_interface_that_fits_is_taken() {
    assert_eq!(
        chosen("8000", two_bindings(), |_| {}),
        ("http://localhost:8000/rpc A2A 1.0 over JSON-RPC".into(), 0)
    );
    let rest = (
        "http://localhost:8000/rest A2A 0.3 over HTTP+JSON".to_owned(),
        0,
    );
    assert_eq!(
        chosen("8000", two_bindings(), |settings| settings.binding =
            Some(Binding::Rest)),
        rest
    );
    assert_eq!(chosen("localhost:8000/rest", two_bindings(), |_| {}), rest);
}

#[test]
fn grpc_keeps_its_port_on_the_users_host() {
    let card = |url| json!({"supportedInterfaces": [{"url": url, "protocolBinding": "GRPC", "protocolVersion": "1.0"}]});
    assert_eq!(
        chosen("agent:80", card("[::]:50051"), |_| {}).0,
        "http://agent:50051/ A2A 1.0 over gRPC"
    );
    assert_eq!(
        chosen("https://agent", card("rpc.invalid:9"), |_| {}).0,
        "https://rpc.invalid:9/ A2A 1.0 over gRPC"
    );
}

#[test]
fn a_bind_address_gives_way_to_the_users_origin_with_a_notice() {
    assert_eq!(
        chosen("8041", two_bindings(), |_| {}),
        ("http://localhost:8041/rpc A2A 1.0 over JSON-RPC".into(), 1)
    );
}

#[test]
fn another_host_is_followed_and_an_unlisted_endpoint_is_kept() {
    let card = json!({"url": "https://agent.invalid/a2a", "protocolVersion": "0.3.0"});
    assert_eq!(
        chosen("8000", card.clone(), |_| {}).0,
        "https://agent.invalid/a2a A2A 0.3 over JSON-RPC"
    );
    assert_eq!(
        chosen("localhost:8000/b", card, |_| {}).0,
        "http://localhost:8000/b A2A 0.3 over JSON-RPC"
    );
}
