//! The model's HTTP routes, and all of its waiting.

use std::sync::Arc;
use std::time::Duration;
use std::{future, io};

use a2alab_wire::MIB;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::stream;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::credentials::Credentials;
use crate::exchange::Exchange;
use crate::failure::{Cause, Failure};
use crate::journal::Entry;
use crate::performance::{Ending, Frames, Performance};
use crate::prompt::clipped;
use crate::{Api, Model};

const MAX_REQUEST_SIZE: usize = 16 * MIB;
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_MODEL: &str = "mock";

pub(crate) fn router(model: Arc<Model>) -> Router {
    let mut routes = Router::new()
        .route("/models", get(models))
        .route("/journal", get(journal));
    for api in Api::ALL {
        routes = routes.route(
            api.path(),
            post(move |model, request| call(model, Some(api), request)),
        );
    }
    // Anthropic's SDKs add `/v1` themselves, so a base URL made for OpenAI's has it twice.
    let prefixed = Router::new()
        .nest("/v1", routes.clone())
        .nest("/v1/v1", routes.clone());
    routes
        .merge(prefixed)
        .fallback(unknown)
        .layer(DefaultBodyLimit::max(MAX_REQUEST_SIZE))
        .with_state(model)
}

async fn unknown(model: State<Arc<Model>>, request: Request) -> Response {
    // A readiness check or a browser is no gap in the script.
    if request.method() == Method::POST {
        call(model, None, request).await
    } else {
        refusal(None, &no_route())
    }
}

async fn call(State(model): State<Arc<Model>>, api: Option<Api>, request: Request) -> Response {
    let credentials = Credentials::of(request.headers());
    let entry = Entry::new(clipped(&credentials.masked(request.uri().path())), api);
    let mut exchange = Exchange {
        credentials,
        entry,
        now: Timestamp::now(),
    };
    // The body is read first: a client that is still sending would miss an early refusal.
    let played = read(request).await.and_then(|body| {
        model.admit(&exchange.credentials)?;
        exchange.play(&model.director, api.ok_or_else(no_route)?, &body)
    });
    if let Err(failure) = &played {
        exchange.note(failure);
    }
    model.journal.record(exchange.entry);
    match played {
        Ok(performance) => perform(performance).await,
        Err(failure) => refusal(api, &failure),
    }
}

async fn read(request: Request) -> Result<Bytes, Failure> {
    match timeout(READ_TIMEOUT, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(error)) if error.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            Err(Failure::new(Cause::TooLarge, "a request may be 16 MiB"))
        }
        Ok(Err(_)) => Err(Failure::new(
            Cause::Invalid,
            "the request's body was cut off",
        )),
        Err(_) => Err(Failure::new(
            Cause::TooSlow,
            "the request's body did not arrive",
        )),
    }
}

/// Each item has the fields of both vendors.
async fn models(State(model): State<Arc<Model>>, headers: HeaderMap) -> Response {
    let listed = &model.director.script.models;
    let names = listed
        .iter()
        .map(String::as_str)
        .chain(listed.is_empty().then_some(DEFAULT_MODEL));
    let item = |name| {
        json!({
            "id": name, "object": "model", "created": 0, "owned_by": "a2alab",
            "type": "model", "display_name": name, "lifecycle": "active",
            "created_at": "1970-01-01T00:00:00Z",
        })
    };
    let list =
        json!({"object": "list", "data": names.map(item).collect::<Value>(), "has_more": false});
    model.guard(&headers, Json(list))
}

async fn journal(State(model): State<Arc<Model>>, headers: HeaderMap) -> Response {
    model.guard(&headers, Json(model.journal.snapshot()))
}

impl Model {
    fn admit(&self, credentials: &Credentials) -> Result<(), Failure> {
        let is_admitted = self
            .api_key
            .as_ref()
            .is_none_or(|key| credentials.include(key));
        is_admitted
            .then_some(())
            .ok_or_else(|| Failure::new(Cause::WrongKey, "the API key is wrong or missing"))
    }

    fn guard(&self, headers: &HeaderMap, page: impl IntoResponse) -> Response {
        match self.admit(&Credentials::of(headers)) {
            Ok(()) => page.into_response(),
            Err(failure) => refusal(None, &failure),
        }
    }
}

fn no_route() -> Failure {
    let served = "POST /v1/chat/completions, /v1/responses and /v1/messages, and GET /v1/models and /journal";
    Failure::new(
        Cause::NoRoute,
        format!("the mock model serves only {served}"),
    )
}

fn refusal(api: Option<Api>, failure: &Failure) -> Response {
    (
        failure.status(),
        [("x-should-retry", "false")],
        Json(failure.to_json(api)),
    )
        .into_response()
}

async fn perform(
    Performance {
        wait,
        status,
        headers,
        frames,
        ending,
    }: Performance,
) -> Response {
    pause(wait).await;
    (status, headers, paced(frames, ending)).into_response()
}

/// Frames are made as the client takes them, so nothing queues up behind a slow reader.
fn paced(frames: Frames, ending: Ending) -> Body {
    Body::from_stream(stream::try_unfold(
        (frames, Instant::now()),
        move |(mut frames, due)| async move {
            let Some((wait, frame)) = frames.next() else {
                return end(ending).await.map(|()| None);
            };
            // Counting from when the last frame was due keeps the timer's lateness from adding up.
            let due = due + wait;
            if !wait.is_zero() {
                sleep_until(due).await;
            }
            Ok(Some((frame, (frames, due))))
        },
    ))
}

/// An error from a body makes the server drop the connection, or on HTTP/2 reset the stream.
async fn end(ending: Ending) -> io::Result<()> {
    match ending {
        Ending::Clean => Ok(()),
        Ending::Dropped { after } => {
            pause(after).await;
            Err(io::ErrorKind::ConnectionReset.into())
        }
        Ending::Never => future::pending().await,
    }
}

/// Even a sleep of no length waits for the timer's next tick.
async fn pause(wait: Duration) {
    if !wait.is_zero() {
        sleep(wait).await;
    }
}
