//! Strands 1.70.0: `A2AAgent`, with its result as text, which is what a supervisor's tool returns.
//!
//! It runs on the Python client 0.3, and builds its result from the last event that ends something.

use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::event::Kind;
use a2alab_wire::json::Json;
use indexmap::IndexMap;

use super::response::ReceivedResponse;
use super::{Outcome, payload, python};

/// The task that the client keeps, and the events that a result can be built from.
#[derive(Default)]
struct Caller {
    artifacts: IndexMap<String, String>,
    status: String,
    /// The text of the last Task, Message, last chunk, or status that ends a turn.
    last_ending: Option<String>,
    last_update: String,
}

pub(super) fn read(response: &ReceivedResponse<'_>) -> Outcome {
    let mut caller = Caller::default();
    let result = response.check_status().and_then(|()| {
        python::events_of_version_0_3(response, |kind, event| {
            caller.take(kind, event, response.encoding);
        })
    });
    match result {
        Ok(()) => Outcome {
            text: caller.into_text(),
            error: None,
        },
        Err(error) => Outcome::failure(error),
    }
}

impl Caller {
    fn take(&mut self, kind: Kind, event: Json<'_>, encoding: JsonEncoding) {
        let message_text = |message| lines(payload::message_parts(message, encoding));
        let status_text = || payload::status_message(event).map(message_text);
        let (text, ends_something) = match kind {
            Kind::Task => {
                for artifact in payload::listed(event, "artifacts") {
                    self.store(artifact, false);
                }
                self.status = status_text().unwrap_or_default();
                (String::new(), true)
            }
            Kind::Status => {
                self.status = status_text().unwrap_or_default();
                let ends_turn = payload::state(event, encoding).ends_turn();
                (self.status.clone(), ends_turn)
            }
            Kind::Artifact => {
                let appends = payload::is_set(event, "append");
                let artifact = event.get("artifact");
                let text = artifact.map(|artifact| self.store(artifact, appends));
                (
                    text.unwrap_or_default(),
                    payload::is_set(event, "lastChunk"),
                )
            }
            _ => (message_text(event), true),
        };
        if ends_something {
            self.last_ending = Some(text);
        } else {
            self.last_update = text;
        }
    }

    /// Adds an update to the task, and returns its text. One that appends to nothing is dropped.
    fn store(&mut self, artifact: Json<'_>, appends: bool) -> String {
        let id = payload::artifact_id(artifact);
        let text = lines(payload::listed(artifact, "parts"));
        if !appends {
            self.artifacts.insert(id, text.clone());
        } else if let Some(stored) = self.artifacts.get_mut(&id) {
            *stored += &text;
        }
        text
    }

    /// Returns the text of the chosen event, or else of the artifacts, or else of the status.
    fn into_text(self) -> String {
        let chosen = self.last_ending.unwrap_or(self.last_update);
        if !chosen.is_empty() {
            return chosen;
        }
        let artifacts: String = self.artifacts.into_values().collect();
        if artifacts.is_empty() {
            self.status
        } else {
            artifacts
        }
    }
}

/// Returns the text parts as Strands prints them, with a line break after each.
fn lines<'a>(parts: impl Iterator<Item = Json<'a>>) -> String {
    parts
        .filter_map(|part| part.get("text"))
        .flat_map(|text| [text.to_text(), "\n".into()])
        .collect()
}
