//! Picks the recording that answers a request.

use std::collections::HashMap;

use a2alab_wire::a2a::request::Operation;
use a2alab_wire::protocols::Protocol;
use parking_lot::Mutex;

use super::exchange::RecordedExchange;

/// How many prompts the card and an error message list.
const LISTED_PROMPTS: usize = 5;

/// The recordings, and whose turn it is among those that answer the same request.
#[derive(Debug, Default)]
pub(super) struct RecordingSelector {
    pub recordings: Vec<RecordedExchange>,
    /// How many requests each group of recordings has answered. A group is the indexes of the
    /// recordings that fit a request, so each prompt has its own count.
    turns: Mutex<HashMap<Vec<usize>, usize>>,
}

impl RecordingSelector {
    /// Returns a recording of `prompt` that `fits` the request. If all that fit have the same prompt,
    /// any prompt will do. Those with the highest `closeness` take turns.
    pub fn select<C: Ord>(
        &self,
        prompt: Option<&str>,
        fits: impl Fn(&RecordedExchange) -> bool,
        closeness: impl Fn(&RecordedExchange) -> C,
    ) -> Option<&RecordedExchange> {
        let mut group: Vec<_> = (0..self.recordings.len())
            .filter(|index| fits(&self.recordings[*index]))
            .collect();
        let prompt_of = |index: &usize| &self.recordings[*index].prompt;
        let first = prompt_of(group.first()?);
        if let Some(prompt) = prompt
            && group.iter().any(|index| prompt_of(index) != first)
        {
            group.retain(|index| prompt_of(index).trim() == prompt.trim());
        }
        let closeness_of = |index: &usize| closeness(&self.recordings[*index]);
        let closest = group.iter().map(closeness_of).max()?;
        group.retain(|index| closeness_of(index) == closest);
        let mut turns = self.turns.lock();
        let turn = turns.entry(group.clone()).or_default();
        let index = group[*turn % group.len()];
        *turn += 1;
        Some(&self.recordings[index])
    }

    /// Returns each recorded protocol once, in the order of the files.
    pub fn protocols(&self) -> Vec<Protocol> {
        let mut protocols = Vec::new();
        for recording in &self.recordings {
            if !protocols.contains(&recording.protocol) {
                protocols.push(recording.protocol);
            }
        }
        protocols
    }

    /// Returns the first few recorded prompts.
    pub fn prompts(&self) -> Vec<String> {
        let mut prompts = Vec::new();
        for recording in &self.recordings {
            let is_send = recording.operation.is_none_or(Operation::is_send);
            if is_send && prompts.len() < LISTED_PROMPTS && !prompts.contains(&recording.prompt) {
                prompts.push(recording.prompt.clone());
            }
        }
        prompts
    }
}
