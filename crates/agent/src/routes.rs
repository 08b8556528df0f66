//! The routes beside A2A: health, models, and Nova's for approvals and memory.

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
use axum::middleware::map_request;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{future, stream};
use serde_json::{Value, json};
use url::Url;

use crate::Host;
use crate::decision::Decision;
use crate::store::StoreError;

type Shared = State<Arc<Host>>;
type Parameters = Query<HashMap<String, String>>;

pub(crate) fn beside(a2a: Router, host: Arc<Host>, token: Option<String>) -> Router {
    let path = |route| format!("/{route}");
    let routes = Router::new()
        .route(&path(control::MODELS), get(models))
        .route(&path(control::MESSAGES), get(messages))
        .route(&path(control::RESET_MEMORY), post(reset_memory))
        .route(&path(LIST_OPERATIONS), get(operations))
        .route(
            &path(control::APPROVE),
            post(|host, body| decide(host, body, true)),
        )
        .route(
            &path(control::DENY),
            post(|host, body| decide(host, body, false)),
        )
        .route(&path(control::RESET_OPERATIONS), post(reset_operations));
    let own = serve::guarded(routes, token)
        .route(&path(control::HEALTH), get(health))
        .with_state(host);
    // A message can approve a call too, so A2A's routes are covered as well.
    a2a.merge(own).layer(map_request(refuse_other_sites))
}

/// A browser sends a page's form or plain-text POST anywhere, unasked, but says where it came from.
async fn refuse_other_sites(request: Request) -> Result<Request, Rejection> {
    let (head, body) = request.into_parts();
    // A site can point its own name at this machine, so only an address or `localhost` is ours.
    let is_ours = |origin: &str| {
        origin.strip_prefix("http://") == Some(serve::authority(&head))
            && Url::parse(origin)
                .is_ok_and(|url| url.domain().is_none_or(|name| name == "localhost"))
    };
    let is_foreign = serve::header(&head.headers, "origin").is_some_and(|origin| !is_ours(origin))
        || matches!(
            serve::header(&head.headers, "sec-fetch-site"),
            Some("cross-site" | "same-site")
        );
    match is_foreign && !head.method.is_safe() {
        true => Err(Rejection(
            StatusCode::FORBIDDEN,
            "a request from another site's page is refused",
        )),
        false => Ok(Request::from_parts(head, body)),
    }
}

impl IntoResponse for StoreError {
    fn into_response(self) -> Response {
        let body = json!({"error": {"code": 500, "message": self.to_string()}});
        (StatusCode::INTERNAL_SERVER_ERROR, Json(body)).into_response()
    }
}

async fn health(State(host): Shared) -> Json<Value> {
    Json(json!({"status": "ok", "peers": host.tools.peer_states()}))
}

/// OpenAI's form, and Nova's key beside it.
async fn models(State(host): Shared) -> Json<Value> {
    let name = &host.model.name;
    Json(json!({"object": "list", "data": [{"id": name, "object": "model"}], "chat_model": name}))
}

/// The conversation that is named, or else that of the latest task.
async fn context(
    host: &Host,
    Query(mut parameters): Parameters,
) -> Result<Option<String>, StoreError> {
    match parameters.remove(CONTEXT_ID) {
        Some(id) => Ok(Some(id)),
        None => host.store.latest_context().await,
    }
}

async fn messages(State(host): Shared, parameters: Parameters) -> Result<Json<Value>, StoreError> {
    let context = context(&host, parameters).await?;
    let tasks = host
        .store
        .conversation(context.clone().unwrap_or_default())
        .await?;
    let messages = tasks.iter().flat_map(|(task, work)| {
        let said = [("user", work.prompt.clone()), ("agent", work.answer())].into_iter();
        said.filter(|(_, text)| !text.is_empty())
            .map(move |(role, text)| json!({"Role": role, "Content": text, "task_id": task}))
    });
    Ok(Json(
        json!({CONTEXT_ID: context, "messages": messages.collect::<Value>()}),
    ))
}

async fn reset_memory(
    State(host): Shared,
    parameters: Parameters,
) -> Result<Json<Value>, StoreError> {
    if let Some(context) = context(&host, parameters).await? {
        host.store.forget(context).await?;
    }
    Ok(Json(
        json!({"status": "ok", "message": "Memory reset successfully"}),
    ))
}

async fn operations(State(host): Shared) -> Json<Value> {
    let listed = host.waiting().into_iter().flat_map(|(task, calls)| {
        let task_id = task.look(|task| json!(task.ids.task));
        calls.into_iter().map(move |call| {
            let mut json = call.to_json();
            json["task_id"] = task_id.clone();
            json
        })
    });
    Json(json!({"operations": listed.collect::<Value>()}))
}

/// An unknown id gets 200 too, as from Nova.
async fn decide(State(host): Shared, body: Body, approves: bool) -> Result<Response, Rejection> {
    let json: Value = serde_json::from_slice(&serve::read_body(body).await?).unwrap_or_default();
    let wrong = Rejection(
        StatusCode::BAD_REQUEST,
        r#"the body must be JSON: {"operation_id": "..."}"#,
    );
    let id = json["operation_id"].as_str().ok_or(wrong)?;
    let owner = host
        .waiting()
        .into_iter()
        .find(|(_, calls)| calls.iter().any(|call| call.id == id));
    let decided = match owner {
        Some((task, _)) => {
            task.decide_all(vec![Decision {
                operation_id: id.to_owned(),
                approves,
            }])
            .await?
        }
        None => 0,
    };
    Ok(one_frame(&control::decision_reply(
        id,
        (decided > 0).then_some(approves),
    )))
}

async fn reset_operations(State(host): Shared) -> Result<Response, Rejection> {
    let denials = host.waiting().into_iter().map(async |(task, calls)| {
        let denied = calls.into_iter().map(|call| Decision {
            operation_id: call.id,
            approves: false,
        });
        task.decide_all(denied.collect()).await
    });
    let counts = future::try_join_all(denials.collect::<Vec<_>>()).await?;
    Ok(one_frame(&control::reset_reply(counts.iter().sum())))
}

fn one_frame(message: &str) -> Response {
    serve::event_stream(stream::iter([write::event(json!({"message": message}))]))
}

impl crate::Handle {
    /// How many of the calls were still waiting.
    async fn decide_all(&self, decisions: Vec<Decision>) -> Result<usize, Rejection> {
        let failed =
            "the decision could not be stored, so the task has failed: its status says why";
        match self.decide(decisions, None).await {
            Some(taken) if !taken.is_stored => {
                Err(Rejection(StatusCode::INTERNAL_SERVER_ERROR, failed))
            }
            taken => Ok(taken.map_or(0, |taken| taken.decided)),
        }
    }
}
