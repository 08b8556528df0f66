//! One way to fail each probe. They are edits to the JSON-RPC traffic of a healthy agent.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use a2alab_http::serve::{Rejection, read_body};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CONTENT_LENGTH};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use futures_util::{StreamExt, future, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// A way in which the mock fails a probe. Each is named after that probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misbehaviour {
    AuthRequired,
    InvalidJson,
    UnknownMethod,
    MissingParams,
    UnknownTask,
    Version,
    StreamingDeclared,
    StoredTask,
    SendMatchesStream,
    Cancel,
    Resubscribe,
    TwoSubscribers,
    FollowUp,
    ListTasks,
    Push,
    Concurrent,
    BindingsAgree,
    UnknownTaskMessage,
    PushUndeclared,
    ExtendedCard,
    ErrorDetails,
    ReturnImmediately,
    CloseOneStream,
    MismatchedContext,
    ClientContext,
    HistoryLength,
    ListFilters,
    ListPaging,
    ListOrder,
    PushConfig,
}

impl Misbehaviour {
    pub fn for_probe(id: &str) -> Option<Self> {
        Some(match id {
            "auth-required" => Self::AuthRequired,
            "invalid-json" => Self::InvalidJson,
            "unknown-method" => Self::UnknownMethod,
            "missing-params" => Self::MissingParams,
            "unknown-task" => Self::UnknownTask,
            "version" => Self::Version,
            "streaming-declared" => Self::StreamingDeclared,
            "stored-task" => Self::StoredTask,
            "send-matches-stream" => Self::SendMatchesStream,
            "cancel" => Self::Cancel,
            "resubscribe" => Self::Resubscribe,
            "two-subscribers" => Self::TwoSubscribers,
            "follow-up" => Self::FollowUp,
            "list-tasks" => Self::ListTasks,
            "push" => Self::Push,
            "concurrent" => Self::Concurrent,
            "bindings-agree" => Self::BindingsAgree,
            "unknown-task-message" => Self::UnknownTaskMessage,
            "push-undeclared" => Self::PushUndeclared,
            "extended-card" => Self::ExtendedCard,
            "error-details" => Self::ErrorDetails,
            "return-immediately" => Self::ReturnImmediately,
            "close-one-stream" => Self::CloseOneStream,
            "mismatched-context" => Self::MismatchedContext,
            "client-context" => Self::ClientContext,
            "history-length" => Self::HistoryLength,
            "list-filters" => Self::ListFilters,
            "list-paging" => Self::ListPaging,
            "list-order" => Self::ListOrder,
            "push-config" => Self::PushConfig,
            _ => return None,
        })
    }

    /// Puts this misbehaviour in front of `router`. `token` is the one that `router` requires.
    pub(super) fn wrap(self, router: Router, token: Option<&str>) -> Router {
        let authorization = token.and_then(|token| format!("Bearer {token}").parse().ok());
        let state = Arc::new(MisbehaviourLayer {
            misbehaviour: self,
            authorization,
            last_parts: Mutex::default(),
            skips_an_event: AtomicBool::new(false),
            departures: AtomicU32::new(0),
        });
        router.layer(from_fn(move |request, next| {
            state.clone().handle(request, next)
        }))
    }
}

/// The middleware that edits requests and responses for one misbehaviour.
struct MisbehaviourLayer {
    misbehaviour: Misbehaviour,
    authorization: Option<HeaderValue>,
    /// The parts of the message before this one, as a global variable would keep them.
    last_parts: Mutex<Option<Value>>,
    /// Whether the next subscriber misses an event. Every second one does.
    skips_an_event: AtomicBool,
    /// How many subscriptions have been closed.
    departures: AtomicU32,
}

/// An open subscription, which counts as a departure when it is dropped.
struct Subscriber {
    layer: Arc<MisbehaviourLayer>,
    departures_before: u32,
}

impl Subscriber {
    fn is_cut_off(&self) -> bool {
        self.layer.departures.load(Ordering::Relaxed) != self.departures_before
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.layer.departures.fetch_add(1, Ordering::Relaxed);
    }
}

impl MisbehaviourLayer {
    async fn handle(self: Arc<Self>, request: Request, next: Next) -> Result<Response, Rejection> {
        let (mut head, body) = request.into_parts();
        let mut body = read_body(body).await?;
        match self.misbehaviour {
            Misbehaviour::AuthRequired => {
                if let Some(authorization) = &self.authorization {
                    head.headers.insert(AUTHORIZATION, authorization.clone());
                }
            }
            Misbehaviour::Version => {
                head.headers.remove("a2a-version");
            }
            Misbehaviour::BindingsAgree if head.uri.path().starts_with("/rest") => {
                return Err(Rejection(
                    StatusCode::NOT_IMPLEMENTED,
                    "the card lists this binding, but it was never set up",
                ));
            }
            _ => {}
        }
        let mut call: Value = serde_json::from_slice(&body).unwrap_or_default();
        let method = call["method"].as_str().unwrap_or_default().to_owned();
        if call["params"].is_object() {
            self.edit_call(&method, &mut call);
            body = call.to_string().into();
        }
        let (mut head, response) = next
            .run(Request::from_parts(head, body.into()))
            .await
            .into_parts();
        head.headers.remove(CONTENT_LENGTH);
        Ok(Response::from_parts(head, self.edit_body(method, response)))
    }

    fn edit_call(&self, method: &str, call: &mut Value) {
        let message = call["params"]
            .get_mut("message")
            .and_then(Value::as_object_mut);
        match (self.misbehaviour, method, message) {
            (Misbehaviour::StreamingDeclared, "SendStreamingMessage", _) => {
                call["method"] = json!("SendMessage")
            }
            (Misbehaviour::Cancel, "CancelTask", _) => call["method"] = json!("GetTask"),
            (Misbehaviour::FollowUp | Misbehaviour::ClientContext, _, Some(message)) => {
                message.remove("contextId");
            }
            (
                Misbehaviour::UnknownTaskMessage | Misbehaviour::MismatchedContext,
                _,
                Some(message),
            ) => {
                message.remove("taskId");
            }
            (Misbehaviour::ReturnImmediately, "SendMessage", _) => {
                call["params"]["configuration"] = json!({})
            }
            (Misbehaviour::HistoryLength, "GetTask", _) => {
                call["params"]["historyLength"] = Value::Null
            }
            (Misbehaviour::ListFilters, "ListTasks", _) => call["params"]["status"] = Value::Null,
            (Misbehaviour::ListPaging, "ListTasks", _) => call["params"]["pageToken"] = Value::Null,
            (Misbehaviour::PushConfig, "DeleteTaskPushNotificationConfig", _) => {
                call["method"] = json!("ListTaskPushNotificationConfigs")
            }
            (Misbehaviour::Push, _, Some(_)) => call["params"]["configuration"] = json!({}),
            (Misbehaviour::Concurrent, _, Some(message)) => {
                let parts = message.entry("parts").or_insert(Value::Null);
                if let Some(last) = self.last_parts.lock().replace(parts.clone()) {
                    *parts = last;
                }
            }
            _ => {}
        }
    }

    fn edit_body(self: Arc<Self>, method: String, body: Body) -> Body {
        let chunks = body.into_data_stream();
        match (self.misbehaviour, method.as_str()) {
            (Misbehaviour::Resubscribe, "SubscribeToTask") => {
                Body::from_stream(chunks.take(1).chain(stream::pending()))
            }
            // Subscribers take events from one queue, so each misses those that another got.
            (Misbehaviour::TwoSubscribers, "SubscribeToTask")
                if self.skips_an_event.fetch_xor(true, Ordering::Relaxed) =>
            {
                Body::from_stream(
                    chunks
                        .enumerate()
                        .filter(|(index, _)| future::ready(*index != 3))
                        .map(|(_, chunk)| chunk),
                )
            }
            // The task has one queue, which the first subscriber to leave closes for all.
            (Misbehaviour::CloseOneStream, "SubscribeToTask") => {
                let subscriber = Subscriber {
                    departures_before: self.departures.load(Ordering::Relaxed),
                    layer: self,
                };
                Body::from_stream(
                    chunks.take_while(move |_| future::ready(!subscriber.is_cut_off())),
                )
            }
            _ => Body::from_stream(
                chunks.map(move |chunk| chunk.map(|chunk| self.edit_response(&method, chunk))),
            ),
        }
    }

    fn edit_response(&self, method: &str, chunk: Bytes) -> Bytes {
        let Ok(mut response @ Value::Object(_)) = serde_json::from_slice(&chunk) else {
            return chunk;
        };
        let mut remove = |pointer: &str, key| {
            if let Some(Value::Object(object)) = response.pointer_mut(pointer) {
                object.remove(key);
            }
        };
        match (self.misbehaviour, method) {
            (Misbehaviour::StoredTask, "GetTask") => remove("/result", "artifacts"),
            (Misbehaviour::SendMatchesStream, "SendMessage") => remove("/result/task", "artifacts"),
            (Misbehaviour::ListTasks, "ListTasks") => remove("/result", "nextPageToken"),
            (Misbehaviour::PushUndeclared, _) => remove("/capabilities", "pushNotifications"),
            (Misbehaviour::ErrorDetails, _) => remove("/error/data/0", "@type"),
            (Misbehaviour::ListOrder, "ListTasks") => {
                if let Some(Value::Array(tasks)) = response.pointer_mut("/result/tasks") {
                    tasks.reverse();
                }
            }
            (Misbehaviour::ExtendedCard, "GetExtendedAgentCard") => {
                let error = json!({"code": -32601, "message": "Method not found"});
                response = json!({"jsonrpc": "2.0", "id": response["id"], "error": error});
            }
            (Misbehaviour::Cancel, "CancelTask") => {
                if let Some(state) = response.pointer_mut("/result/status/state") {
                    *state = json!("TASK_STATE_CANCELED");
                }
            }
            _ => {}
        }
        if let (Misbehaviour::InvalidJson, Some(-32700))
        | (Misbehaviour::UnknownMethod, Some(-32601))
        | (Misbehaviour::MissingParams, Some(-32602))
        | (Misbehaviour::UnknownTask, Some(-32001)) =
            (self.misbehaviour, response["error"]["code"].as_i64())
        {
            response["error"] = json!({"code": -32603, "message": "Internal error"});
        }
        response.to_string().into()
    }
}
