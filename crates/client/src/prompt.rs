//! The content of a message, before it is given an id and sent.

use std::sync::Arc;

use a2alab_wire::a2a::request::{EarlierTurn, Outgoing, Waiting};
use a2alab_wire::a2a::types::{Ids, Message, Part};
use serde_json::{Map, Value};

/// What a user's message says, and the task and context that it goes to.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub parts: Vec<Part>,
    pub ids: Ids,
    pub metadata: Map<String, Value>,
    /// The turn before, for a protocol in which the client sends the whole conversation.
    pub earlier_turn: Option<Arc<EarlierTurn>>,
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

    /// Returns the prompt as the turn after `earlier`, if it names a conversation.
    pub fn in_its_conversation(mut self, earlier: Option<Arc<EarlierTurn>>) -> Self {
        self.earlier_turn = earlier.filter(|_| self.ids.context.is_some());
        self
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
            earlier_turn: self.earlier_turn,
            ..Outgoing::default()
        }
    }
}
