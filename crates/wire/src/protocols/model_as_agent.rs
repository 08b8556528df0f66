//! Talks to an agent that answers in a model's API, and gives its reply the states of a task.

use serde_json::{Value, json};

use super::a2a::request::{A2aRequest, HttpRequest, Waiting};
use super::a2a::types::Part;
use super::adapter::{EventReader, JsonEvent, Reading};
use super::driver::{Abilities, ChatEndpoint, Driver};
use crate::event::{Delta, StopReason};
use crate::json::Span;
use crate::state::State;

/// The name that is sent if the user gives none. Such an agent seldom reads it.
const DEFAULT_MODEL: &str = "default";

/// The driver for one model API.
pub(super) struct ModelDriver {
    pub endpoint: ChatEndpoint,
    /// The key of the list of messages.
    pub messages_key: &'static str,
    /// The limit on the reply's tokens, if the API requires one.
    pub max_tokens: Option<u32>,
}

impl Driver for ModelDriver {
    fn abilities(&self) -> Abilities {
        Abilities {
            only_streams: false,
            ..Abilities::CHAT
        }
    }

    fn write(&self, request: &A2aRequest) -> Option<HttpRequest> {
        let A2aRequest::Send(outgoing) = request else {
            return None;
        };
        let mut messages = Vec::new();
        if let Some(earlier) = &outgoing.earlier_turn {
            messages = earlier.sent_list(self.messages_key);
            if !earlier.answer.is_empty() {
                messages.push(json!({"role": "assistant", "content": earlier.answer}));
            }
        }
        messages.push(json!({"role": "user", "content": outgoing.message.text()}));

        let streams = outgoing.waiting == Waiting::Stream;
        let model = outgoing.model.as_deref().unwrap_or(DEFAULT_MODEL);
        let mut body = json!({"model": model, "stream": streams});
        body[self.messages_key] = Value::Array(messages);
        if let Some(max_tokens) = self.max_tokens {
            body["max_tokens"] = max_tokens.into();
        }
        for (key, value) in &outgoing.message.metadata {
            body[key] = value.clone();
        }
        Some(HttpRequest {
            streams,
            ..HttpRequest::post("", &body)
        })
    }

    fn carries(&self, part: &Part) -> bool {
        matches!(part, Part::Text(_))
    }

    fn carried(&self) -> &'static str {
        "text"
    }

    fn chat_endpoint(&self) -> Option<&ChatEndpoint> {
        Some(&self.endpoint)
    }
}

/// Adds `working` to the first event of a model's reply, and a final state to its stop reason.
pub(super) struct WithStates {
    reader: Box<dyn EventReader>,
    has_begun: bool,
}

impl WithStates {
    pub fn new(reader: Box<dyn EventReader>) -> Self {
        Self {
            reader,
            has_begun: false,
        }
    }

    fn add_state<'a>(&mut self, mut reading: Reading<'a>, span: Span) -> Reading<'a> {
        let is_first = reading.kind.is_reply() && !std::mem::replace(&mut self.has_begun, true);
        let at_the_end = reading.deltas.iter().find_map(|delta| match delta {
            Delta::Finish(StopReason::Error) => Some(State::Failed),
            Delta::Finish(_) => Some(State::Completed),
            _ => None,
        });
        let state = at_the_end.or(is_first.then_some(State::Working));
        let delta = state.map(|state| Delta::state(state, span, None));
        reading.deltas.extend(delta);
        reading
    }
}

impl EventReader for WithStates {
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let reading = self.reader.read(event)?;
        Some(self.add_state(reading, event.root.span()))
    }

    fn read_marker(&mut self, data: &str) -> Option<Reading<'static>> {
        let reading = self.reader.read_marker(data)?;
        Some(self.add_state(reading, Span::new(0..data.len())))
    }
}
