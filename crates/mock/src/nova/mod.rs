//! The mock's reply, served as Nova serves its own from v1.2.0 on.

mod completion;

use std::collections::HashMap;
use std::sync::Arc;

use a2alab_http::serve;
use a2alab_http::serve::Rejection;
use a2alab_wire::frames::write;
use a2alab_wire::protocols::{control, nova};
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::stream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::tasks::MockTasks;

/// How many messages are kept. Older ones are forgotten.
const MAX_MESSAGES: usize = 1000;

struct Nova {
    tasks: MockTasks,
    /// The tools that every completion asks to call.
    tools: Vec<String>,
    state: Mutex<NovaState>,
}

#[derive(Default)]
struct NovaState {
    messages: Vec<(&'static str, String)>,
    /// The tool calls that wait for a decision, by id. Dropping a sender abandons that
    /// completion's remaining calls.
    pending: HashMap<String, oneshot::Sender<bool>>,
    /// Whether a stop was asked for. It stays set until a completion sees it, even a later one.
    stop_requested: bool,
}

type SharedNova = State<Arc<Nova>>;

pub(super) fn router(token: Option<String>, tools: Vec<String>, tasks: MockTasks) -> Router {
    let path = |route| format!("/{route}");
    let models = json!({
        "status": "ok",
        "chat_model": "a2alab-mock",
        "embeddings_model": "none",
        "tools_model": "none",
    });
    let routes = Router::new()
        .route(&path(nova::COMPLETION), post(completion::complete))
        .route(&path(control::STOP), post(stop))
        .route(&path(control::MESSAGES), get(messages))
        .route(&path(control::CONTEXT_SIZE), get(context_size))
        .route(&path(control::RESET_MEMORY), post(reset_memory))
        .route(
            &path(control::APPROVE),
            post(|nova, body| decide(nova, body, true)),
        )
        .route(
            &path(control::DENY),
            post(|nova, body| decide(nova, body, false)),
        )
        .route(&path(control::RESET_OPERATIONS), post(reset_operations));
    serve::guarded(routes, token)
        .route(&path(control::HEALTH), get(Json(json!({"status": "ok"}))))
        .route(&path(control::MODELS), get(Json(models)))
        .with_state(Arc::new(Nova {
            tasks,
            tools,
            state: Mutex::default(),
        }))
}

impl Nova {
    fn remember(&self, role: &'static str, text: String) {
        let messages = &mut self.state.lock().messages;
        messages.push((role, text));
        messages.drain(..messages.len().saturating_sub(MAX_MESSAGES));
    }
}

async fn read_json(body: Body) -> Result<Value, Rejection> {
    let body = serve::read_body(body).await?;
    serde_json::from_slice(&body)
        .map_err(|_| Rejection(StatusCode::BAD_REQUEST, "the body is not JSON"))
}

/// Writes an SSE frame as Nova does: Go's encoder escapes what means something in HTML.
fn frame(json: &Value) -> String {
    write::event(json)
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026")
}

fn one_frame(message: String) -> Response {
    serve::event_stream(stream::iter([frame(&json!({"message": message}))]))
}

async fn stop(State(nova): SharedNova) -> Json<Value> {
    let was_requested = std::mem::replace(&mut nova.state.lock().stop_requested, true);
    let message = if was_requested {
        "No stream to stop"
    } else {
        "Stream stopped"
    };
    Json(json!({"status": "ok", "message": message}))
}

async fn messages(State(nova): SharedNova) -> Json<Value> {
    let state = nova.state.lock();
    let messages = state
        .messages
        .iter()
        .map(|(role, text)| json!({"Role": role, "Content": text}));
    Json(json!({"messages": messages.collect::<Value>()}))
}

async fn context_size(State(nova): SharedNova) -> Json<Value> {
    let messages = &nova.state.lock().messages;
    let characters: usize = messages.iter().map(|(_, text)| text.len()).sum();
    Json(json!({"messages_count": messages.len(), "characters_count": characters, "limit": 8000}))
}

async fn reset_memory(State(nova): SharedNova) -> Json<Value> {
    nova.state.lock().messages.clear();
    Json(json!({"status": "ok", "message": "Memory reset successfully"}))
}

/// Approves or denies a tool call. As in Nova, an unknown id gets HTTP 200 too.
async fn decide(
    State(nova): SharedNova,
    body: Body,
    approves: bool,
) -> Result<Response, Rejection> {
    let json = read_json(body).await?;
    let id = json["operation_id"].as_str().unwrap_or_default();
    let pending = nova.state.lock().pending.remove(id);
    let mut decided = None;
    if let Some(decision) = pending {
        _ = decision.send(approves);
        decided = Some(approves);
    }
    Ok(one_frame(control::decision_reply(id, decided)))
}

async fn reset_operations(State(nova): SharedNova) -> Response {
    one_frame(control::reset_reply(
        nova.state.lock().pending.drain().count(),
    ))
}
