//! Masks a body for a reader that passes its text on, and cannot take any of it back.

use super::body::BodyMasker;
use super::pieces::ranges_of;
use crate::Chunk;

/// A [`BodyMasker`] that holds the body back while it looks like the start of a secret.
pub struct CautiousMasker {
    masker: BodyMasker,
    held: HeldChunks,
}

#[derive(Default)]
struct HeldChunks {
    /// Each chunk with its offset in the body.
    chunks: Vec<(u64, Chunk)>,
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
        let is_undecided = |(_, last): &(u64, Chunk)| !last.undecided_pieces().is_empty();
        let chunks = &mut self.held.chunks;
        let kept = if chunks.last().is_some_and(is_undecided) {
            MAX_HELD
        } else {
            0
        };
        for (_, chunk) in chunks.drain(..chunks.len().saturating_sub(kept)) {
            release(chunk);
        }
    }

    pub fn flush(&mut self, mut release: impl FnMut(Chunk)) {
        self.masker.flush(|chunk| self.held.push(chunk));
        for (_, chunk) in self.held.chunks.drain(..) {
            release(chunk);
        }
    }
}

impl HeldChunks {
    fn push(&mut self, chunk: Chunk) {
        let ranges = ranges_of(chunk.confirmed_pieces());
        for (offset, earlier) in &mut self.chunks {
            earlier.overwrite(*offset, &ranges);
        }
        let offset = self.body_length;
        self.body_length += chunk.bytes.len() as u64;
        self.chunks.push((offset, chunk));
    }
}
