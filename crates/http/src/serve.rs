//! What every server here does with a request before its own protocol begins.

use std::io;
use std::time::Duration;

use a2alab_wire::MIB;
use a2alab_wire::json::Parser;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HOST, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::map_request;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::{Stream, StreamExt};
use serde_json::json;
use subtle::ConstantTimeEq;

use crate::listen::READ_TIMEOUT;

const MAX_REQUEST_SIZE: usize = 16 * MIB;
/// Once read, each takes hundreds of bytes, however few it had in the body.
const MAX_VALUES: usize = 500_000;
pub const EVENT_STREAM: &str = "text/event-stream";

/// A refusal by HTTP status alone.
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

pub async fn read_body(body: Body) -> Result<Bytes, Rejection> {
    read_body_within(body, MAX_REQUEST_SIZE, "a request may be 16 MiB").await
}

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

pub fn require_token(token: Option<&str>, headers: &HeaderMap) -> Result<(), Rejection> {
    let given = header(headers, AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let is_right = |token: &str| {
        given.is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("bearer") && given.as_bytes().ct_eq(token.as_bytes()).into()
        })
    };
    match token.is_none_or(is_right) {
        true => Ok(()),
        false => Err(Rejection(
            StatusCode::UNAUTHORIZED,
            "a valid bearer token is required",
        )),
    }
}

/// The routes so far need the token. Those added later do not.
pub fn guarded<S: Clone + Send + Sync + 'static>(
    routes: Router<S>,
    token: Option<String>,
) -> Router<S> {
    routes.route_layer(map_request(move |request: Request| {
        std::future::ready(require_token(token.as_deref(), request.headers()).map(|()| request))
    }))
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The address that the client used, which is one that it can reach.
pub fn authority(request: &Parts) -> &str {
    let in_uri = request.uri.authority().map(|authority| authority.as_str());
    in_uri
        .or(header(&request.headers, HOST.as_str()))
        .unwrap_or("localhost")
}

/// Frames are made as the client takes them, so nothing queues up behind a slow reader.
pub fn event_stream(frames: impl Stream<Item = String> + Send + 'static) -> Response {
    breakable_event_stream(frames.map(Ok))
}

/// An error drops the connection.
pub fn breakable_event_stream(
    frames: impl Stream<Item = io::Result<String>> + Send + 'static,
) -> Response {
    (
        [(CONTENT_TYPE, EVENT_STREAM), (CACHE_CONTROL, "no-cache")],
        Body::from_stream(frames),
    )
        .into_response()
}

/// The error that drops a connection, once what came before has had time to go out.
pub async fn cut() -> io::Error {
    tokio::time::sleep(Duration::from_millis(20)).await;
    io::ErrorKind::ConnectionAborted.into()
}
