//! The mock's tasks, served as Agent Shaker serves its own.

use std::collections::HashMap;
use std::sync::Arc;

use a2alab_http::serve;
use a2alab_server::{AgentProfile, Backend, TaskUpdates};
use a2alab_wire::a2a::request::ListQuery;
use a2alab_wire::a2a::types::{Ids, Item, Message, Task, text_of};
use a2alab_wire::frames::write;
use a2alab_wire::protocols::shaker;
use a2alab_wire::protocols::shaker::{CANCELED, CANNOT_STREAM, PREFIX};
use a2alab_wire::state::State as TaskState;
use axum::body::Body;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::tasks::MockTasks;

struct Shaker {
    profile: AgentProfile,
    tasks: MockTasks,
}

type SharedShaker = State<Arc<Shaker>>;
type ErrorResponse = (StatusCode, Json<Value>);

pub(super) fn router(profile: AgentProfile, tasks: MockTasks) -> Router {
    let routes = Router::new()
        .route("/message", post(send))
        .route("/message:stream", post(stream))
        .route("/tasks", get(list))
        .route("/tasks/{id}", get(task).delete(cancel));
    Router::new()
        .nest(PREFIX, serve::guarded(routes, profile.token.clone()))
        .route("/.well-known/agent-card.json", get(serve_card))
        .with_state(Arc::new(Shaker { profile, tasks }))
}

async fn serve_card(State(shaker): SharedShaker, request: Request) -> Json<Value> {
    Json(card(
        &shaker.profile,
        serve::authority(&request.into_parts().0),
    ))
}

/// Writes a card in Agent Shaker's own format.
pub(super) fn card(profile: &AgentProfile, authority: &str) -> Value {
    let AgentProfile {
        name,
        description,
        token,
        ..
    } = profile;
    let skill = |id, name| json!({"id": id, "name": name, "description": description});
    json!({
        "schemaVersion": "1.0",
        "humanReadableId": "a2alab/mock",
        "agentVersion": env!("CARGO_PKG_VERSION"),
        "name": name,
        "description": description,
        "url": format!("http://{authority}{PREFIX}"),
        "provider": {"name": "a2alab"},
        "capabilities": {"a2aVersion": "1.0", "supportedMessageParts": ["text"]},
        "authSchemes": [{"scheme": if token.is_some() { "bearer" } else { "none" }}],
        "skills": [skill("task_execution", "Run a task"), skill("sse_streaming", "Follow a task")],
    })
}

fn error_response(status: StatusCode, message: &str) -> ErrorResponse {
    (status, Json(json!({"error": message})))
}

impl Shaker {
    async fn start(&self, body: Body) -> Result<TaskUpdates, ErrorResponse> {
        let body = serve::read_body(body)
            .await
            .map_err(|serve::Rejection(status, why)| error_response(status, why))?;
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let content = json["message"]["content"]
            .as_str()
            .filter(|content| !content.is_empty());
        let content = content.ok_or(error_response(
            StatusCode::BAD_REQUEST,
            "the request has no `message.content`",
        ))?;
        let metadata = json["message"]["context"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        let started = self.tasks.start(
            Message {
                metadata,
                ..Message::of_text("", true, content)
            },
            Ids::default(),
        );
        started
            .await
            .map_err(|refusal| error_response(StatusCode::INTERNAL_SERVER_ERROR, &refusal.message))
    }
}

async fn send(
    State(shaker): SharedShaker,
    body: Body,
) -> Result<(StatusCode, Json<Value>), ErrorResponse> {
    Ok((
        StatusCode::ACCEPTED,
        Json(created_json(&shaker.start(body).await?.ids)),
    ))
}

async fn stream(State(shaker): SharedShaker, body: Body) -> Result<Response, ErrorResponse> {
    // Like the real server, it starts the task before it finds that it cannot stream.
    let TaskUpdates { ids, stream, .. } = shaker.start(body).await?;
    if !shaker.profile.streams {
        return Ok((
            StatusCode::INTERNAL_SERVER_ERROR,
            format!("{CANNOT_STREAM}\n"),
        )
            .into_response());
    }
    let mut task = Task {
        ids,
        ..Task::default()
    };
    Ok(serve::event_stream(stream.filter_map(move |update| {
        let item = update.item().cloned();
        if let Some(item) = &item {
            task.apply(item.clone());
        }
        let event = match (item, task.status.state) {
            (Some(Item::Task(_)), _) => Some(("task_created", created_json(&task.ids))),
            (Some(Item::Status(_)), TaskState::Canceled) => Some(("cancelled", task_json(&task))),
            // A failed task also ends with this event.
            (Some(Item::Status(_)), state) if state.is_terminal() => {
                Some(("completed", task_json(&task)))
            }
            (Some(Item::Status(_)), _) => Some((
                "status",
                json!({"status": "running", "task_id": task.ids.task}),
            )),
            _ => None,
        };
        std::future::ready(event.map(|(name, data)| write::named_event(name, data)))
    })))
}

async fn task(
    State(shaker): SharedShaker,
    Path(id): Path<String>,
) -> Result<Json<Value>, ErrorResponse> {
    let task = shaker
        .tasks
        .task(&id)
        .await
        .map_err(|_| error_response(StatusCode::NOT_FOUND, "Task not found"))?;
    Ok(Json(task_json(&task)))
}

async fn cancel(
    State(shaker): SharedShaker,
    Path(id): Path<String>,
) -> Result<StatusCode, ErrorResponse> {
    let canceled = shaker.tasks.cancel(&id).await;
    canceled
        .map(|_| StatusCode::NO_CONTENT)
        .map_err(|refusal| error_response(StatusCode::BAD_REQUEST, &refusal.message))
}

async fn list(
    State(shaker): SharedShaker,
    Query(query): Query<HashMap<String, String>>,
) -> Json<Value> {
    let number = |name: &str| query.get(name).and_then(|text| text.parse().ok());
    let all = shaker
        .tasks
        .list(&ListQuery {
            page_size: Some(u32::MAX),
            ..ListQuery::default()
        })
        .await;
    let tasks = all
        .into_iter()
        .flat_map(|page| page.tasks)
        .map(|task| task_json(&task));
    let tasks = tasks.filter(|task| {
        query
            .get("status")
            .is_none_or(|status| task["status"] == **status)
    });
    let page: Vec<_> = tasks
        .skip(number("offset").unwrap_or(0))
        .take(number("limit").unwrap_or(100))
        .collect();
    Json(json!({"total_count": page.len(), "tasks": page}))
}

fn created_json(ids: &Ids) -> Value {
    let now = format!("{:.0}", jiff::Timestamp::now());
    json!({"created_at": now, "status": "pending", "task_id": ids.task})
}

fn task_json(task: &Task) -> Value {
    let Task {
        ids,
        status,
        artifacts,
        history,
    } = task;
    let message = history
        .first()
        .map(|first| json!({"content": first.text(), "format": "text", "context": first.metadata}));
    let mut task = json!({
        "id": ids.task,
        "status": shaker::status(status.state).unwrap_or("failed"),
        "message": message,
        "created_at": status.timestamp,
        "updated_at": status.timestamp,
    });
    let content = match status.state {
        TaskState::Completed => artifacts
            .iter()
            .map(|artifact| text_of(&artifact.parts))
            .collect(),
        TaskState::Canceled => CANCELED.to_owned(),
        state if state.is_terminal() => status
            .message
            .as_ref()
            .map(Message::text)
            .unwrap_or_default(),
        _ => return task,
    };
    task["result"] = json!({"content": content, "format": "text"});
    task["completed_at"] = json!(status.timestamp);
    task
}
