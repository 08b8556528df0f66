//! Bounds what a transcript holds, so that an endless answer ends in a finding and not in an abort.

use a2alab_wire::MIB;

use super::sourced_text::SourcedText;
use super::state::Transcript;

const LEAST_ROOM: usize = 16 * MIB;
const MOST_ARTIFACTS: usize = 1 << 20;
/// The bytes that a [`SourcedText`] keeps for each chunk, beside its text.
const PIECE_SIZE: usize = 16;
/// How much input passes between two measurements of the transcript. Each one visits every
/// artifact.
const MEASURE_EVERY: usize = 4 * MIB;

/// The limit that a transcript has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Overflow {
    #[error("the stream holds more than {} MiB of text", .0 / MIB)]
    Text(usize),
    #[error("the stream holds more than {MOST_ARTIFACTS} artifacts")]
    Artifacts,
}

/// Counts the bytes that were read since the transcript's size was last measured.
#[derive(Debug, Default)]
pub struct Budget {
    unmeasured: usize,
}

impl Budget {
    /// Counts an event of `size` bytes, and says whether the transcript is now too large. There is
    /// room for two of the `largest_event`.
    pub fn spend(
        &mut self,
        size: usize,
        transcript: &Transcript,
        largest_event: usize,
    ) -> Option<Overflow> {
        self.unmeasured += size;
        if self.unmeasured < MEASURE_EVERY {
            return None;
        }
        self.unmeasured = 0;
        let Transcript {
            artifacts,
            messages,
            progress,
            non_answer,
            tools,
            ..
        } = transcript;
        let passages = artifacts
            .iter()
            .map(|artifact| &artifact.text)
            .chain(non_answer);
        let held: usize = passages
            .chain([&messages.text, &progress.text])
            .map(weight)
            .sum();
        let held = held + tools.size;
        let room = LEAST_ROOM.max(largest_event.saturating_mul(2));
        match artifacts.iter().count() {
            ..=MOST_ARTIFACTS => (held > room).then_some(Overflow::Text(room)),
            _ => Some(Overflow::Artifacts),
        }
    }
}

fn weight(sourced_text: &SourcedText) -> usize {
    sourced_text.as_str().len() + sourced_text.piece_count() * PIECE_SIZE
}
