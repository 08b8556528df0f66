//! Picks the recording that answers a request, and plays it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use a2alab_capture::{Ending, Headers};
use a2alab_http::serve;
use a2alab_http::serve::Rejection;
use a2alab_server::{AgentProfile, Code, Refusal, ResponseWriter};
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::{Call, Operation};
use a2alab_wire::protocols::{Protocol, control, nova};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use http_body::Frame;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::Replay;
use super::recording::Recording;
use crate::{MockConfig, shaker};

/// They describe the recorded connection, or an encoding that the capture has undone.
const DROPPED_HEADERS: [&str; 7] = [
    "content-length",
    "transfer-encoding",
    "content-encoding",
    "connection",
    "keep-alive",
    "date",
    "set-cookie",
];
const LISTED_PROMPTS: usize = 5;

struct Player {
    replay: Replay,
    profile: AgentProfile,
    speed: f64,
    /// Recordings of one prompt take turns.
    turn: AtomicUsize,
}

type Shared = State<Arc<Player>>;

pub(super) fn router(replay: Replay, speed: f64, token: Option<String>) -> Router {
    let streams = replay.recordings.iter().any(Recording::streams);
    let mut profile = MockConfig {
        protocols: replay.a2a_variants(),
        streams,
        token: token.clone(),
        ..MockConfig::default()
    }
    .profile();
    (profile.description, profile.pushes) = ("Replays saved traffic.".to_owned(), false);
    profile.hidden_skills.clear();
    profile.skills[0]
        .description
        .clone_from(&profile.description);
    profile.skills[0].examples = replay.prompts();
    let recorded = |key: &str| Some((key.to_owned(), replay.card.as_ref()?.get(key)?.clone()));
    profile.overrides = ["name", "description"]
        .into_iter()
        .filter_map(recorded)
        .collect();

    let routes = serve::guarded(
        Router::new()
            .route("/", any(answer))
            .route("/{*route}", any(answer)),
        token,
    );
    let routes = match replay.protocols()[..] {
        [Protocol::Other(protocol)] if protocol == nova::ID => routes
            .route(
                &format!("/{}", control::HEALTH),
                get(Json(json!({"status": "ok"}))),
            )
            .route(
                &format!("/{}", control::MODELS),
                get(Json(json!({"status": "ok", "chat_model": "a2alab-replay"}))),
            ),
        _ => routes
            .route("/.well-known/agent-card.json", get(card))
            .route("/.well-known/agent.json", get(card)),
    };
    routes.with_state(Arc::new(Player {
        replay,
        profile,
        speed,
        turn: AtomicUsize::new(0),
    }))
}

async fn card(State(player): Shared, request: Request) -> Json<Value> {
    let (head, _) = request.into_parts();
    let write = if player.profile.protocols.is_empty() {
        shaker::card
    } else {
        AgentProfile::card
    };
    Json(write(&player.profile, serve::authority(&head)))
}

async fn answer(State(player): Shared, request: Request) -> Result<Response, Rejection> {
    let (head, body) = request.into_parts();
    let (body, path) = (serve::read_body(body).await?, head.uri.path());
    let json: Value = match Operation::of_grpc_path(path) {
        Some(operation) => Codec::of_request(operation).read(&body).unwrap_or_default(),
        None => serde_json::from_slice(&body).unwrap_or_default(),
    };
    let not_recorded = Rejection(StatusCode::NOT_FOUND, "no such request was recorded");
    if let Some(dialect) = player
        .replay
        .protocols()
        .first()
        .and_then(|speech| speech.other())
    {
        let polled = player
            .replay
            .recordings
            .iter()
            .filter_map(|it| it.last_poll.clone().zip(it.found.ids.task.as_ref()));
        return match dialect.prompt(&json) {
            Some(prompt) => Ok(player
                .play(
                    player.choose(Some(&prompt), |_| true).ok_or(not_recorded)?,
                    None,
                )
                .await),
            None if head.method == Method::GET => polled
                .into_iter()
                .find(|(_, id)| path.ends_with(*id))
                .map(|(task, _)| task.into_response())
                .ok_or(not_recorded),
            None => Err(not_recorded),
        };
    }
    let call = Call::read(head.method.as_str(), path, &json).ok_or(not_recorded)?;
    let is_send = |operation| matches!(operation, Operation::Send | Operation::Stream);
    let fits = |recording: &Recording| match recording.operation {
        _ if recording
            .speech
            .a2a()
            .is_some_and(|it| it.binding != call.protocol.binding) =>
        {
            false
        }
        Some(recorded) => {
            recorded == call.operation || (is_send(recorded) && is_send(call.operation))
        }
        None => {
            is_send(call.operation)
                || (call.operation.gives_events()
                    && recording.streams() == call.operation.streams())
        }
    };
    Ok(match player.choose(call.prompt().as_deref(), fits) {
        Some(recording) => player.play(recording, Some(&call)).await,
        None => {
            let refusal = match is_send(call.operation) {
                true => Refusal::new(
                    Code::InvalidParams,
                    format!(
                        "no recording has this prompt; try {:?}",
                        player.replay.prompts()
                    ),
                ),
                false => Refusal::new(
                    Code::UnsupportedOperation,
                    format!("no {} was recorded", call.operation.name()),
                ),
            };
            ResponseWriter {
                protocol: call.protocol,
                rpc_id: call.rpc_id.unwrap_or_default(),
            }
            .refuse(&refusal)
        }
    })
}

impl Replay {
    fn prompts(&self) -> Vec<String> {
        let mut prompts: Vec<_> = self
            .recordings
            .iter()
            .map(|recording| recording.prompt.clone())
            .collect();
        prompts.dedup();
        prompts.truncate(LISTED_PROMPTS);
        prompts
    }
}

impl Player {
    /// With only one prompt on record, any prompt will do.
    fn choose(
        &self,
        prompt: Option<&str>,
        fits: impl Fn(&Recording) -> bool,
    ) -> Option<&Recording> {
        let mut candidates: Vec<_> = self
            .replay
            .recordings
            .iter()
            .filter(|recording| fits(recording))
            .collect();
        if let Some(prompt) = prompt.filter(|_| {
            candidates
                .iter()
                .any(|it| it.prompt != candidates[0].prompt)
        }) {
            candidates.retain(|recording| recording.prompt.trim() == prompt.trim());
        }
        let turn = self
            .turn
            .fetch_add((candidates.len() > 1).into(), Ordering::Relaxed);
        candidates.get(turn.checked_rem(candidates.len())?).copied()
    }

    async fn play(&self, recording: &Recording, call: Option<&Call>) -> Response {
        let (started, speed) = (Instant::now(), self.speed);
        let until = move |at: Duration| async move {
            let scaled = Duration::try_from_secs_f64(at.as_secs_f64() / speed).unwrap_or_default();
            match started
                .checked_add(scaled)
                .filter(|due| *due > Instant::now())
            {
                Some(due) => sleep_until(due).await,
                // Gives the server the chance to send the last chunk on its own.
                None => tokio::task::yield_now().await,
            }
        };
        let chunks = stream::iter(recording.chunks_for(call)).then(move |(at, bytes)| async move {
            until(at).await;
            Ok(Frame::data(bytes))
        });
        let (end, trailers) = (
            recording.end.clone(),
            recording.trailers.as_ref().map(header_map),
        );
        let ending = stream::once(async move {
            until(end.at.unwrap_or_default()).await;
            match end.how {
                Ending::Closed => trailers.map(|trailers| Ok(Frame::trailers(trailers))),
                Ending::Cut => Some(Err::<_, io::Error>(serve::cut().await)),
                // It was the client that hung up.
                _ => std::future::pending().await,
            }
        });
        until(recording.head.at.unwrap_or_default()).await;
        let body = Body::new(http_body_util::StreamBody::new(
            chunks.chain(ending.filter_map(std::future::ready)),
        ));
        let body = if recording.head.header("grpc-status").is_some() {
            Body::empty()
        } else {
            body
        };
        (
            StatusCode::from_u16(recording.head.status).unwrap_or_default(),
            header_map(&recording.head.headers),
            body,
        )
            .into_response()
    }
}

fn header_map(headers: &Headers) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| {
        !DROPPED_HEADERS
            .iter()
            .any(|it| name.eq_ignore_ascii_case(it))
    });
    let mut map = HeaderMap::new();
    for (name, value) in kept.filter_map(|(name, value)| {
        Some((
            name.parse::<axum::http::HeaderName>().ok()?,
            value.parse().ok()?,
        ))
    }) {
        map.entry(name).or_insert(value);
    }
    map
}
