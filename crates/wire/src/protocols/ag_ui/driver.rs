//! Writes a request as the official client does: the whole conversation, and the shared state.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};
use uuid::Uuid;

use super::AgUi;
use crate::a2a::request::{A2aRequest, EarlierTurn, HttpRequest};
use crate::a2a::types::{File, FileContent, Message, Part};
use crate::protocols::asked::items;
use crate::protocols::driver::{Abilities, ChatEndpoint, Driver};

const ENDPOINT: ChatEndpoint = ChatEndpoint {
    usual_route: None,
    headers: &[],
    signs: &[
        "RUN_STARTED",
        "RUN_ERROR",
        "RunAgentInput",
        "threadId",
        "ag-ui",
        "ag_ui",
        "agui",
    ],
};

impl Driver for AgUi {
    fn abilities(&self) -> Abilities {
        Abilities::CHAT
    }

    /// A data part is the answer to the interrupts that are open, or else the state.
    fn write(&self, request: &A2aRequest) -> Option<HttpRequest> {
        let A2aRequest::Send(outgoing) = request else {
            return None;
        };
        let message = &outgoing.message;
        let earlier = outgoing.earlier_turn.as_deref();
        let kept = earlier.map_or(&Value::Null, |earlier| &earlier.kept);
        let mut messages = earlier.map(history).unwrap_or_default();
        let mut data = message.first_data().cloned();
        let mut resume = Vec::new();
        if items(&kept["interrupts"]).next().is_some() {
            let payload = data.take().unwrap_or_else(|| message.text().into());
            let resolved =
                |id| json!({"interruptId": id, "status": "resolved", "payload": payload});
            resume.extend(items(&kept["interrupts"]).map(resolved));
        } else {
            messages.push(json!({"id": message.id, "role": "user", "content": content(message)}));
        }

        let kept_state = Some(kept["state"].clone()).filter(|state| !state.is_null());
        let thread = outgoing.ids.context.clone();
        let mut body = json!({
            "threadId": thread.unwrap_or_else(|| Uuid::new_v4().to_string()),
            "runId": Uuid::new_v4().to_string(),
            "messages": messages,
            "state": data.or(kept_state).unwrap_or(json!({})),
            "tools": [],
            "context": [],
            "forwardedProps": message.metadata,
        });
        if !resume.is_empty() {
            body["resume"] = resume.into();
        }
        Some(HttpRequest {
            streams: true,
            ..HttpRequest::post("", &body)
        })
    }

    fn carries(&self, _part: &Part) -> bool {
        true
    }

    fn carried(&self) -> &'static str {
        "text, files and data"
    }

    fn chat_endpoint(&self) -> Option<&ChatEndpoint> {
        Some(&ENDPOINT)
    }
}

/// Returns the messages that were sent, with those of the reply added or put in their place.
fn history(earlier: &EarlierTurn) -> Vec<Value> {
    let replied = || items(&earlier.kept["messages"]);
    let mut messages = earlier.sent_list("messages");
    messages.retain(|sent| replied().all(|message| message["id"] != sent["id"]));
    messages.extend(replied().cloned());
    messages
}

fn content(message: &Message) -> Value {
    let mut parts: Vec<_> = message.files().filter_map(file_part).collect();
    if parts.is_empty() {
        return message.text().into();
    }
    parts.insert(0, json!({"type": "text", "text": message.text()}));
    parts.into()
}

fn file_part(file: &File) -> Option<Value> {
    let media_type = file.media_type.as_deref().unwrap_or_default();
    let (source, value) = match &file.content {
        FileContent::Bytes(bytes) => ("data", BASE64.encode(bytes)),
        FileContent::Url(url) => ("url", url.clone()),
        FileContent::Unreadable => return None,
    };
    let kind = media_type.split('/').next();
    let kind = kind.filter(|kind| matches!(*kind, "image" | "audio" | "video"));
    let source = json!({"type": source, "value": value, "mimeType": media_type});
    Some(json!({"type": kind.unwrap_or("document"), "source": source}))
}
