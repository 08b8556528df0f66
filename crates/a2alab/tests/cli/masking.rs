//! What is masked and what is not, wherever a credential stands, and the clock of a capture.

use std::sync::mpsc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{Canned, Lab, Mock, card_at, chunk, completed, rules, task};

const EMAIL_HEADER: &str = "X-Auth-Request-Email: alice@example.com";

/// Waits for the proxy's verdict on its first call, and returns the name of that call's capture.
fn first_capture(lab: &Lab, proxy: &mut Mock) -> String {
    proxy.process.wait_for("#1 <");
    let entry = lab.path("saved").read_dir().unwrap().next().unwrap();
    format!("saved/{}", entry.unwrap().file_name().display())
}

fn lines_of_kind(capture: &str, kind: &str) -> Vec<Value> {
    let lines = capture
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line["kind"] == kind).collect()
}

#[tokio::test]
async fn a_models_echo_of_a_token_and_a_key_in_the_body_do_not_reach_the_capture() {
    const PIECES: [&str; 3] = ["qqqq-", "wwww-", "zzzz"];
    let model = Canned::new(|exchange| {
        if exchange.is_get() {
            return exchange.json(404, &json!({}));
        }
        exchange.stream();
        for piece in PIECES {
            let event = json!({"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": {"content": piece}}]});
            exchange.write(format!("data: {event}\n\n"));
        }
        exchange.write("data: [DONE]\n\n");
    });
    let lab = Lab::new();
    let target = format!("{}/v1/chat/completions", model.url);
    let mut proxy = lab.server("proxy", &[&target, "--save", "saved"]);
    let body = json!({"model": "m", "stream": true, "api_key": "key-in-the-body", "messages": [{"role": "user", "content": "Hi"}]});
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap();
    let request = client
        .post(format!("{}/v1/chat/completions", proxy.url))
        .bearer_auth(PIECES.concat())
        .body(body.to_string());
    let response = request.send().await.unwrap().text().await.unwrap();
    assert!(
        PIECES.iter().all(|piece| response.contains(piece)),
        "{response}"
    );

    let capture = lab.read(&first_capture(&lab, &mut proxy));
    assert!(capture.contains("[DONE]"), "{capture}");
    for secret in PIECES.into_iter().chain(["key-in-the-body"]) {
        assert!(!capture.contains(secret), "{capture}");
    }
}

#[test]
fn an_identity_header_is_masked_in_the_request_but_is_no_secret_in_the_answer() {
    const GREETING: &str = "Hello alice@example.com of engineering";
    let agent = Canned::agent(|exchange| exchange.answer(GREETING));
    let lab = Lab::new();
    let mut proxy = lab.server("proxy", &[&agent.url, "--save", "saved"]);
    let groups = "X-Auth-Request-Groups: engineering";
    lab.run(&[
        "trace",
        &proxy.url,
        "-H",
        EMAIL_HEADER,
        "-H",
        groups,
        "--save",
        "own.jsonl",
    ])
    .exits(0);

    for capture in ["own.jsonl".to_owned(), first_capture(&lab, &mut proxy)] {
        let run = lab
            .run(&["check", &capture, "-o", "json"])
            .exits(0)
            .first_run();
        assert_eq!(run["answer"], GREETING);
        let request = lines_of_kind(&lab.read(&capture), "request")[0].to_string();
        assert!(
            request.contains("x-auth-request-email") && !request.contains("alice"),
            "{request}"
        );
    }
}

#[test]
fn a_key_under_a_custom_name_is_masked_in_the_answer_and_reported() {
    let agent = Canned::agent(|exchange| exchange.answer("alice@example.com has opensesame"));
    let lab = Lab::new();
    let mut proxy = lab.server("proxy", &[&agent.url, "--save", "saved"]);
    lab.run(&[
        "trace",
        &proxy.url,
        "-H",
        EMAIL_HEADER,
        "-H",
        "X-Acme-Key: opensesame",
    ])
    .exits(1);

    let capture = first_capture(&lab, &mut proxy);
    let run = lab.run(&["check", &capture, "-o", "json"]).first_run();
    assert_eq!(run["answer"], "alice@example.com has **********");
    assert_eq!(rules(&run), ["secret-leak"]);
}

#[test]
fn a_har_file_is_masked_as_a_capture_would_be() {
    let stream = task() + &chunk("agent.example.com has opensesame") + &completed();
    let headers = json!([{"name": ":authority", "value": "agent.example.com"}, {"name": "X-Acme-Key", "value": "opensesame"}]);
    let request = json!({"method": "POST", "url": "https://agent.example.com/message:stream", "headers": headers});
    let response =
        json!({"status": 200, "content": {"mimeType": "text/event-stream", "text": stream}});
    let har = json!({"log": {"entries": [{"request": request, "response": response}]}});
    let lab = Lab::new();
    lab.write("page.har", har.to_string());
    let run = lab.run(&["check", "page.har", "-o", "json"]).first_run();
    assert_eq!(run["answer"], "agent.example.com has **********");
    assert_eq!(rules(&run), ["secret-leak"]);
}

#[test]
fn a_request_starts_after_its_oauth_token_has_come() {
    let (issued, issue_times) = mpsc::channel();
    let agent = Canned::with_card(card_at("/"), move |exchange| {
        if !exchange.head.starts_with("POST /token") {
            return exchange.answer("Hello");
        }
        // A slow token server makes a start from before the fetch unmistakable.
        std::thread::sleep(Duration::from_millis(50));
        _ = issued.send(Timestamp::now());
        exchange.json(
            200,
            &json!({"access_token": "access-token", "token_type": "Bearer"}),
        );
    });
    let lab = Lab::new();
    let token_url = format!("{}/token", agent.url);
    let flags = [
        &agent.url,
        "--client-id",
        "me",
        "--client-secret",
        "the-secret",
        "--token-url",
        &token_url,
    ];
    let assert_started_after_token = |capture: &str| {
        let request = &lines_of_kind(&lab.read(capture), "request")[0];
        let started: Timestamp = request["started"].as_str().unwrap().parse().unwrap();
        let issued_at = issue_times.try_recv().unwrap();
        assert!(
            issued_at <= started,
            "started at {started}, but the token came at {issued_at}"
        );
    };

    lab.run(&[&["trace", "--save", "own.jsonl"], &flags[..]].concat())
        .exits(0);
    assert_started_after_token("own.jsonl");

    let mut proxy = lab.server("proxy", &[&flags[..], &["--save", "saved"]].concat());
    lab.run(&["send", &proxy.url, "Hi"]).exits(0);
    assert_started_after_token(&first_capture(&lab, &mut proxy));
}
