//! Helpers that every server here shares: body limits, bearer tokens and event streams.

use std::time::Duration;

use a2alab_wire::MIB;
use a2alab_wire::json::Parser;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::header::{
    AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HOST, ORIGIN, WWW_AUTHENTICATE,
};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::map_request;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::{Stream, StreamExt};
use serde_json::json;
use subtle::ConstantTimeEq;

use crate::player::{Clock, Piece, PlannedHead, ResponsePlan, TimedPiece};

/// How long a client has to send a request's head, and again to send its body.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REQUEST_SIZE: usize = 16 * MIB;
/// The most JSON keys and values in a request. Once parsed, each takes hundreds of bytes, however
/// few it had in the body.
const MAX_VALUES: usize = 500_000;
pub const EVENT_STREAM: &str = "text/event-stream";

/// Refuses a request with an HTTP status and a message, before any protocol has read it.
#[derive(Debug)]
pub struct Rejection(pub StatusCode, pub &'static str);

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let Self(status, message) = self;
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (
            status,
            challenge,
            Json(json!({"error": {"code": status.as_u16(), "message": message}})),
        )
            .into_response()
    }
}

/// Reads a request's body, within the default limits on its size and time.
pub async fn read_body(body: Body) -> Result<Bytes, Rejection> {
    read_body_within(body, MAX_REQUEST_SIZE, "a request may be 16 MiB").await
}

/// Reads a body of at most `limit` bytes. `if_larger` is the message that refuses a larger one.
pub async fn read_body_within(
    body: Body,
    limit: usize,
    if_larger: &'static str,
) -> Result<Bytes, Rejection> {
    match tokio::time::timeout(READ_TIMEOUT, to_bytes(body, limit)).await {
        Ok(Ok(body)) if body.len() > MAX_VALUES && Parser::count(&body) > MAX_VALUES => {
            Err(Rejection(
                StatusCode::PAYLOAD_TOO_LARGE,
                "a request may hold 500,000 JSON keys and values",
            ))
        }
        Ok(Ok(body)) => Ok(body),
        Ok(Err(_)) => Err(Rejection(StatusCode::PAYLOAD_TOO_LARGE, if_larger)),
        Err(_) => Err(Rejection(
            StatusCode::REQUEST_TIMEOUT,
            "the request's body did not arrive",
        )),
    }
}

/// Checks that the request has `token` as its bearer token. With no `token`, every request passes.
pub fn require_token(token: Option<&str>, headers: &HeaderMap) -> Result<(), Rejection> {
    let Some(token) = token else { return Ok(()) };
    let authorization = header(headers, AUTHORIZATION.as_str()).unwrap_or_default();
    if let Some((scheme, given)) = authorization.split_once(' ')
        && scheme.eq_ignore_ascii_case("bearer")
        && bool::from(given.as_bytes().ct_eq(token.as_bytes()))
    {
        return Ok(());
    }
    Err(Rejection(
        StatusCode::UNAUTHORIZED,
        "a valid bearer token is required",
    ))
}

/// Requires the bearer token on the routes that `routes` has now. Those added later stay public.
pub fn guarded<S: Clone + Send + Sync + 'static>(
    routes: Router<S>,
    token: Option<String>,
) -> Router<S> {
    routes.route_layer(map_request(move |request: Request| {
        std::future::ready(require_token(token.as_deref(), request.headers()).map(|()| request))
    }))
}

/// Returns a header's value, if it is there and is text.
pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Iterates over the comma-separated items of every header of this name.
pub fn header_items<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> {
    let values = headers
        .get_all(name)
        .into_iter()
        .filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim)
}

/// Returns the host and port that the client used, which it is therefore known to reach.
pub fn authority(request: &Parts) -> &str {
    let in_uri = request.uri.authority().map(|authority| authority.as_str());
    in_uri
        .or(header(&request.headers, HOST.as_str()))
        .unwrap_or("localhost")
}

/// Returns whether a page of another origin has sent the request.
///
/// The listener has checked the request's host, so an origin with that host is the server's own.
pub fn has_foreign_origin(request: &Parts) -> bool {
    let Some(origin) = request.headers.get(ORIGIN) else {
        return false;
    };
    let parts = origin.to_str().unwrap_or_default().split_once("://");
    parts.is_none_or(|(_, origin)| origin != authority(request))
}

/// Responds with these SSE frames, each as soon as it is ready and the client can take it.
pub fn event_stream(frames: impl Stream<Item = String> + Send + 'static) -> Response {
    let pieces = frames.map(|frame| Piece::Data(frame.into()).at_once());
    event_stream_plan(pieces).play_body(Clock::start())
}

/// Plans a response that has the headers of an event stream.
pub fn event_stream_plan(pieces: impl Stream<Item = TimedPiece> + Send + 'static) -> ResponsePlan {
    let headers = HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM)),
        (CACHE_CONTROL, HeaderValue::from_static("no-cache")),
    ]);
    ResponsePlan::new(
        PlannedHead {
            headers,
            ..PlannedHead::default()
        },
        pieces,
    )
}
