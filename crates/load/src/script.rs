//! Builds the message for each turn of each conversation.

use std::sync::Arc;

use a2alab_check::Nonce;
use a2alab_client::Prompt;
use a2alab_wire::a2a::request::EarlierTurn;
use a2alab_wire::a2a::types::Ids;

const PLACEHOLDER: &str = "{{nonce}}";
/// The metadata key that carries the nonce in a turn whose text has none, so that the request still
/// names its conversation.
const METADATA_KEY: &str = "a2alab_nonce";

/// What a turn leaves for the next one of its conversation.
pub struct Continuation {
    pub ids: Ids,
    pub turn: Option<Arc<EarlierTurn>>,
}

/// The messages that a load run sends.
#[derive(Debug)]
pub struct MessageScript {
    texts: Vec<String>,
    template: Prompt,
    /// The number of turns in each conversation.
    pub turns: u64,
    /// Whether any of the texts holds `{{nonce}}`.
    pub has_nonce: bool,
}

impl MessageScript {
    /// Makes a script whose streams take the `texts` in rotation. `template` gives the rest of each
    /// message.
    pub fn new(texts: Vec<String>, template: Prompt, turns: u64) -> Self {
        Self {
            has_nonce: texts.iter().any(|text| text.contains(PLACEHOLDER)),
            texts,
            template,
            turns,
        }
    }

    /// Replaces the texts with what `change` makes of them.
    pub fn with_texts(self, change: impl FnOnce(&[String]) -> Vec<String>) -> Self {
        Self::new(change(&self.texts), self.template, self.turns)
    }

    /// Returns whether every stream is sent in one conversation, which the user named.
    pub fn shares_a_conversation(&self) -> bool {
        self.template.ids != Ids::default()
    }

    /// Returns the number of the stream for one turn of a conversation. Turns count from 0.
    pub(crate) fn stream_number(&self, conversation: u64, turn: u64) -> u64 {
        conversation * self.turns + turn
    }

    /// Builds the message for one turn. `earlier` is what the turn before left.
    pub(crate) fn prompt(&self, nonce: Nonce, turn: u64, earlier: Option<Continuation>) -> Prompt {
        let stream = self.stream_number(nonce.conversation, turn);
        let text = match stream.checked_rem(self.texts.len() as u64) {
            Some(index) => self.texts[index as usize].as_str(),
            None => "",
        };
        let turn_nonce = format!("{nonce}{}", turn + 1);
        let mut prompt = self
            .template
            .with_text(&text.replace(PLACEHOLDER, &turn_nonce));
        if self.has_nonce && !text.contains(PLACEHOLDER) {
            prompt
                .metadata
                .insert(METADATA_KEY.to_owned(), turn_nonce.into());
        }
        if let Some(earlier) = earlier {
            prompt.ids = earlier.ids;
            prompt.earlier_turn = earlier.turn;
        }
        prompt
    }
}
