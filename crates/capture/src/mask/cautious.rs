//! Masks a body for a reader that passes its text on, and cannot take any of it back.

use super::body::BodyMasker;
use super::pieces::mask_in_chunks;
use crate::Chunk;

/// A [`BodyMasker`] that holds the body back while it looks like the start of a secret.
pub struct CautiousMasker {
    masker: BodyMasker,
    held: HeldChunks,
}

#[derive(Default)]
struct HeldChunks {
    chunks: Vec<Chunk>,
    body_length: u64,
}

/// How many chunks wait for the rest of a secret, which may never come.
const MAX_HELD: usize = 64;

impl CautiousMasker {
    pub(super) fn new(masker: BodyMasker) -> Self {
        Self {
            masker,
            held: HeldChunks::default(),
        }
    }

    pub fn feed(&mut self, chunk: Chunk, mut release: impl FnMut(Chunk)) {
        self.masker.feed(chunk, |chunk| self.held.push(chunk));
        let is_undecided = |last: &Chunk| !last.undecided_pieces().is_empty();
        let chunks = &mut self.held.chunks;
        let kept = if chunks.last().is_some_and(is_undecided) {
            MAX_HELD
        } else {
            0
        };
        for chunk in chunks.drain(..chunks.len().saturating_sub(kept)) {
            release(chunk);
        }
    }

    pub fn flush(&mut self, mut release: impl FnMut(Chunk)) {
        self.masker.flush(|chunk| self.held.push(chunk));
        for chunk in self.held.chunks.drain(..) {
            release(chunk);
        }
    }
}

impl HeldChunks {
    fn push(&mut self, chunk: Chunk) {
        mask_in_chunks(
            self.chunks.iter_mut(),
            self.body_length,
            chunk.confirmed_pieces(),
        );
        self.body_length += chunk.bytes.len() as u64;
        self.chunks.push(chunk);
    }
}
