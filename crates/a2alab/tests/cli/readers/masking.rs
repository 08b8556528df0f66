//! A credential that a model or a tool sends in pieces reaches no capture, report or screen.

use serde_json::{Value, json};

use super::mcp;
use super::samples::{self, Sample, anthropic_end, gemini_end, gemini_part, response_with};
use crate::proxy::Client;
use crate::split_secrets::{TOKEN, VENDOR_PREFIX, assert_no_piece, pieces_around, write_chunks};
use crate::support::{Canned, Lab, rules};

/// The samples that have `pieces` as their text, as a tool's arguments, or as notes of progress.
fn streams(pieces: &[&str]) -> Vec<Sample> {
    let each =
        |event: &dyn Fn(&str) -> Value| pieces.iter().map(|piece| event(piece)).collect::<Vec<_>>();
    let mut streams = samples::all(pieces);

    let mut responses = samples::responses(&[]);
    let added = |index| json!({"type": "response.output_item.added", "output_index": index, "item": {"type": "function_call", "call_id": format!("c{index}"), "name": "log"}});
    let delta = |index, piece: &str| json!({"type": "response.function_call_arguments.delta", "output_index": index, "delta": piece});
    responses.text = vec![added(0), added(1)];
    responses.text.extend(
        pieces
            .iter()
            .flat_map(|piece| [delta(0, piece), delta(1, "1")]),
    );
    responses.end = vec![response_with("completed", json!([]))];

    let mut anthropic = samples::anthropic(&[]);
    anthropic.text.push(json!({"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "name": "log"}}));
    anthropic.text.extend(each(&|piece| json!({"type": "content_block_delta", "index": 1, "delta": {"type": "input_json_delta", "partial_json": piece}})));
    anthropic.end = anthropic_end("tool_use");

    let mut gemini = samples::gemini(&[]);
    gemini.text = vec![gemini_part(
        json!({"functionCall": {"name": "log", "willContinue": true}}),
    )];
    gemini.text.extend(each(&|piece| {
        let argument = json!({"jsonPath": "$.line", "stringValue": piece, "willContinue": true});
        gemini_part(json!({"functionCall": {"partialArgs": [argument], "willContinue": true}}))
    }));
    gemini.end = gemini_end("STOP");

    let mut tool = samples::gemini(&[]);
    (tool.protocol, tool.path, tool.request) = ("mcp", "/mcp", mcp::tool_call());
    tool.text = each(&mcp::progress);
    tool.end = vec![mcp::result(json!({"content": []}))];

    streams.extend([responses, anthropic, gemini, tool]);
    streams
}

fn assert_masked_by_the_proxy(secret: &str, headers: &str) {
    for sample in streams(&pieces_around(secret)) {
        let (body, media_type) = (sample.body(&sample.end), sample.media_type);
        let service = Canned::new(move |exchange| {
            if exchange.is_get() {
                return exchange.json(404, &json!({}));
            }
            let chunks: Vec<_> = body.split_inclusive('}').map(str::to_owned).collect();
            write_chunks(exchange, media_type, &chunks);
            exchange.write("0\r\n\r\n");
        });
        let lab = Lab::new();
        let mut proxy = lab.server("proxy", &[&service.url, "--save", "saved", "-v"]);
        let _client = Client::send(
            &proxy.url,
            &format!("POST {}", sample.path),
            headers,
            &sample.request.to_string(),
        );
        assert_no_piece(
            sample.path,
            proxy.process.wait_for("More: a2alab explain secret-leak"),
        );

        let capture = format!("saved/{}", lab.files_in("saved")[0]);
        assert_no_piece(sample.path, &lab.read(&capture));
        let run = lab.run(&["check", &capture, "-o", "json"]).first_run();
        assert_eq!(run["protocol"], sample.protocol);
        assert_eq!(rules(&run), ["secret-leak"], "{run}");
    }
}

#[test]
fn the_requests_own_credential_is_masked() {
    assert_masked_by_the_proxy(TOKEN, &format!("x-api-key: {TOKEN}\r\n"));
}

#[test]
fn a_vendors_key_is_masked() {
    assert_masked_by_the_proxy(&[VENDOR_PREFIX, TOKEN].concat(), "");
}
