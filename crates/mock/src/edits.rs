//! The edits to a script that several faults share.

use std::sync::Arc;
use std::time::Duration;

use super::script::{Action, Beat, Chunk, Script, Text};

pub(super) const STREAMING_RESULT: &str = "streaming_result";

impl Script {
    pub fn tamper_with_chunks(&mut self, tamper: fn(&str) -> String) {
        self.chunks
            .iter_mut()
            .for_each(|beat| beat.tamper = Some(tamper));
    }

    pub fn tamper_with_end(&mut self, tamper: fn(&str) -> String) {
        self.closing
            .iter_mut()
            .take(1)
            .for_each(|beat| beat.tamper = Some(tamper));
    }

    pub fn pause_before_chunk(&mut self, index: usize, pause: Duration) {
        self.chunks
            .iter_mut()
            .skip(index)
            .take(1)
            .for_each(|beat| beat.wait = pause);
    }

    pub fn break_off(&mut self, ending: Action) {
        self.chunks.truncate(self.chunks.len() / 2);
        self.closing = vec![ending.into()];
    }

    pub fn then(&mut self, chunk: Chunk) {
        self.chunks.push(Beat {
            wait: self.delay,
            ..Action::Chunk(chunk).into()
        });
    }

    pub fn rewrite(&mut self, change: impl FnOnce(Vec<Text>) -> Vec<Text>) {
        let texts = change(self.texts());
        self.say(texts);
    }

    pub fn prefix(&mut self, texts: impl IntoIterator<Item = impl Into<Text>>) {
        self.rewrite(|rest| texts.into_iter().map(Into::into).chain(rest).collect());
    }

    pub fn suffix(&mut self, text: &str) {
        self.rewrite(|start| start.into_iter().chain([text.into()]).collect());
    }

    pub fn like_caipe(&mut self, flags: &[&str], has_final_result: bool) {
        let metadata = Some(Arc::new(
            flags
                .iter()
                .map(|flag| ((*flag).to_owned(), true.into()))
                .collect(),
        ));
        let whole = self.answer();
        self.each_chunk().for_each(|chunk| {
            (chunk.name, chunk.metadata, chunk.last) =
                (STREAMING_RESULT.into(), metadata.clone(), false)
        });
        if has_final_result {
            self.then(Chunk::whole("final_result", whole));
        }
    }
}
