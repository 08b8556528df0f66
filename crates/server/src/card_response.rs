//! Responds with a card that clients can cache and revalidate (A2A 1.0 §8.6.1).

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use a2alab_http::serve;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH, LAST_MODIFIED};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use serde_json::Value;

/// A card is never fresh without asking, since another agent may take the same port at any time.
const CACHING: &str = "max-age=0, must-revalidate";

/// When this process first served a card. No card changes while its server runs.
static FIRST_SERVED: LazyLock<String> = LazyLock::new(|| {
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&Timestamp::now());
    date.unwrap_or_default()
});

/// Responds with `card`, or with 304 if the request's headers show that the client has it.
pub fn card_response(card: &Value, request: &HeaderMap) -> Response {
    let body = card.to_string();
    let mut hasher = DefaultHasher::new();
    body.hash(&mut hasher);
    let tag = format!("\"{:016x}\"", hasher.finish());
    let is_unchanged = has_tag(request, &tag);
    let caching = [(ETAG, tag), (CACHE_CONTROL, CACHING.to_owned())];
    if is_unchanged {
        return (StatusCode::NOT_MODIFIED, caching).into_response();
    }
    let content = [
        (CONTENT_TYPE, "application/json"),
        (LAST_MODIFIED, FIRST_SERVED.as_str()),
    ];
    (caching, content, body).into_response()
}

/// Returns whether `If-None-Match` matches `tag`. The comparison is weak (RFC 9110 §13.1.2).
fn has_tag(request: &HeaderMap, tag: &str) -> bool {
    serve::header_items(request, IF_NONE_MATCH.as_str())
        .any(|given| given == "*" || given.trim_start_matches("W/") == tag)
}
