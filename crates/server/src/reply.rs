//! Writes results, streams and errors for the version and binding that asked.

use a2alab_http::player::{Clock, Fault, Piece};
use a2alab_http::serve;
use a2alab_wire::a2a::types::{Ids, Item, Task};
use a2alab_wire::a2a::write::{Writer, envelope};
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use a2alab_wire::frames::write;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::framer::Framer;
use super::{Refusal, Update, Updates};

#[derive(Clone, Debug)]
pub struct Asker {
    pub protocol: A2aVariant,
    pub rpc_id: Value,
}

impl Asker {
    pub(super) fn task(&self, task: &Task) -> Value {
        Writer {
            shape: self.protocol.shape(),
            ids: &task.ids,
        }
        .task(task)
    }

    pub fn item(&self, ids: &Ids, item: &Item) -> Value {
        Writer {
            shape: self.protocol.shape(),
            ids,
        }
        .item(item)
    }

    pub fn result(&self, result: Value) -> Value {
        if self.protocol.binding == Binding::JsonRpc {
            envelope(&self.rpc_id, "result", result)
        } else {
            result
        }
    }

    fn error(
        &self,
        Refusal {
            code,
            message,
            status,
        }: &Refusal,
    ) -> Value {
        let spelling = code.spelling();
        let details = json!([{
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": spelling.reason,
            "domain": "a2a-protocol.org",
        }]);
        if self.protocol.binding != Binding::JsonRpc || status.is_some() {
            let code = status.map_or(spelling.http, |status| status.as_u16());
            return json!({"error": {"code": code, "status": spelling.grpc, "message": message, "details": details}});
        }
        let mut error = json!({"code": spelling.json_rpc, "message": message});
        if self.protocol.version == Version::V10 {
            error["data"] = details;
        }
        envelope(&self.rpc_id, "error", error)
    }

    pub fn frame(&self, ids: &Ids, update: Update) -> String {
        let data = |item| write::event(self.result(self.item(ids, &item)));
        match update {
            Update::Item(item) => data(item),
            Update::Tampered(item, tamper) => tamper(&data(item)),
            Update::Error(refusal) => write::named_event("error", self.error(&refusal)),
            Update::Raw(text) => text,
            Update::Cut => String::new(),
        }
    }

    pub(super) fn reply(&self, result: Value) -> Response {
        Json(self.result(result)).into_response()
    }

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

    pub(super) async fn stream(
        self,
        Updates {
            ids,
            stream,
            media_type,
        }: Updates,
    ) -> Response {
        let mut framer = Framer::new(self, ids);
        let pieces = stream.map(move |update| match update {
            Update::Cut => Piece::Cut.at_once(),
            update => Piece::Data(framer.frame(update).into()).at_once(),
        });
        serve::event_stream_plan(pieces)
            .with_faults(media_type.map(Fault::ContentType))
            .play(Clock::start())
            .await
    }
}
