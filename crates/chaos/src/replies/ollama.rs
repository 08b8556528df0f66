//! Replies in Ollama's own API, which the mock model does not serve.

use a2alab_http::player::{Piece, PlannedHead, ResponsePlan};
use a2alab_replay::ReadRequest;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use futures_util::stream;
use serde_json::{Value, json};

use super::model::ModelReply;

/// Returns `None` for a reply with a tool call, whose arguments cannot be cut in this API.
pub(super) fn reply(request: &ReadRequest<'_>, reply: &ModelReply) -> Option<ResponsePlan> {
    if !reply.tool_calls.is_empty() {
        return None;
    }
    let reason = if reply.hits_token_limit {
        "length"
    } else {
        "stop"
    };
    if request.body["stream"] == false {
        let whole = line(request, &reply.text, Some(reason));
        return Some(ResponsePlan::of_json(StatusCode::OK, whole));
    }
    let words = reply.text.split_inclusive(' ');
    let mut lines: Vec<_> = words.map(|word| line(request, word, None)).collect();
    lines.push(line(request, "", Some(reason)));
    let mut head = PlannedHead::default();
    head.headers.insert(
        CONTENT_TYPE,
        HeaderValue::from_static("application/x-ndjson"),
    );
    let pieces = lines
        .into_iter()
        .map(|line| Piece::Data(line.into()).at_once());
    Some(ResponsePlan::new(head, stream::iter(pieces)))
}

/// Returns an error, which has the same form as a body and in a stream.
pub(super) fn error(message: &str) -> String {
    format!("{}\n", json!({"error": message}))
}

fn line(request: &ReadRequest<'_>, text: &str, done_reason: Option<&str>) -> String {
    let mut line = json!({"model": request.body["model"], "done": done_reason.is_some()});
    if request.path.ends_with("/generate") {
        line["response"] = text.into();
    } else {
        line["message"] = json!({"role": "assistant", "content": text});
    }
    if let Some(reason) = done_reason {
        line["done_reason"] = Value::from(reason);
    }
    format!("{line}\n")
}
