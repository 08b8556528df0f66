//! The mock's HTTP routes.

use std::convert::Infallible;
use std::sync::Arc;

use a2alab_wire::MIB;
use a2alab_wire::card::WELL_KNOWN_NAMES;
use a2alab_wire::protocol::Version;
use a2alab_wire::request::{Call, Operation};
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HOST, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::stream;
use jiff::Timestamp;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::performance::Performance;
use super::{EXAMPLE_PROMPT, Mock};
use crate::card::CardSpec;
use crate::listen::READ_TIMEOUT;
use crate::refusal::{Code, Refusal};
use crate::request::{self, REST_PREFIX};

const MAX_REQUEST_SIZE: usize = 16 * MIB;

pub(super) fn router(mock: Mock) -> Router {
    let [new_name, old_name] = WELL_KNOWN_NAMES;
    let mut router = Router::new()
        .route(&format!("/.well-known/{old_name}"), get(card))
        .route("/", post(call))
        .route(&format!("{REST_PREFIX}/{{*route}}"), post(call));
    // An agent from before 0.3 knows only the older name.
    if mock.config.protocols.iter().any(|protocol| protocol.version > Version::V02) {
        router = router.route(&format!("/.well-known/{new_name}"), get(card));
    }
    router.with_state(Arc::new(mock))
}

async fn card(State(mock): State<Arc<Mock>>, request: Request) -> Response {
    // The address that the client used is the one that it can reach.
    let authority = request.uri().authority().map(|authority| authority.as_str());
    let host = authority.or(header(request.headers(), HOST.as_str())).unwrap_or("localhost");
    let spec = CardSpec {
        name: &mock.config.name,
        description: "Streams a fixed reply, whatever it is asked.",
        example: EXAMPLE_PROMPT,
        protocols: &mock.config.protocols,
        streams: mock.config.streams,
        needs_token: mock.config.token.is_some(),
    };
    Json(spec.to_json(&format!("http://{host}"))).into_response()
}

async fn call(State(mock): State<Arc<Mock>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = match timeout(READ_TIMEOUT, to_bytes(body, MAX_REQUEST_SIZE)).await {
        Ok(Ok(body)) => body,
        Ok(Err(_)) => return plain_error(StatusCode::PAYLOAD_TOO_LARGE, "a request may be 16 MiB"),
        Err(_) => return plain_error(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive"),
    };
    if !mock.admits(&head.headers) {
        let refusal = plain_error(StatusCode::UNAUTHORIZED, "a valid bearer token is required");
        return ([(WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    }
    if !mock.script.status.is_success() {
        return plain_error(mock.script.status, "the agent crashed before it could reply");
    }
    match request::read(head.uri.path(), header(&head.headers, "a2a-version"), &body, &mock.config.protocols)
    {
        Ok(call) => mock.reply(call).await,
        Err(refusal) => (*refusal).into_response(),
    }
}

impl Mock {
    fn admits(&self, headers: &HeaderMap) -> bool {
        let given = header(headers, AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
        self.config.token.as_ref().is_none_or(|token| {
            given.is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && given == token)
        })
    }

    async fn reply(&self, call: Call) -> Response {
        let refusal = match call.operation {
            Operation::Send => {
                let (wait, task) =
                    Performance::new(self.script.clone(), call, Timestamp::now()).collect_task();
                sleep(wait).await;
                return Json(task).into_response();
            }
            Operation::Stream if self.config.streams => {
                let headers = [(CONTENT_TYPE, self.script.media_type), (CACHE_CONTROL, "no-cache")];
                return (headers, paced(Performance::new(self.script.clone(), call, Timestamp::now())))
                    .into_response();
            }
            Operation::Stream => "this agent does not stream",
            Operation::Subscribe | Operation::Task => "the mock keeps no tasks",
        };
        let rpc_id = call.rpc_id.unwrap_or_default();
        Refusal {
            code: Code::UnsupportedOperation,
            message: refusal.to_owned(),
            protocol: call.protocol,
            rpc_id,
        }
        .into_response()
    }
}

/// Frames are made as the client takes them, so nothing queues up behind a slow reader.
fn paced(performance: Performance) -> Body {
    Body::from_stream(stream::unfold((performance, Instant::now()), |(mut performance, due)| async move {
        let (wait, frame) = performance.next()?;
        // Counting from when the last frame was due keeps the timer's lateness from adding up.
        let due = due.checked_add(wait)?;
        if !wait.is_zero() {
            sleep_until(due).await;
        }
        Some((Ok::<_, Infallible>(frame), (performance, due)))
    }))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn plain_error(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": {"code": status.as_u16(), "message": message}}))).into_response()
}
