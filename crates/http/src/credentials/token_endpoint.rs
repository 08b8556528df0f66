//! Sends a request to a token server, and puts its reply in the strict form that `oauth2` reads.

use std::io;
use std::time::Duration;

use http::StatusCode;
use http_body_util::{BodyExt, Limited};
use oauth2::basic::BasicErrorResponse;
use oauth2::{HttpRequest, HttpResponse};
use reqwest::Client;
use serde_json::{Value, json};

use crate::error::root_cause;

const MAX_RESPONSE_SIZE: usize = a2alab_wire::MIB;
const TIMEOUT: Duration = Duration::from_secs(10);
/// Starts the error code of a refusal that came with none. Its status follows.
const BARE_REFUSAL: &str = "HTTP ";

pub(super) async fn post(client: Client, request: HttpRequest) -> io::Result<HttpResponse> {
    let failed = |error| io::Error::other(root_cause(error));
    let mut request: reqwest::Request = request.try_into().map_err(failed)?;
    *request.timeout_mut() = Some(TIMEOUT);
    let response = client.execute(request).await.map_err(failed)?;
    let (head, body) = http::Response::from(crate::encoding::decoded(response)).into_parts();
    // None of these is a verdict on the credentials.
    if matches!(head.status.as_u16(), 300..400 | 404 | 405 | 407 | 429 | 500..) {
        return Err(io::Error::other(format!(
            "it answered HTTP {}",
            head.status
        )));
    }
    let body = Limited::new(body, MAX_RESPONSE_SIZE).collect().await;
    let body = body.map_err(io::Error::other)?.to_bytes();
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();

    // Some servers send their errors with status 200.
    let (status, strict) = if head.status.is_success() && !reply["error"].is_string() {
        (StatusCode::OK, strict_token(&reply))
    } else {
        (StatusCode::BAD_REQUEST, strict_error(&reply, head.status))
    };
    let mut response = HttpResponse::new(strict.to_string().into_bytes());
    *response.status_mut() = status;
    Ok(response)
}

/// Returns whether a refusal had only an HTTP status, and no OAuth error.
pub(super) fn is_bare_refusal(refusal: &BasicErrorResponse) -> bool {
    refusal.error().as_ref().starts_with(BARE_REFUSAL)
}

/// Keeps the fields that are used. Servers leave out `token_type`, give `scope` as a list, and
/// write `expires_in` as a string or with a fraction.
fn strict_token(reply: &Value) -> Value {
    let seconds = match &reply["expires_in"] {
        Value::String(text) => text.parse().ok(),
        number => number.as_f64(),
    };
    json!({
        "access_token": reply["access_token"].as_str().filter(|token| !token.is_empty()),
        "token_type": "bearer",
        "expires_in": seconds.filter(|seconds| *seconds >= 0.0).map(|seconds| seconds as u64),
        "refresh_token": reply["refresh_token"].as_str().filter(|token| !token.is_empty()),
    })
}

fn strict_error(reply: &Value, status: StatusCode) -> Value {
    let code = match reply["error"].as_str() {
        Some(code) => code.to_owned(),
        None => format!("{BARE_REFUSAL}{status}"),
    };
    json!({
        "error": code,
        "error_description": reply["error_description"].as_str(),
        "error_uri": reply["error_uri"].as_str(),
    })
}
