//! What each conversation says.

use a2alab_check::Nonce;
use a2alab_client::Prompt;
use a2alab_wire::a2a::types::Ids;

const PLACEHOLDER: &str = "{{nonce}}";
/// Carries the nonce in a turn whose text has none, so that the request still says whose it is.
const METADATA_KEY: &str = "a2alab_nonce";

#[derive(Debug)]
pub struct Script {
    texts: Vec<String>,
    template: Prompt,
    pub turns: u64,
    pub has_nonce: bool,
}

impl Script {
    /// The streams take the `texts` in turn. `template` is the rest of each message.
    pub fn new(texts: Vec<String>, template: Prompt, turns: u64) -> Self {
        Self {
            has_nonce: texts.iter().any(|text| text.contains(PLACEHOLDER)),
            texts,
            template,
            turns,
        }
    }

    pub fn with_texts(self, change: impl FnOnce(&[String]) -> Vec<String>) -> Self {
        Self::new(change(&self.texts), self.template, self.turns)
    }

    /// Every stream is sent in the one conversation that the user named.
    pub fn shares_a_conversation(&self) -> bool {
        self.template.ids != Ids::default()
    }

    /// The number of a conversation's stream. Turns count from 0.
    pub(crate) fn stream(&self, conversation: u64, turn: u64) -> u64 {
        conversation * self.turns + turn
    }

    /// `ids` continue the conversation.
    pub(crate) fn prompt(&self, nonce: Nonce, turn: u64, ids: Option<Ids>) -> Prompt {
        let place = self
            .stream(nonce.conversation, turn)
            .checked_rem(self.texts.len() as u64);
        let text = place.map_or("", |place| &self.texts[place as usize]);
        let word = format!("{nonce}{}", turn + 1);
        let mut prompt = self.template.with_text(&text.replace(PLACEHOLDER, &word));
        if self.has_nonce && !text.contains(PLACEHOLDER) {
            prompt.metadata.insert(METADATA_KEY.to_owned(), word.into());
        }
        Prompt {
            ids: ids.unwrap_or(prompt.ids),
            ..prompt
        }
    }
}
