//! The edits to a script that several faults share.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use a2alab_http::player::{Fault, Stall};
use serde_json::Map;

use crate::script::{ChunkContent, ScriptAction, ScriptedChunk, TimedAction, TurnScript};

/// The name of the artifact that CAIPE streams into.
pub(super) const STREAMING_RESULT: &str = "streaming_result";

impl TurnScript {
    /// Damages the SSE frame of every chunk.
    pub fn tamper_with_chunks(&mut self, tamper: fn(&str) -> String) {
        for timed in &mut self.chunks {
            timed.tamper = Some(tamper);
        }
    }

    /// Damages the SSE frame that ends the task.
    pub fn tamper_with_end(&mut self, tamper: fn(&str) -> String) {
        if let Some(timed) = self.closing.first_mut() {
            timed.tamper = Some(tamper);
        }
    }

    /// Injects a silence of at least `duration` before each of these chunks.
    pub fn stall(&mut self, before: Range<usize>, duration: Duration) {
        self.inject(Fault::Stall(Stall { before, duration }));
    }

    pub fn edit_chunks(&mut self, edit: impl Fn(&mut ScriptedChunk)) {
        for chunk in self.chunks_mut() {
            edit(chunk);
        }
    }

    /// Ends the turn with `ending`, after half of the chunks.
    pub fn break_off(&mut self, ending: ScriptAction) {
        self.chunks.truncate(self.chunks.len() / 2);
        self.closing = vec![ending.into()];
    }

    pub fn push_chunk(&mut self, chunk: ScriptedChunk) {
        self.chunks.push(TimedAction {
            wait: self.delay,
            ..ScriptAction::Chunk(chunk).into()
        });
    }

    /// Replaces the texts of the answer with what `change` makes of them.
    pub fn rewrite(&mut self, change: impl FnOnce(Vec<ChunkContent>) -> Vec<ChunkContent>) {
        let texts = change(self.texts());
        self.say(texts);
    }

    pub fn prefix(&mut self, texts: impl IntoIterator<Item = impl Into<ChunkContent>>) {
        self.rewrite(|rest| texts.into_iter().map(Into::into).chain(rest).collect());
    }

    pub fn suffix(&mut self, text: &str) {
        self.rewrite(|start| start.into_iter().chain([text.into()]).collect());
    }

    /// Gives the reply CAIPE's shape, with `flags` set in the metadata of each chunk.
    pub fn like_caipe(&mut self, flags: &[&str], has_final_result: bool) {
        let metadata = flags.iter().map(|flag| ((*flag).to_owned(), true.into()));
        let metadata = Arc::new(Map::from_iter(metadata));
        let whole = self.answer();
        for chunk in self.chunks_mut() {
            chunk.name = STREAMING_RESULT.into();
            chunk.metadata = Some(metadata.clone());
            chunk.last = false;
        }
        if has_final_result {
            self.push_chunk(ScriptedChunk::whole("final_result", whole));
        }
    }
}
