//! Writes a request as the chat does, with the whole conversation.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};
use uuid::Uuid;

use super::AiSdk;
use super::message::{APPROVAL_REQUESTED, has_outcome};
use crate::a2a::request::{A2aRequest, HttpRequest};
use crate::a2a::types::{File, FileContent, Message, Part};
use crate::protocols::asked::items;
use crate::protocols::driver::{Abilities, ChatEndpoint, Driver};

const ENDPOINT: ChatEndpoint = ChatEndpoint {
    usual_route: None,
    headers: &[],
    signs: &[
        "/api/chat",
        "text-delta",
        "\"start\"",
        "submit-message",
        "'trigger'",
        "UIMessage",
    ],
};

impl Driver for AiSdk {
    fn abilities(&self) -> Abilities {
        Abilities::CHAT
    }

    /// Data with `approved` decides the calls that wait. Other data and metadata join the body.
    fn write(&self, request: &A2aRequest) -> Option<HttpRequest> {
        let A2aRequest::Send(outgoing) = request else {
            return None;
        };
        let message = &outgoing.message;
        let mut data = message.first_data();
        let chat = outgoing.ids.context.clone();
        let mut body = json!({"id": chat.unwrap_or_else(new_id), "trigger": "submit-message"});
        let mut messages = Vec::new();
        let mut is_a_decision = false;
        if let Some(earlier) = &outgoing.earlier_turn {
            messages = earlier.sent_list("messages");
            // The reply holds all of a message that it continued.
            messages.pop_if(|last| last["role"] == "assistant");
            let id = earlier.kept["id"]
                .as_str()
                .map_or_else(new_id, str::to_owned);
            let mut parts: Vec<_> = items(&earlier.kept["parts"]).cloned().collect();
            let approved = data.and_then(|data| data["approved"].as_bool());
            is_a_decision = approved.is_some_and(|approved| decide(&mut parts, approved));
            if is_a_decision {
                data = None;
                body["messageId"] = id.as_str().into();
            } else {
                // A server cannot give its model a call that has no result.
                parts.retain(|part| part["toolCallId"].is_null() || has_outcome(part));
            }
            if !parts.is_empty() {
                messages.push(json!({"id": id, "role": "assistant", "parts": parts}));
            }
        }
        if !is_a_decision {
            messages.push(user_message(message));
        }
        body["messages"] = messages.into();
        let more = data.and_then(Value::as_object).into_iter().flatten();
        for (key, value) in more.chain(&message.metadata) {
            body[key] = value.clone();
        }
        Some(HttpRequest {
            streams: true,
            ..HttpRequest::post("", &body)
        })
    }

    fn carries(&self, part: &Part) -> bool {
        matches!(
            part,
            Part::Text(_) | Part::File(_) | Part::Data(Value::Object(_))
        )
    }

    fn carried(&self) -> &'static str {
        "text, files, and data that is a JSON object"
    }

    fn chat_endpoint(&self) -> Option<&ChatEndpoint> {
        Some(&ENDPOINT)
    }
}

fn new_id() -> String {
    Uuid::new_v4().to_string()
}

/// Answers each request for approval, and returns whether there was one.
fn decide(parts: &mut [Value], approved: bool) -> bool {
    let mut has_decided = false;
    for part in parts
        .iter_mut()
        .filter(|it| it["state"] == APPROVAL_REQUESTED)
    {
        part["state"] = "approval-responded".into();
        part["approval"]["approved"] = approved.into();
        has_decided = true;
    }
    has_decided
}

fn user_message(message: &Message) -> Value {
    let mut parts: Vec<_> = message.files().filter_map(file_part).collect();
    parts.push(json!({"type": "text", "text": message.text()}));
    json!({"id": message.id, "role": "user", "parts": parts})
}

fn file_part(file: &File) -> Option<Value> {
    let media_type = file.media_type.as_deref().unwrap_or_default();
    let url = match &file.content {
        FileContent::Bytes(bytes) => format!("data:{media_type};base64,{}", BASE64.encode(bytes)),
        FileContent::Url(url) => url.clone(),
        FileContent::Unreadable => return None,
    };
    let mut part = json!({"type": "file", "mediaType": media_type, "url": url});
    if let Some(name) = &file.name {
        part["filename"] = name.as_str().into();
    }
    Some(part)
}
