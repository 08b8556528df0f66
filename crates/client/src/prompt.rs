//! The content of a message, before it is given an id and sent.

use a2alab_wire::a2a::request::{Outgoing, Waiting};
use a2alab_wire::a2a::types::{Ids, Message, Part};
use serde_json::{Map, Value};

/// What a user's message says, and the task and context that it goes to.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub parts: Vec<Part>,
    pub ids: Ids,
    pub metadata: Map<String, Value>,
}

impl Prompt {
    pub fn of_text(text: &str) -> Self {
        Self::default().with_text(text)
    }

    /// Returns a copy that has `text` before its other parts.
    pub fn with_text(&self, text: &str) -> Self {
        let mut prompt = self.clone();
        prompt.parts.insert(0, Part::Text(text.to_owned()));
        prompt
    }

    /// Turns the prompt into a message with a fresh id.
    pub fn into_outgoing(self, waiting: Waiting) -> Outgoing {
        let message = Message {
            id: uuid::Uuid::new_v4().to_string(),
            from_user: true,
            parts: self.parts,
            metadata: self.metadata,
        };
        Outgoing {
            message,
            ids: self.ids,
            waiting,
            ..Outgoing::default()
        }
    }
}
