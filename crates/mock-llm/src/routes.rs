//! The HTTP routes of the mock model.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use a2alab_http::player::Clock;
use a2alab_wire::MIB;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Path, Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::api_error::{ApiError, ApiErrorKind};
use crate::credentials::Credentials;
use crate::exchange::ModelCall;
use crate::journal::ModelJournalEntry;
use crate::prompt::clipped;
use crate::{Api, MockModel};

const MAX_REQUEST_SIZE: usize = 16 * MIB;
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_MODEL: &str = "mock";

/// What may stand before a route. Anthropic's SDKs add `/v1` themselves, so a base URL made for
/// OpenAI's has it twice. The last four are Azure's.
const PREFIXES: [&str; 7] = [
    "",
    "/v1",
    "/v1/v1",
    "/openai",
    "/openai/v1",
    "/openai/deployments/{deployment}",
    "/anthropic/v1",
];

type PathParameters = Path<HashMap<String, String>>;

pub(crate) fn router(model: Arc<MockModel>) -> Router {
    let mut routes = Router::new()
        .route("/models", get(models))
        .route("/journal", get(journal));
    for api in Api::ALL {
        let handler = move |model, Path(mut parameters): PathParameters, request| {
            call(model, Some(api), parameters.remove("deployment"), request)
        };
        routes = routes.route(api.path(), post(handler));
    }
    let mut router = Router::new();
    for prefix in PREFIXES {
        router = match prefix {
            "" => router.merge(routes.clone()),
            _ => router.nest(prefix, routes.clone()),
        };
        // Gemini's calls are POSTs below `/models`, and the journal is to show their whole path.
        let path = format!("{prefix}/models/{{*model}}");
        router = router.route(&path, get(one_model).fallback(unknown));
    }
    router
        .fallback(unknown)
        .layer(DefaultBodyLimit::max(MAX_REQUEST_SIZE))
        .with_state(model)
}

async fn unknown(model: State<Arc<MockModel>>, request: Request) -> Response {
    // A readiness check or a browser is no gap in the script.
    if request.method() == Method::POST {
        call(model, None, None, request).await
    } else {
        error_response(None, &no_route())
    }
}

async fn call(
    State(model): State<Arc<MockModel>>,
    api: Option<Api>,
    deployment: Option<String>,
    request: Request,
) -> Response {
    let credentials = Credentials::of(request.headers());
    let entry = ModelJournalEntry::new(clipped(&credentials.masked(request.uri().path())), api);
    let mut exchange = ModelCall {
        credentials,
        entry,
        deployment,
        now: Timestamp::now(),
    };
    // The body is read first: a client that is still sending would miss an early refusal.
    let planned = read_body(request).await.and_then(|body| {
        model.admit(&exchange.credentials)?;
        exchange.plan(&model.selector, api.ok_or_else(no_route)?, &body)
    });
    if let Err(api_error) = &planned {
        exchange.record_error(api_error);
    }
    model.journal.record(exchange.entry);
    match planned {
        Ok(plan) => plan.play(Clock::start()).await,
        Err(api_error) => error_response(api, &api_error),
    }
}

async fn read_body(request: Request) -> Result<Bytes, ApiError> {
    match timeout(READ_TIMEOUT, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(error)) if error.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(ApiError::new(
            ApiErrorKind::TooLarge,
            "a request may be 16 MiB",
        )),
        Ok(Err(_)) => Err(ApiError::new(
            ApiErrorKind::Invalid,
            "the request's body was cut off",
        )),
        Err(_) => Err(ApiError::new(
            ApiErrorKind::TooSlow,
            "the request's body did not arrive",
        )),
    }
}

async fn models(State(model): State<Arc<MockModel>>, headers: HeaderMap) -> Response {
    let listed = &model.selector.script.models;
    let mut names: Vec<_> = listed.iter().map(String::as_str).collect();
    if names.is_empty() {
        names.push(DEFAULT_MODEL);
    }
    let list = json!({
        "object": "list",
        "data": names.into_iter().map(model_json).collect::<Value>(),
        "has_more": false,
    });
    model.guard(&headers, Json(list))
}

/// Describes one model. A script that lists no models has every one that is asked for.
async fn one_model(
    State(model): State<Arc<MockModel>>,
    Path(mut parameters): PathParameters,
    headers: HeaderMap,
) -> Response {
    let name = parameters.remove("model").unwrap_or_default();
    let listed = &model.selector.script.models;
    if listed.is_empty() || listed.contains(&name) {
        return model.guard(&headers, Json(model_json(&name)));
    }
    let message = format!("the script's `models` do not include {}", clipped(&name));
    let api_error = ApiError::new(ApiErrorKind::NoModel, message);
    let api = headers
        .contains_key("anthropic-version")
        .then_some(Api::Messages);
    model.guard(&headers, error_response(api, &api_error))
}

/// Describes a model, with the fields of both vendors.
fn model_json(name: &str) -> Value {
    json!({
        "id": name, "object": "model", "created": 0, "owned_by": "a2alab",
        "type": "model", "display_name": name, "lifecycle": "active",
        "created_at": "1970-01-01T00:00:00Z",
    })
}

async fn journal(State(model): State<Arc<MockModel>>, headers: HeaderMap) -> Response {
    model.guard(&headers, Json(model.journal.snapshot()))
}

impl MockModel {
    fn admit(&self, credentials: &Credentials) -> Result<(), ApiError> {
        match &self.api_key {
            Some(key) if !credentials.include(key) => Err(ApiError::new(
                ApiErrorKind::WrongKey,
                "the API key is wrong or missing",
            )),
            _ => Ok(()),
        }
    }

    /// Responds with `page` if the request has the API key.
    fn guard(&self, headers: &HeaderMap, page: impl IntoResponse) -> Response {
        match self.admit(&Credentials::of(headers)) {
            Ok(()) => page.into_response(),
            Err(api_error) => error_response(None, &api_error),
        }
    }
}

fn no_route() -> ApiError {
    let served = "POST /v1/chat/completions, /v1/responses and /v1/messages, and GET /v1/models and /journal";
    ApiError::new(
        ApiErrorKind::NoRoute,
        format!("the mock model serves only {served}"),
    )
}

fn error_response(api: Option<Api>, api_error: &ApiError) -> Response {
    (
        api_error.status(),
        [("x-should-retry", "false")],
        Json(api_error.to_json(api)),
    )
        .into_response()
}
