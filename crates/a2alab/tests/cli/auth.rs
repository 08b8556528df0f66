//! Authentication from the card: OAuth, basic, and the extended card.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::support::{Canned, Lab, card_at};

const CLIENT: [&str; 4] = ["--client-id", "me", "--client-secret", "the-client-secret"];

fn oauth_card(token_url: &str) -> Value {
    let mut card = card_at("/");
    let flows =
        json!({"clientCredentials": {"tokenUrl": token_url, "scopes": {"chat": "", "admin": ""}}});
    card["securitySchemes"] = json!({"o": {"oauth2SecurityScheme": {"flows": flows}}});
    card["securityRequirements"] = json!([{"schemes": {"o": {"list": ["chat"]}}}]);
    card
}

/// Starts an agent that numbers its tokens, accepts those from `oldest_good` on, and echoes them.
fn oauth_agent(life: u64, oldest_good: usize) -> Canned {
    let issued = Arc::new(AtomicUsize::new(0));
    Canned::with_card(oauth_card("/token"), move |exchange| {
        if exchange.head.starts_with("POST /token") {
            let token = format!("access-token-{}", issued.fetch_add(1, SeqCst));
            let reply = json!({"access_token": token, "token_type": "Bearer", "expires_in": life, "refresh_token": "refresh-token"});
            return exchange.json(200, &reply);
        }
        let number = exchange
            .head
            .split("Bearer access-token-")
            .nth(1)
            .and_then(|rest| rest[..1].parse::<usize>().ok());
        match number.filter(|number| *number >= oldest_good) {
            Some(number) => exchange.answer(&format!("Number {number} is access-token-{number}.")),
            None => exchange.json(401, &json!({})),
        }
    })
}

#[test]
fn a_token_is_kept_until_it_expires_or_is_refused_and_is_never_recorded() {
    let lab = Lab::new();
    for (life, oldest_good, numbers) in [(3600, 0, [0, 0]), (3600, 1, [1, 1])] {
        let agent = oauth_agent(life, oldest_good);
        let done = lab.run(
            &[
                &[
                    "trace",
                    &agent.url,
                    "a",
                    "b",
                    "--save",
                    "run.jsonl",
                    "-o",
                    "json",
                ][..],
                &CLIENT,
            ]
            .concat(),
        );
        let answers = [0, 1].map(|index| done.json()["runs"][index]["answer"].clone());
        assert_eq!(
            answers,
            numbers.map(|number| format!("Number {number} is **************."))
        );
        assert!(
            !lab.read("run.jsonl").contains("access-token")
                && !lab.read("run.jsonl").contains("the-client-secret")
        );
        assert!(agent.requests()[1].contains("grant_type=client_credentials&scope=chat"));
    }
    let short_lived = oauth_agent(0, 0);
    let done = lab
        .run(
            &[
                &["send", &short_lived.url, "-m", "a", "-m", "b"][..],
                &CLIENT,
            ]
            .concat(),
        )
        .exits(0);
    assert!(
        done.stdout.lines().next() != done.stdout.lines().nth(1),
        "{}",
        done.stdout
    );
    assert!(
        short_lived
            .requests()
            .iter()
            .any(|request| request.contains("grant_type=refresh_token"))
    );
}

#[test]
fn a_load_gets_one_token_for_all_its_streams() {
    let lab = Lab::new();
    let agent = oauth_agent(3600, 0);
    let flags = [
        "load",
        &agent.url,
        "-n",
        "20",
        "--allow",
        "secret-leak,cross-talk",
    ];
    lab.run(&[&flags[..], &CLIENT].concat())
        .exits(0)
        .says("20 completed");
    assert_eq!(
        agent
            .requests()
            .iter()
            .filter(|request| request.contains("grant_type"))
            .count(),
        1
    );
}

#[test]
fn a_refusal_names_the_scheme_and_the_scopes() {
    let lab = Lab::new();
    let agent = oauth_agent(3600, 9);
    let asked = "the card asks for an OAuth 2 access token with the scope chat";
    lab.run(&["send", &agent.url, "hi"])
        .exits(4)
        .says_on_stderr(asked)
        .says_on_stderr("--client-id");
    lab.run(&[&["trace", &agent.url][..], &CLIENT].concat())
        .exits(4)
        .says(asked)
        .says("expired");
}

#[test]
fn the_secret_goes_only_to_a_token_server_that_the_user_named() {
    let server = Canned::new(|exchange| {
        exchange.json(
            401,
            &json!({"error": "invalid_client", "error_description": "not the-client-secret"}),
        )
    });
    let lab = Lab::new();
    let agent = Canned::with_card(oauth_card(&server.url), |exchange| exchange.answer("Hi"));
    let send = [&["send", &agent.url, "hi"][..], &CLIENT].concat();
    lab.run(&send)
        .exits(2)
        .says_on_stderr("which you did not name")
        .says_on_stderr("--token-url");
    assert_eq!(server.requests(), [""; 0]);
    let named = lab.run(&[&send[..], &["--token-url", &server.url]].concat());
    named
        .exits(4)
        .says_on_stderr("invalid_client")
        .says_on_stderr("the scopes chat")
        .never_says("the-client-secret");
    assert!(server.requests()[1].contains("client_secret=the-client-secret"));
}

#[test]
fn basic_credentials_are_sent_and_masked() {
    let mut card = card_at("/");
    card["securitySchemes"] = json!({"b": {"httpAuthSecurityScheme": {"scheme": "Basic"}}});
    let agent = Canned::with_card(card, |exchange| {
        if exchange
            .head
            .contains("authorization: Basic bWU6b3BlbjpzZXNhbWU=")
        {
            exchange.answer("Hello, open:sesame");
        } else {
            exchange.json(401, &json!({}));
        }
    });
    Lab::new()
        .run(&["trace", &agent.url])
        .exits(4)
        .says("--basic");
    Lab::new()
        .run(&["trace", &agent.url, "--basic", "me:open:sesame", "--raw"])
        .says("secret-leak")
        .never_says("sesame");
}

#[test]
fn the_extended_card_needs_the_token() {
    let lab = Lab::new();
    let mock = lab.mock(&["--token", "the-right-token"]);
    lab.run(&["card", &mock.url])
        .exits(0)
        .never_says("members-only");
    lab.run(&["card", &mock.url, "--extended"]).exits(4);
    for version in ["1.0", "0.3", "0.2"] {
        lab.run(&[
            "card",
            &mock.url,
            "--extended",
            "--token",
            "the-right-token",
            "--a2a-version",
            version,
        ])
        .says("members-only");
    }
    lab.run(&["card", &lab.mock(&[]).url, "--extended"])
        .exits(1)
        .says_on_stderr("no extended card");
}

#[test]
fn a_token_may_give_its_life_as_a_string_and_a_broken_token_server_is_unreachable() {
    let send = |status: u16| {
        let agent = Canned::with_card(oauth_card("/token"), move |exchange| {
            if exchange.head.starts_with("POST /token") {
                let token = json!({"access_token": "access-token", "token_type": "Bearer", "expires_in": "3599"});
                exchange.json(status, &token);
            } else {
                exchange.answer("Hi");
            }
        });
        Lab::new().run(&[&["send", &agent.url, "hi"][..], &CLIENT].concat())
    };
    send(200).exits(0);
    send(503)
        .exits(3)
        .says_on_stderr("the token server")
        .says_on_stderr("HTTP 503");
}
