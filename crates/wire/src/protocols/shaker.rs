//! Agent Shaker (techbuzzz/agent-shaker): it says "A2A 1.0", but has routes and tasks of its own.

use serde_json::{Map, Value, json};

use crate::a2a::card::Card;
use crate::a2a::request::{A2aRequest, HttpRequest, Waiting};
use crate::a2a::types::Part;
use crate::state::State;

pub const PREFIX: &str = "/a2a/v1";
/// The body of the HTTP 500 that a server gives when it cannot flush.
pub const CANNOT_STREAM: &str = "Streaming not supported";
/// The result of a canceled task, whose status says `failed`.
pub const CANCELED: &str = "Task was cancelled";
/// A key in a message's `context`, by which its task can be found again.
pub const MESSAGE_ID: &str = "message_id";

const STATUSES: [(State, &str); 5] = [
    (State::Submitted, "pending"),
    (State::Working, "running"),
    (State::Completed, "completed"),
    (State::Failed, "failed"),
    (State::Canceled, "failed"),
];

pub fn state(status: &str) -> Option<State> {
    STATUSES
        .iter()
        .find(|(_, name)| *name == status)
        .map(|(state, _)| *state)
}

pub fn status(state: State) -> Option<&'static str> {
    STATUSES
        .iter()
        .find(|(known, _)| *known == state)
        .map(|(_, name)| *name)
}

/// Where the routes are, if the card is Agent Shaker's.
pub fn base(card: &Card) -> Option<&str> {
    let json = &card.json;
    let url = json["url"]
        .as_str()
        .map(|url| url.trim_end_matches('/'))
        .filter(|url| url.ends_with(PREFIX));
    let mut listed = json["endpoints"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| it["path"].as_str());
    let listed = listed.find_map(|path| {
        path.strip_suffix("/message")
            .filter(|base| base.ends_with(PREFIX))
    });
    let is_a2a = ["supportedInterfaces", "protocolVersion"]
        .iter()
        .any(|key| json.get(key).is_some());
    url.filter(|_| listed.is_some() || json["humanReadableId"].is_string())
        .or(listed)
        .filter(|_| !is_a2a)
}

/// A list's page token is its offset.
pub(super) fn write(ask: &A2aRequest) -> Option<HttpRequest> {
    Some(match ask {
        A2aRequest::Send(outgoing) => {
            let mut context: Map<String, Value> = outgoing.message.metadata.clone();
            for part in &outgoing.message.parts {
                if let Part::Data(Value::Object(data)) = part {
                    context.extend(data.clone());
                }
            }
            context
                .entry(MESSAGE_ID)
                .or_insert_with(|| json!(outgoing.message.id));
            let body = json!({"message": {"content": outgoing.message.text(), "format": "text", "context": context}});
            let streams = outgoing.waiting == Waiting::Stream;
            HttpRequest {
                streams,
                ..HttpRequest::post(if streams { "message:stream" } else { "message" }, &body)
            }
        }
        A2aRequest::Get(id) => {
            HttpRequest::new("GET", format!("tasks/{}", HttpRequest::segment(id)))
        }
        A2aRequest::Cancel(id) => {
            HttpRequest::new("DELETE", format!("tasks/{}", HttpRequest::segment(id)))
        }
        A2aRequest::List(list) => {
            let query = [
                ("status", list.state.and_then(status).map(str::to_owned)),
                ("limit", list.page_size.map(|size| size.to_string())),
                ("offset", list.page_token.clone()),
            ];
            let query = query
                .into_iter()
                .filter_map(|(name, value)| Some((name.to_owned(), value?)));
            HttpRequest {
                query: query.collect(),
                ..HttpRequest::new("GET", "tasks")
            }
        }
        A2aRequest::Subscribe(_) | A2aRequest::ExtendedCard => return None,
    })
}
