//! Builds requests and calls for this crate's tests.

use a2alab_capture::{Chunk, End, Ending, Record, Request, Response};
use serde_json::Value;

use crate::RecordedCall;

pub const CHAT: &str = "/v1/chat/completions";
pub const RECORDED_AT: &str = "2026-03-01T10:00:00Z";

pub fn request(path: &str, body: &Value) -> Request {
    Request {
        started: Some(RECORDED_AT.to_owned()),
        method: "POST".to_owned(),
        url: format!("http://service{path}"),
        body: body.to_string(),
        ..Request::default()
    }
}

/// Makes a call that got HTTP 200 with these chunks.
pub fn call(request: Request, chunks: &[&str]) -> RecordedCall {
    let mut call = RecordedCall::new(request);
    call.add(Record::Response(Response {
        status: 200,
        ..Response::default()
    }));
    for chunk in chunks {
        call.add(Record::Chunk(Chunk::new(None, (*chunk).to_owned())));
    }
    call.add(Record::End(End::new(None, Ending::Closed)));
    call
}
