//! The HTTP routes of a replay.

use std::sync::Arc;

use a2alab_http::player::{BodyEdit, Clock};
use a2alab_http::serve;
use a2alab_http::serve::Rejection;
use a2alab_server::{AgentProfile, Code, Refusal, ResponseWriter, card_response};
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use a2alab_wire::protocols::{Protocol, control, nova};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::exchange::RecordedExchange;
use super::selector::RecordingSelector;
use crate::config::MockConfig;
use crate::shaker;

const NOT_RECORDED: Rejection = Rejection(StatusCode::NOT_FOUND, "no such request was recorded");

struct ReplayServer {
    selector: RecordingSelector,
    profile: AgentProfile,
    speed: f64,
}

type SharedReplay = State<Arc<ReplayServer>>;

pub(super) fn router(
    selector: RecordingSelector,
    recorded_card: Option<Value>,
    speed: f64,
    token: Option<String>,
) -> Router {
    let profile = profile(&selector, recorded_card, token.clone());
    let protocols = selector.protocols();
    let routes = serve::guarded(
        Router::new()
            .route("/", any(answer))
            .route("/{*route}", any(answer)),
        token,
    );
    let routes = match protocols[..] {
        [Protocol::Other(protocol)] if protocol == nova::ID => routes
            .route(
                &format!("/{}", control::HEALTH),
                get(Json(json!({"status": "ok"}))),
            )
            .route(
                &format!("/{}", control::MODELS),
                get(Json(json!({"status": "ok", "chat_model": "a2alab-replay"}))),
            ),
        [protocol] if protocol.chat_endpoint().is_some() => routes,
        _ => routes
            .route("/.well-known/agent-card.json", get(card))
            .route("/.well-known/agent.json", get(card)),
    };
    routes.with_state(Arc::new(ReplayServer {
        selector,
        profile,
        speed,
    }))
}

/// Describes an agent that offers only what was recorded, under the recorded agent's name.
fn profile(
    selector: &RecordingSelector,
    recorded_card: Option<Value>,
    token: Option<String>,
) -> AgentProfile {
    let config = MockConfig {
        protocols: selector
            .protocols()
            .into_iter()
            .filter_map(Protocol::a2a)
            .collect(),
        streams: selector.recordings.iter().any(RecordedExchange::streams),
        token,
        ..MockConfig::default()
    };
    let mut profile = config.profile();
    profile.description = "Replays saved traffic.".to_owned();
    profile.pushes = false;
    profile.hidden_skills.clear();
    profile.skills[0]
        .description
        .clone_from(&profile.description);
    profile.skills[0].examples = selector.prompts();
    for key in ["name", "description"] {
        if let Some(value) = recorded_card.as_ref().and_then(|card| card.get(key)) {
            profile.overrides.insert(key.to_owned(), value.clone());
        }
    }
    profile
}

async fn card(State(server): SharedReplay, head: Parts) -> Response {
    let authority = serve::authority(&head);
    let card = if server.profile.protocols.is_empty() {
        shaker::card(&server.profile, authority)
    } else {
        server.profile.card(authority)
    };
    card_response(&card, &head.headers)
}

async fn answer(State(server): SharedReplay, request: Request) -> Result<Response, Rejection> {
    let (head, body) = request.into_parts();
    let body = serve::read_body(body).await?;
    let path = head.uri.path();
    let json: Value = match Operation::of_grpc_path(path) {
        Some(operation) => Codec::of_request(operation).read(&body).unwrap_or_default(),
        None => serde_json::from_slice(&body).unwrap_or_default(),
    };
    let first = server.selector.recordings.first();
    let Some(dialect) = first.and_then(|recording| recording.protocol.other()) else {
        let call = ParsedRequest::read(head.method.as_str(), path, &json).ok_or(NOT_RECORDED)?;
        return Ok(server.answer_a2a(call).await);
    };
    match dialect.prompt(&json) {
        Some(prompt) => {
            let recording = server.selector.select(Some(&prompt), |_| true, |_| ());
            let recording = recording.ok_or(NOT_RECORDED)?;
            Ok(server.play(recording, recording.new_ids(&json)).await)
        }
        None if head.method == Method::GET => server.answer_poll(path).ok_or(NOT_RECORDED),
        None => Err(NOT_RECORDED),
    }
}

impl ReplayServer {
    async fn answer_a2a(&self, call: ParsedRequest) -> Response {
        let prompt = call.prompt();
        let recording = self.selector.select(
            prompt.as_deref(),
            |recording| can_answer(recording, &call),
            |recording| closeness(recording, &call),
        );
        if let Some(recording) = recording {
            return self.play(recording, recording.edits(&call)).await;
        }
        let refusal = if call.operation.is_send() {
            let prompts = self.selector.prompts();
            Refusal::new(
                Code::InvalidParams,
                format!("no recording has this prompt; try {prompts:?}"),
            )
        } else {
            Refusal::new(
                Code::UnsupportedOperation,
                format!("no {} was recorded", call.operation.name()),
            )
        };
        let writer = ResponseWriter {
            protocol: call.protocol,
            rpc_id: call.rpc_id.unwrap_or_default(),
        };
        writer.refuse(&refusal)
    }

    /// Responds with the last recorded poll of the task whose id ends `path`.
    fn answer_poll(&self, path: &str) -> Option<Response> {
        self.selector.recordings.iter().find_map(|recording| {
            let id = recording.facts.ids.task.as_ref()?;
            let task = recording.last_poll.as_ref()?;
            path.ends_with(id).then(|| task.clone().into_response())
        })
    }

    async fn play(&self, recording: &RecordedExchange, edits: Vec<BodyEdit>) -> Response {
        let clock = Clock::start();
        let mut response = recording.plan(edits, self.speed).play(clock).await;
        // A gRPC status in the headers is valid only if the stream ends with them.
        if recording.head.header("grpc-status").is_some() {
            *response.body_mut() = Body::empty();
        }
        response
    }
}

/// Returns whether the recording has the binding of `call`, and answers its kind of operation.
fn can_answer(recording: &RecordedExchange, call: &ParsedRequest) -> bool {
    if let Some(recorded) = recording.protocol.a2a()
        && recorded.binding != call.protocol.binding
    {
        return false;
    }
    let asked = call.operation;
    match recording.operation {
        Some(recorded) => recorded == asked || (recorded.is_send() && asked.is_send()),
        None => asked.is_send() || (asked.gives_events() && recording.streams() == asked.streams()),
    }
}

/// Ranks the recordings that can answer `call`: by its task, then by its version, and then by
/// whether it streams.
fn closeness(recording: &RecordedExchange, call: &ParsedRequest) -> [bool; 3] {
    [
        call.ids.task.is_some() && recording.facts.ids.task == call.ids.task,
        recording.protocol == Protocol::A2a(call.protocol),
        recording.streams() == call.operation.streams(),
    ]
}
