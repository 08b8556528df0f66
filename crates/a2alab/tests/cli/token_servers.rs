//! The ways in which real token servers differ from RFC 6749.

use serde_json::{Value, json};

use crate::support::{Canned, Done, Exchange, Lab};

fn token() -> Value {
    json!({"access_token": "the-access-token", "token_type": "Bearer", "expires_in": 3600})
}

fn has_secret_in_form(exchange: &Exchange) -> bool {
    exchange.body.to_string().contains("client_secret=")
}

/// Sends a message to an agent that takes only the token above, with tokens from `server`.
fn send(server: &Canned, flags: &[&str]) -> Done {
    let agent = Canned::agent(|exchange| {
        if exchange.head.contains("Bearer the-access-token") {
            exchange.answer("Hi");
        } else {
            exchange.json(401, &json!({}));
        }
    });
    let client = ["--client-id", "me", "--client-secret", "made-up-secret"];
    let send = ["send", &agent.url, "Hi", "--token-url", &server.url];
    Lab::new().run(&[&send[..], &client, flags].concat())
}

#[test]
fn the_secret_goes_in_the_form_however_basic_is_refused() {
    let refusals = [
        (401, ""),
        (401, "<h1>Unauthorized</h1>"),
        (403, r#"{"message": "Forbidden"}"#),
        (400, r#"{"error": "unauthorized_client"}"#),
        (200, r#"{"error": "bad_client_secret"}"#),
    ];
    for (status, body) in refusals {
        let server = Canned::new(move |exchange| {
            if has_secret_in_form(exchange) {
                // The token runs out at once, so a second one is fetched.
                let mut token = token();
                token["expires_in"] = 0.into();
                exchange.json(200, &token);
            } else {
                exchange.begin(status, "server: tokens").write(body);
            }
        });
        send(&server, &[]).exits(0);
        let requests = server.requests();
        let by_basic = requests.iter().filter(|text| text.contains("Basic "));
        assert!(requests.len() > 2 && by_basic.count() == 1, "{requests:?}");
    }
}

#[test]
fn a_refusal_keeps_its_real_reason() {
    let wrong_scope =
        Canned::new(|exchange| exchange.json(400, &json!({"error": "invalid_scope"})));
    send(&wrong_scope, &[])
        .exits(4)
        .says_on_stderr("invalid_scope");
    assert_eq!(wrong_scope.requests().len(), 1);

    let only_basic = Canned::new(|exchange| {
        let error = if has_secret_in_form(exchange) {
            json!({"error": "invalid_client"})
        } else {
            json!({"error": "access_denied", "error_description": "name an API"})
        };
        exchange.json(403, &error);
    });
    send(&only_basic, &[])
        .exits(4)
        .says_on_stderr("name an API")
        .says_on_stderr("--audience");

    let bare = Canned::new(|exchange| _ = exchange.begin(401, "content-length: 0"));
    send(&bare, &[])
        .exits(4)
        .says_on_stderr("answered HTTP 401");
}

#[test]
fn a_token_is_taken_whatever_stands_beside_it() {
    let oddities = [
        ("token_type", Value::Null, 0),
        ("expires_in", json!(3599.5), 0),
        ("scope", json!(["read", "write"]), 0),
        ("access_token", Value::Null, 4),
    ];
    for (field, value, exit) in oddities {
        let server = Canned::new(move |exchange| {
            let mut reply = token();
            reply[field] = value.clone();
            exchange
                .begin(200, "content-type: text/plain")
                .write(reply.to_string());
        });
        send(&server, &[]).exits(exit);
    }
}

#[test]
fn an_audience_and_resources_are_sent_only_if_given() {
    let server = Canned::new(|exchange| exchange.json(200, &token()));
    send(&server, &[]).exits(0);
    let flags = [
        "--audience",
        "api",
        "--resource",
        "urn:a",
        "--resource",
        "urn:b",
    ];
    send(&server, &flags).exits(0);
    let requests = server.requests();
    assert!(requests[0].ends_with("\"grant_type=client_credentials\""));
    assert!(requests[1].contains("&audience=api&resource=urn%3Aa&resource=urn%3Ab"));
}
