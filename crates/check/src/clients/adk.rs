//! Google ADK 2.17.1: a `RemoteA2aAgent` that a supervisor has as a tool.
//!
//! It runs on the Python client 1.x. The supervisor's model gets the text of the last event that
//! had content. It is told of an error only if that leaves no text.

mod content;

use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::event::Kind;
use a2alab_wire::json::{Json, Type};
use a2alab_wire::state::State;
use content::{Content, PendingCalls};
use foldhash::HashSet;

use super::error::SdkError;
use super::response::ReceivedResponse;
use super::validation::field;
use super::{Outcome, payload, python};
use crate::rules::framing::{invalid_json, sse_framing, truncated_stream};
use crate::rules::lifecycle::{no_terminal_state, task_failed};

/// The metadata key with which an ADK agent selects the newer way of converting its events.
const EXTENSION: &str = "https://google.github.io/adk-docs/a2a/a2a-extension/";

/// What ADK keeps while it reads one response.
struct Supervisor {
    encoding: JsonEncoding,
    artifact_ids: HashSet<String>,
    /// `None` until an event is about a task.
    state: Option<State>,
    has_extension: bool,
    last_text: String,
    last_error: Option<SdkError>,
    pending: PendingCalls,
}

pub(super) fn read(response: &ReceivedResponse<'_>) -> Outcome {
    let mut supervisor = Supervisor {
        encoding: response.encoding,
        artifact_ids: HashSet::default(),
        state: None,
        has_extension: false,
        last_text: String::new(),
        last_error: None,
        pending: PendingCalls::default(),
    };
    let result = response.check_status().and_then(|()| {
        python::events_of_version_1(response, |event| match event {
            Some((kind, event)) => supervisor.take(kind, event),
            None if response.encoding == JsonEncoding::Tagged => Ok(()),
            None => Err(SdkError::invalid("it is empty")),
        })
    });
    supervisor.into_outcome(result)
}

impl Supervisor {
    fn take(&mut self, kind: Kind, event: Json<'_>) -> Result<(), SdkError> {
        // ADK writes the task out as JSON after each event. A chunk adds only its artifact to it.
        if holds_non_finite(event.get("artifact").unwrap_or(event)) {
            let reason = "it cannot store NaN or Infinity";
            return Err(SdkError::new(&[&invalid_json::RULE], reason));
        }
        let content = match kind {
            Kind::Task => self.take_task(event),
            Kind::Status => self.take_status(event),
            Kind::Artifact => self.take_chunk(event)?,
            _ => self.content_of(event),
        };
        if !content.is_empty() {
            self.last_text = content.into_text(&mut self.pending);
        }
        Ok(())
    }

    fn take_task<'a>(&mut self, task: Json<'a>) -> Content<'a> {
        self.has_extension = names_the_extension(task);
        let state = self.take_state(task);
        let artifacts = || payload::listed(task, "artifacts");
        self.artifact_ids
            .extend(artifacts().map(payload::artifact_id));
        let mut content =
            Content::of(artifacts().flat_map(|artifact| payload::listed(artifact, "parts")));
        let status = payload::status_message(task)
            .map(|message| self.content_of(message))
            .unwrap_or_default();
        if self.has_extension {
            let always_counts = state.is_interrupted() || state == State::Failed;
            if always_counts || (content.is_empty() && state.ends_turn()) {
                content.extend(status);
            }
        } else if artifacts().next().is_none() {
            content = if status.is_empty() {
                self.last_in_history(task)
            } else {
                status
            };
        }
        self.in_state(content, state)
    }

    fn take_status<'a>(&mut self, update: Json<'a>) -> Content<'a> {
        self.has_extension |= names_the_extension(update);
        let state = self.take_state(update);
        let has_id = |message: &Json<'_>| {
            field(*message, "messageId").is_some_and(|id| !id.to_text().is_empty())
        };
        let message = payload::status_message(update).filter(has_id);
        let content = message.map(|message| self.content_of(message));
        self.in_state(content.unwrap_or_default(), state)
    }

    fn take_chunk<'a>(&mut self, update: Json<'a>) -> Result<Content<'a>, SdkError> {
        self.state.get_or_insert(State::Unknown);
        let Some(artifact) = update.get("artifact") else {
            return Ok(Content::default());
        };
        let is_new = self.artifact_ids.insert(payload::artifact_id(artifact));
        if is_new && payload::is_set(update, "append") {
            return Err(SdkError::orphan_chunk());
        }
        Ok(Content::of(payload::listed(artifact, "parts")))
    }

    fn take_state(&mut self, event: Json<'_>) -> State {
        let state = payload::state(event, self.encoding);
        self.state = Some(state);
        if state == State::Failed {
            self.last_error = Some(SdkError::new(&[&task_failed::RULE], "the task failed"));
        }
        state
    }

    /// Applies what a state means for the content that came with it.
    fn in_state<'a>(&self, mut content: Content<'a>, state: State) -> Content<'a> {
        let is_under_way = matches!(state, State::Submitted | State::Working);
        content.is_thought = is_under_way && !self.has_extension;
        content.asks_the_user = state.is_interrupted();
        content
    }

    fn content_of<'a>(&self, message: Json<'a>) -> Content<'a> {
        Content::of(payload::message_parts(message, self.encoding))
    }

    fn last_in_history<'a>(&self, task: Json<'a>) -> Content<'a> {
        let is_from_agent = |message: &Json<'_>| {
            let role = message.get("role");
            role.is_some_and(|role| matches!(&*role.to_text(), "agent" | "ROLE_AGENT"))
        };
        let last = payload::listed(task, "history")
            .filter(is_from_agent)
            .last();
        last.map(|message| self.content_of(message))
            .unwrap_or_default()
    }

    fn into_outcome(self, result: Result<(), SdkError>) -> Outcome {
        if self.pending.any() {
            let reason = "a tool cannot pass on a question, so the model never sees it";
            return Outcome::failure(SdkError::new(&[], reason));
        }
        let is_unfinished = self.state.is_some_and(|state| !state.ends_turn());
        let error = result
            .err()
            .or_else(|| is_unfinished.then(unfinished))
            .or(self.last_error);
        Outcome {
            error: error.filter(|_| self.last_text.is_empty()),
            text: self.last_text,
        }
    }
}

fn unfinished() -> SdkError {
    let causes = [
        &no_terminal_state::RULE,
        &sse_framing::RULE,
        &truncated_stream::RULE,
    ];
    SdkError::new(&causes, "the stream ends before the task does")
}

fn holds_non_finite(json: Json<'_>) -> bool {
    let raw = json.raw();
    if !raw.contains("NaN") && !raw.contains("Infinity") {
        return false;
    }
    match json.kind() {
        Type::Object => json.members().any(|(_, value)| holds_non_finite(value)),
        Type::Array => json.items().any(holds_non_finite),
        kind => kind != Type::String,
    }
}

fn names_the_extension(event: Json<'_>) -> bool {
    let value = event
        .get("metadata")
        .and_then(|metadata| metadata.get(EXTENSION));
    value.is_some_and(content::is_truthy)
}
