//! What a user types, and what a client sends to our servers: a line, and then a body.
#![no_main]

use a2alab_http::{Address, Header};
use a2alab_load::result::{Bound, Threshold};
use a2alab_load::{Share, Stage};
use a2alab_wire::a2a::request::ParsedRequest;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (line, body) = text.split_once('\n').unwrap_or((text, ""));
    _ = (
        line.parse::<Address>(),
        line.parse::<Header>(),
        line.parse::<Stage>(),
        line.parse::<Share>(),
    );
    _ = (
        a2alab_wire::duration::parse(line),
        Threshold::parse(Bound::Max, line),
    );
    let (verb, url) = line.split_once(' ').unwrap_or(("POST", line));
    let body = serde_json::from_str(body).unwrap_or_default();
    for protocol in a2alab_wire::protocols::all() {
        _ = protocol.read_request(url, &body);
    }
    if let Some(call) = ParsedRequest::read(verb, url, &body) {
        _ = (call.prompt(), call.waiting());
    }
});
