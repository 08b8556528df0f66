//! The HTTP routes besides A2A's: health, models, and Nova's routes for approvals and memory.

use std::collections::HashMap;
use std::sync::Arc;

use a2alab_http::serve;
use a2alab_http::serve::Rejection;
use a2alab_wire::a2a::extension::{CONTEXT_ID, LIST_OPERATIONS};
use a2alab_wire::frames::write;
use a2alab_wire::protocols::control;
use axum::body::Body;
use axum::extract::{Query, Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::map_request;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{future, stream};
use serde_json::{Value, json};

use crate::decision::CallDecision;
use crate::handle::{TaskHandle, WaitingTask};
use crate::state::AgentState;
use crate::store::StoreError;

type SharedAgent = State<Arc<AgentState>>;
type QueryParameters = Query<HashMap<String, String>>;

/// Adds the control routes to the A2A routes. All but the health route require `token`.
pub(crate) fn add_control_routes(
    a2a_routes: Router,
    agent: Arc<AgentState>,
    token: Option<String>,
) -> Router {
    let path = |route| format!("/{route}");
    let approve = |agent, body| decide(agent, body, true);
    let deny = |agent, body| decide(agent, body, false);
    let protected = Router::new()
        .route(&path(control::MODELS), get(models))
        .route(&path(control::MESSAGES), get(messages))
        .route(&path(control::RESET_MEMORY), post(reset_memory))
        .route(&path(LIST_OPERATIONS), get(operations))
        .route(&path(control::APPROVE), post(approve))
        .route(&path(control::DENY), post(deny))
        .route(&path(control::RESET_OPERATIONS), post(reset_operations));
    let control_routes = serve::guarded(protected, token)
        .route(&path(control::HEALTH), get(health))
        .with_state(agent);
    // A message can approve a call too, so the check covers A2A's routes as well.
    a2a_routes
        .merge(control_routes)
        .layer(map_request(refuse_cross_site))
}

/// Refuses a request that could change something, if a page of another site sent it.
///
/// A browser sends a form or a plain-text POST anywhere with no preflight, but names its origin.
async fn refuse_cross_site(request: Request) -> Result<Request, Rejection> {
    let (head, body) = request.into_parts();
    if is_cross_site(&head) && !head.method.is_safe() {
        return Err(Rejection(
            StatusCode::FORBIDDEN,
            "a request from another site's page is refused",
        ));
    }
    Ok(Request::from_parts(head, body))
}

fn is_cross_site(head: &Parts) -> bool {
    let fetch_site = serve::header(&head.headers, "sec-fetch-site");
    serve::has_foreign_origin(head) || matches!(fetch_site, Some("cross-site" | "same-site"))
}

/// Describes the peers. The status is 503 while no task could be stored.
async fn health(State(agent): SharedAgent) -> (StatusCode, Json<Value>) {
    let peers = agent.tools.peer_health();
    match agent.store.check_writable().await {
        Ok(()) => (
            StatusCode::OK,
            Json(json!({"status": "ok", "peers": peers})),
        ),
        Err(error) => {
            let body = json!({"status": "unhealthy", "reason": error.to_string(), "peers": peers});
            (StatusCode::SERVICE_UNAVAILABLE, Json(body))
        }
    }
}

/// Names the model, both in OpenAI's list format and under Nova's `chat_model` key.
async fn models(State(agent): SharedAgent) -> Json<Value> {
    let name = &agent.model.name;
    Json(json!({"object": "list", "data": [{"id": name, "object": "model"}], "chat_model": name}))
}

/// Returns the context id in the query, or else that of the latest task.
async fn requested_context(
    agent: &AgentState,
    Query(mut parameters): QueryParameters,
) -> Result<Option<String>, StoreError> {
    match parameters.remove(CONTEXT_ID) {
        Some(id) => Ok(Some(id)),
        None => agent.store.latest_context().await,
    }
}

/// Lists the prompts and answers of a conversation since its last reset.
async fn messages(
    State(agent): SharedAgent,
    parameters: QueryParameters,
) -> Result<Json<Value>, StoreError> {
    let context = requested_context(&agent, parameters).await?;
    let context_id = context.clone().unwrap_or_default();
    let mut messages = Vec::new();
    for (task_id, dialogue) in agent.store.conversation(context_id).await? {
        let answer = dialogue.answer();
        for (role, text) in [("user", dialogue.prompt), ("agent", answer)] {
            if !text.is_empty() {
                messages.push(json!({"Role": role, "Content": text, "task_id": task_id}));
            }
        }
    }
    Ok(Json(json!({CONTEXT_ID: context, "messages": messages})))
}

async fn reset_memory(
    State(agent): SharedAgent,
    parameters: QueryParameters,
) -> Result<Json<Value>, StoreError> {
    if let Some(context) = requested_context(&agent, parameters).await? {
        agent.store.forget(context).await?;
    }
    let body = json!({"status": "ok", "message": "Memory reset successfully"});
    Ok(Json(body))
}

/// Lists the tool calls that wait for a decision.
async fn operations(State(agent): SharedAgent) -> Json<Value> {
    let mut operations = Vec::new();
    for WaitingTask { handle, calls } in agent.open_tasks.waiting() {
        let task_id = handle.with_task(|task| json!(task.ids.task));
        for call in calls {
            let mut operation = call.to_json();
            operation["task_id"] = task_id.clone();
            operations.push(operation);
        }
    }
    Json(json!({"operations": operations}))
}

/// Approves or denies one tool call. An unknown id gets status 200 too, as it does from Nova.
async fn decide(
    State(agent): SharedAgent,
    body: Body,
    approves: bool,
) -> Result<Response, Rejection> {
    let json: Value = serde_json::from_slice(&serve::read_body(body).await?).unwrap_or_default();
    let Some(id) = json["operation_id"].as_str() else {
        return Err(Rejection(
            StatusCode::BAD_REQUEST,
            r#"the body must be JSON: {"operation_id": "..."}"#,
        ));
    };
    let has_call = |task: &WaitingTask| task.calls.iter().any(|call| call.id == id);
    let decided = match agent.open_tasks.waiting().into_iter().find(has_call) {
        Some(task) => {
            let decision = CallDecision {
                operation_id: id.to_owned(),
                approves,
            };
            send_decisions(&task.handle, vec![decision]).await?
        }
        None => 0,
    };
    let applied = (decided > 0).then_some(approves);
    Ok(single_event_response(&control::decision_reply(id, applied)))
}

/// Denies every tool call that waits.
async fn reset_operations(State(agent): SharedAgent) -> Result<Response, Rejection> {
    let denials = agent.open_tasks.waiting().into_iter().map(deny_all);
    let counts = future::try_join_all(denials).await?;
    let reply = control::reset_reply(counts.iter().sum());
    Ok(single_event_response(&reply))
}

async fn deny_all(task: WaitingTask) -> Result<usize, Rejection> {
    let decisions = task
        .calls
        .into_iter()
        .map(|call| CallDecision {
            operation_id: call.id,
            approves: false,
        })
        .collect();
    send_decisions(&task.handle, decisions).await
}

/// Sends decisions to a task, and returns how many of their calls were still waiting.
async fn send_decisions(
    task: &TaskHandle,
    decisions: Vec<CallDecision>,
) -> Result<usize, Rejection> {
    let Some(receipt) = task.decide(decisions, None).await else {
        return Ok(0);
    };
    if !receipt.is_stored {
        return Err(Rejection(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the decision could not be stored, so the task has failed: its status says why",
        ));
    }
    Ok(receipt.decided)
}

/// Responds with a stream of one server-sent event, as Nova's approval routes do.
fn single_event_response(message: &str) -> Response {
    let event = write::event(json!({"message": message}));
    serve::event_stream(stream::iter([event]))
}
