//! The HTTP routes of the mock model.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use a2alab_http::player::{Clock, ResponsePlan};
use a2alab_wire::MIB;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Path, Request, State};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use jiff::Timestamp;
use serde::Serialize;
use tokio::time::timeout;

use crate::api::{Api, Endpoint};
use crate::api_error::{ApiError, ApiErrorKind};
use crate::credentials::{Credentials, query_parameter};
use crate::exchange::ModelCall;
use crate::journal::ModelJournalEntry;
use crate::prompt::clipped;
use crate::times::ResponseTimer;
use crate::{MockModel, catalog};

const MAX_REQUEST_SIZE: usize = 16 * MIB;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// What may stand before a route. Anthropic's SDKs add `/v1` themselves, so a base URL made for
/// OpenAI's has it twice. Then come four of Azure's, and the one where Gemini imitates OpenAI.
const PREFIXES: [&str; 8] = [
    "",
    "/v1",
    "/v1/v1",
    "/openai",
    "/openai/v1",
    "/openai/deployments/{deployment}",
    "/anthropic/v1",
    "/v1beta/openai",
];

/// What else may stand before `/models` for Gemini. The last two are Vertex AI's.
const GEMINI_PREFIXES: [&str; 5] = [
    "/v1beta",
    "/v1alpha",
    "/v1/v1beta",
    "/{version}/publishers/google",
    "/{version}/projects/{project}/locations/{location}/publishers/google",
];

type PathParameters = Path<HashMap<String, String>>;

pub(crate) fn router(model: Arc<MockModel>) -> Router {
    let mut router = Router::new();
    for prefix in PREFIXES {
        router = router.route(&format!("{prefix}/journal"), get(journal));
        for (path, endpoint) in Endpoint::FIXED {
            let handler = move |model, Path(mut parameters): PathParameters, request| {
                call(
                    model,
                    Some(endpoint),
                    parameters.remove("deployment"),
                    request,
                )
            };
            router = router.route(&format!("{prefix}{path}"), post(handler));
        }
    }
    for prefix in PREFIXES.into_iter().chain(GEMINI_PREFIXES) {
        let one_model = get(one_model).post(call_gemini).fallback(unknown);
        router = router
            .route(&format!("{prefix}/models"), get(models))
            .route(&format!("{prefix}/models/{{*model}}"), one_model);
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
        let refusal = refusal(callers_api(&request), &no_route());
        refusal.play(Clock::start()).await
    }
}

/// Answers a `POST` to `/models/NAME:METHOD`.
async fn call_gemini(
    model: State<Arc<MockModel>>,
    Path(mut parameters): PathParameters,
    request: Request,
) -> Response {
    let target = parameters.remove("model").unwrap_or_default();
    let (name, method) = target.rsplit_once(':').unwrap_or_default();
    let asks_for_sse = query_parameter(request.uri(), "alt").is_some_and(|alt| alt == "sse");
    let endpoint = Endpoint::of_gemini(method, asks_for_sse);
    call(model, endpoint, Some(name.to_owned()), request).await
}

async fn call(
    State(model): State<Arc<MockModel>>,
    endpoint: Option<Endpoint>,
    model_in_path: Option<String>,
    request: Request,
) -> Response {
    let now = Timestamp::now();
    let api = endpoint.map_or_else(|| callers_api(&request), Endpoint::api);
    let credentials = Credentials::of(request.headers(), request.uri());
    let path = clipped(&credentials.masked(request.uri().path()));
    let entry = ModelJournalEntry::new(path, endpoint, now);
    let timer = ResponseTimer::start(entry.times.clone());
    let mut exchange = ModelCall {
        credentials,
        entry,
        model_in_path,
        now,
    };
    // The body is read first: a client that is still sending would miss an early refusal.
    let planned = read_body(request).await.and_then(|body| {
        model.admit(&exchange.credentials)?;
        exchange.plan(&model.selector, endpoint.ok_or_else(no_route)?, &body)
    });
    let plan = planned.unwrap_or_else(|api_error| {
        exchange.record_error(&api_error);
        refusal(api, &api_error)
    });
    model.journal.record(exchange.entry);
    timer.watch(plan.play(Clock::start()).await)
}

async fn read_body(request: Request) -> Result<Bytes, ApiError> {
    match timeout(READ_TIMEOUT, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(error)) if error.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(ApiError::new(
            ApiErrorKind::TooLarge,
            "a request may be 16 MiB",
        )),
        Ok(Err(_)) => Err(ApiError::invalid("the request's body was cut off")),
        Err(_) => Err(ApiError::new(
            ApiErrorKind::TooSlow,
            "the request's body did not arrive",
        )),
    }
}

async fn models(State(model): State<Arc<MockModel>>, request: Request) -> Response {
    let list = catalog::list(callers_api(&request), &model.selector.script.models);
    model.show(request, Ok(list)).await
}

async fn one_model(
    State(model): State<Arc<MockModel>>,
    Path(mut parameters): PathParameters,
    request: Request,
) -> Response {
    let name = parameters.remove("model").unwrap_or_default();
    let found = catalog::find(callers_api(&request), &model.selector.script.models, &name);
    model.show(request, found).await
}

async fn journal(State(model): State<Arc<MockModel>>, request: Request) -> Response {
    model.show(request, Ok(model.journal.snapshot())).await
}

/// Returns the API that a caller speaks, for the paths that several APIs share.
fn callers_api(request: &Request) -> Option<Api> {
    let has_header = |name| request.headers().contains_key(name);
    let has_segment = |name| request.uri().path().split('/').any(|part| part == name);
    let is_google = has_header("x-goog-api-key")
        || query_parameter(request.uri(), "key").is_some()
        || ["v1beta", "v1alpha", "publishers"]
            .into_iter()
            .any(has_segment);
    if has_header("anthropic-version") {
        Some(Api::Messages)
    } else {
        (is_google && !has_segment("openai")).then_some(Api::Gemini)
    }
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
    async fn show(&self, request: Request, page: Result<impl Serialize, ApiError>) -> Response {
        let api = callers_api(&request);
        let admitted = self.admit(&Credentials::of(request.headers(), request.uri()));
        match admitted.and(page) {
            Ok(page) => Json(page).into_response(),
            Err(api_error) => refusal(api, &api_error).play(Clock::start()).await,
        }
    }
}

fn no_route() -> ApiError {
    let served = "POST /v1/chat/completions, /v1/responses, /v1/embeddings, /v1/messages and \
                  /v1/messages/count_tokens; POST /v1/models/NAME:generateContent, \
                  :streamGenerateContent, :countTokens, :embedContent, :batchEmbedContents and \
                  :predict; and GET /v1/models and /journal";
    ApiError::new(
        ApiErrorKind::NoRoute,
        format!("the mock model serves only {served}"),
    )
}

/// Plans an error that is the mock's own, and that no retry would mend.
fn refusal(api: Option<Api>, api_error: &ApiError) -> ResponsePlan {
    let mut plan = ResponsePlan::of_json(api_error.status(), api_error.to_json(api).to_string());
    let never = HeaderValue::from_static("false");
    plan.head.headers.insert("x-should-retry", never);
    plan
}
