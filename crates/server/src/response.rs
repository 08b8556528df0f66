//! Writes results, events and errors in the version and binding of the request.

use a2alab_wire::a2a::types::{Ids, Item, Task};
use a2alab_wire::a2a::write::{Writer, envelope};
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use a2alab_wire::frames::write;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::backend::TaskUpdate;
use crate::refusal::Refusal;

/// Writes responses in the version and binding of one request, with its JSON-RPC id.
#[derive(Clone, Debug)]
pub struct ResponseWriter {
    pub protocol: A2aVariant,
    pub rpc_id: Value,
}

impl ResponseWriter {
    pub(super) fn task(&self, task: &Task) -> Value {
        Writer {
            encoding: self.protocol.encoding(),
            ids: &task.ids,
        }
        .task(task)
    }

    pub fn item(&self, ids: &Ids, item: &Item) -> Value {
        Writer {
            encoding: self.protocol.encoding(),
            ids,
        }
        .item(item)
    }

    /// Wraps a result in the JSON-RPC envelope, if the binding has one.
    pub fn result(&self, result: Value) -> Value {
        if self.protocol.binding == Binding::JsonRpc {
            envelope(&self.rpc_id, "result", result)
        } else {
            result
        }
    }

    fn error(&self, refusal: &Refusal) -> Value {
        let Refusal {
            code,
            message,
            status,
        } = refusal;
        let spelling = code.spelling();
        let (name, reason) = refusal.grpc_names();
        let details = json!([{
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": reason,
            "domain": "a2a-protocol.org",
        }]);
        if self.protocol.binding != Binding::JsonRpc || status.is_some() {
            let code = status.map_or(spelling.http, |status| status.as_u16());
            return json!({"error": {
                "code": code,
                "status": name,
                "message": message,
                "details": details,
            }});
        }
        let mut error = json!({"code": spelling.json_rpc, "message": message});
        if self.protocol.version == Version::V10 {
            error["data"] = details;
        }
        envelope(&self.rpc_id, "error", error)
    }

    /// Writes the SSE frame of an update.
    pub fn frame(&self, ids: &Ids, update: TaskUpdate) -> String {
        let data = |item| write::event(self.result(self.item(ids, &item)));
        match update {
            TaskUpdate::Item(item) => data(item),
            TaskUpdate::Tampered(item, tamper) => tamper(&data(item)),
            TaskUpdate::Error(refusal) => write::named_event("error", self.error(&refusal)),
            TaskUpdate::Raw(text) => text,
            TaskUpdate::Cut => String::new(),
        }
    }

    pub(super) fn respond(&self, result: Value) -> Response {
        Json(self.result(result)).into_response()
    }

    /// Responds with an error, under the HTTP status that the binding gives it.
    pub fn refuse(&self, refusal: &Refusal) -> Response {
        let usual = if self.protocol.binding == Binding::JsonRpc {
            200
        } else {
            refusal.code.spelling().http
        };
        let status = refusal
            .status
            .or(StatusCode::from_u16(usual).ok())
            .unwrap_or_default();
        (status, Json(self.error(refusal))).into_response()
    }
}
