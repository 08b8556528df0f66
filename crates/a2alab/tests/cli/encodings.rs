//! Compressed cards, replies, tokens and files, and encodings that cannot be decoded.

use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::json;

use crate::support::{Canned, Exchange, Lab, card_at, chunk, completed, event, rules, task};

const JSON: &str = "application/json";
const STREAM: &str = "text/event-stream";

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn compress(encoding: &str, text: &[u8]) -> Vec<u8> {
    match encoding {
        "gzip" | "x-gzip" => gzip(text),
        "deflate" => {
            let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(text).unwrap();
            encoder.finish().unwrap()
        }
        // One stored meta-block and an empty last one, as in RFC 7932 §9.2.
        "br" => {
            let header = ((text.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes();
            [&header[..3], text, &[3]].concat()
        }
        "zstd" => [b"\x28\xb5\x2f\xfd", text].concat(),
        _ => text.to_vec(),
    }
}

fn reply(exchange: &mut Exchange, media_type: &str, encoding: &str, text: impl ToString) {
    let headers = format!("content-type: {media_type}\r\ncontent-encoding: {encoding}");
    let body = compress(encoding, text.to_string().as_bytes());
    exchange.begin(200, &headers).write(body);
}

/// Starts an agent that sends its card in one encoding, and its replies in another.
fn agent(of_card: &'static str, of_reply: &'static str) -> Canned {
    Canned::new(move |exchange| {
        if exchange.is_get() {
            reply(exchange, JSON, of_card, card_at("/"));
        } else if exchange.head.contains(":stream") {
            let body = task() + &chunk("Hello") + &completed();
            reply(exchange, STREAM, of_reply, body);
        } else {
            let message =
                json!({"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Hello"}]});
            reply(exchange, JSON, of_reply, json!({"message": message}));
        }
    })
}

#[test]
fn cards_replies_and_streams_are_decoded() {
    let lab = Lab::new();
    for encoding in ["x-gzip", "deflate", "br", "none", "utf-8"] {
        let agent = agent(encoding, encoding);
        lab.run(&["card", &agent.url]).says("Canned");
        lab.run(&["send", &agent.url, "hi"]).exits(0).says("Hello");
        lab.run(&["trace", &agent.url, "hi", "--save", "run.jsonl"])
            .exits(0);
        let saved = lab.run(&["check", "run.jsonl", "-o", "json"]).exits(0);
        assert_eq!(saved.first_run()["answer"], "Hello", "{encoding}");
        lab.run(&["load", &agent.url, "-m", "hi", "-c", "1", "-n", "2"])
            .exits(0);
    }
}

#[test]
fn the_proxy_reads_a_compressed_card_and_stream() {
    let lab = Lab::new();
    let agent = agent("br", "deflate");
    let mut proxy = lab.server("proxy", &[&agent.url]);
    lab.run(&["send", &proxy.url, "hi", "--stream"])
        .exits(0)
        .says("Hello");
    proxy.process.wait_for("#1 < passed");
}

#[test]
fn an_encoding_that_cannot_be_decoded_is_named_and_nothing_else_is_blamed() {
    let lab = Lab::new();
    let in_reply = agent("none", "zstd");
    let trace = ["trace", &in_reply.url, "hi", "--save", "run.jsonl"];
    for command in [&trace[..], &["check", "run.jsonl"]] {
        let done = lab.run(&[command, &["-o", "json"]].concat());
        let run = done.exits(1).says("zstd").first_run();
        assert_eq!(run["error"]["kind"], "undecodable");
        assert_eq!(rules(&run), [""; 0]);
    }
    lab.run(&["send", &in_reply.url, "hi"])
        .exits(1)
        .says_on_stderr("zstd");
    lab.run(&["load", &in_reply.url, "-m", "hi", "-c", "1", "-n", "1"])
        .exits(1)
        .says("zstd");
    lab.run(&["card", &agent("zstd", "none").url])
        .exits(1)
        .says_on_stderr("zstd");
}

#[test]
fn a_compressed_refusal_still_leads_to_the_older_version() {
    let agent = Canned::new(|exchange| {
        let id = exchange.body["id"].clone();
        if exchange.is_get() {
            exchange.json(404, &json!({}));
        } else if exchange.body["method"] == "SendMessage" {
            let error = json!({"code": -32601, "message": "Method not found"});
            let body = json!({"jsonrpc": "2.0", "id": id, "error": error});
            reply(exchange, JSON, "gzip", body);
        } else {
            let parts = json!([{"kind": "text", "text": "Hello"}]);
            let result =
                json!({"kind": "message", "messageId": "m", "role": "agent", "parts": parts});
            exchange.json(200, &json!({"jsonrpc": "2.0", "id": id, "result": result}));
        }
    });
    Lab::new()
        .run(&["send", &agent.url, "hi"])
        .exits(0)
        .says("Hello");
}

#[test]
fn a_token_and_a_file_are_decoded() {
    let agent = Canned::new(|exchange| {
        if exchange.head.starts_with("POST /token") {
            let token = json!({"access_token": "the-access-token", "token_type": "Bearer"});
            reply(exchange, JSON, "gzip", token);
        } else if exchange.head.starts_with("GET /notes.txt") {
            reply(exchange, "text/plain", "deflate", "The notes");
        } else if exchange.is_get() {
            exchange.json(200, &card_at("/"));
        } else {
            let mut lines = exchange.head.lines();
            let host = lines.find_map(|line| line.strip_prefix("host: ")).unwrap();
            let parts = json!([{"url": format!("http://{host}/notes.txt")}]);
            let message = json!({"messageId": "m", "role": "ROLE_AGENT", "parts": parts});
            exchange.json(200, &json!({"message": message}));
        }
    });
    let lab = Lab::new();
    let token_url = format!("{}/token", agent.url);
    let client = ["--client-id", "me", "--client-secret", "the-client-secret"];
    let files = ["--save-files", "files", "--fetch-urls"];
    let send = ["send", &agent.url, "hi", "--token-url", &token_url];
    lab.run(&[&send[..], &client, &files].concat()).exits(0);
    assert!(
        agent
            .requests()
            .concat()
            .contains("Bearer the-access-token")
    );
    assert_eq!(lab.read("files/notes.txt"), "The notes");
}

#[test]
fn serve_decodes_its_model() {
    let model = Canned::new(|exchange| {
        let choice = json!({"delta": {"content": "Hello"}, "finish_reason": "stop"});
        reply(
            exchange,
            STREAM,
            "gzip",
            event(json!({"choices": [choice]})),
        );
    });
    let lab = Lab::new();
    let host = lab.server("serve", &["--db", "host.db", "--model-url", &model.url]);
    lab.run(&["send", &host.url, "hi"]).exits(0).says("Hello");
}

#[test]
fn a_card_that_inflates_past_its_limit_is_refused() {
    let agent = Canned::new(|exchange| reply(exchange, JSON, "gzip", " ".repeat(5 << 20)));
    Lab::new()
        .run(&["card", &agent.url])
        .exits(2)
        .says_on_stderr("a card may be 4 MiB");
}
