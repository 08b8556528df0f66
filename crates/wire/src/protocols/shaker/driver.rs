//! Talks to Agent Shaker: its cards, its routes, and its way of refusing a stream.

use serde_json::{Map, Value, json};

use super::{CANNOT_STREAM, MESSAGE_ID, PREFIX, Shaker, status};
use crate::a2a::card::{Card, items};
use crate::a2a::request::{A2aRequest, HttpRequest, ListQuery, Outgoing, Waiting};
use crate::a2a::types::Part;
use crate::protocols::driver::{Abilities, Driver};

impl Driver for Shaker {
    fn abilities(&self) -> Abilities {
        Abilities {
            can_subscribe: false,
            has_contexts: false,
            needs_polling: true,
            pages_by_offset: true,
            ..Abilities::A2A
        }
    }

    fn write(&self, request: &A2aRequest) -> Option<HttpRequest> {
        let task_route = |id| format!("tasks/{}", HttpRequest::segment(id));
        match request {
            A2aRequest::Send(outgoing) => Some(write_message(outgoing)),
            A2aRequest::Get(id) => Some(HttpRequest::new("GET", task_route(id))),
            A2aRequest::Cancel(id) => Some(HttpRequest::new("DELETE", task_route(id))),
            A2aRequest::List(list) => Some(write_list(list)),
            A2aRequest::Subscribe(_) | A2aRequest::ExtendedCard => None,
        }
    }

    fn carries(&self, part: &Part) -> bool {
        matches!(part, Part::Text(_) | Part::Data(Value::Object(_)))
    }

    fn carried(&self) -> &'static str {
        "text, and data that is a JSON object"
    }

    fn base_in<'a>(&self, card: &'a Card) -> Option<&'a str> {
        let json = &card.json;
        if json.get("supportedInterfaces").is_some() || json.get("protocolVersion").is_some() {
            return None;
        }
        let listed = items(&json["endpoints"])
            .filter_map(|endpoint| endpoint["path"].as_str()?.strip_suffix("/message"))
            .find(|base| base.ends_with(PREFIX));
        if listed.is_none() && !json["humanReadableId"].is_string() {
            return None;
        }
        let url = json["url"].as_str().map(|url| url.trim_end_matches('/'));
        url.filter(|url| url.ends_with(PREFIX)).or(listed)
    }

    /// The newer card tells by other fields what the older one listed.
    fn implies_capability(&self, card: &Card, name: &str) -> bool {
        let has_skill = |id| items(&card.json["skills"]).any(|skill| skill["id"] == id);
        match name {
            "streaming" => has_skill("sse_streaming"),
            "task" => has_skill("task_execution"),
            "artifacts" => has_skill("artifact_sharing"),
            "mcp" => card.json["capabilities"]["mcpVersion"].is_string(),
            _ => false,
        }
    }

    fn refuses_to_stream(&self, status: u16, body: &[u8]) -> bool {
        status == 500 && body.starts_with(CANNOT_STREAM.as_bytes())
    }

    fn task_started_by<'a>(&self, message_id: &str, list: &'a Value) -> Option<&'a str> {
        let task = items(&list["tasks"])
            .find(|task| task["message"]["context"][MESSAGE_ID] == message_id)?;
        task["id"].as_str()
    }
}

/// Metadata and data parts go in the message's `context`.
fn write_message(outgoing: &Outgoing) -> HttpRequest {
    let message = &outgoing.message;
    let mut context: Map<String, Value> = message.metadata.clone();
    for part in &message.parts {
        if let Part::Data(Value::Object(data)) = part {
            context.extend(data.clone());
        }
    }
    context
        .entry(MESSAGE_ID)
        .or_insert_with(|| json!(message.id));
    let body =
        json!({"message": {"content": message.text(), "format": "text", "context": context}});
    let streams = outgoing.waiting == Waiting::Stream;
    let route = if streams { "message:stream" } else { "message" };
    HttpRequest {
        streams,
        ..HttpRequest::post(route, &body)
    }
}

fn write_list(list: &ListQuery) -> HttpRequest {
    let parameters = [
        ("status", list.state.and_then(status).map(str::to_owned)),
        ("limit", list.page_size.map(|size| size.to_string())),
        ("offset", list.page_token.clone()),
    ];
    let query = parameters
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value?)))
        .collect();
    HttpRequest {
        query,
        ..HttpRequest::new("GET", "tasks")
    }
}
