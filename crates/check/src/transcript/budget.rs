//! Bounds what is read of one response, and what a transcript holds of it, so that an endless reply
//! ends in a finding and not in an abort or a full disk.

use a2alab_wire::MIB;
use a2alab_wire::event::{Body, Part};

use super::state::Transcript;
use crate::options::Limits;

/// What a chunk counts as at the least, since its record takes about this much beside its bytes.
const MIN_CHUNK_SIZE: usize = 64;
/// What a data or file part counts as at the least, for the same reason.
const MIN_ATTACHMENT_SIZE: usize = 256;
/// How much input passes between two measurements of the transcript. Each one visits every
/// artifact.
const MEASURE_EVERY: usize = 2 * MIB;

/// The limit that a response has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Overflow {
    #[error("the response is larger than {} MiB", .0 / MIB)]
    Body(usize),
    #[error("the stream holds more than {} MiB of text", .0 / MIB)]
    Text(usize),
    #[error("the stream holds more than {} MiB of data, files and tool calls", .0 / MIB)]
    Attachments(usize),
    #[error("the stream holds more than {0} artifacts")]
    Artifacts(usize),
}

/// Counts what has been read against the limits.
#[derive(Debug, Default)]
pub struct Budget {
    /// The bytes of the latest response.
    received: usize,
    /// The bytes of events since the transcript's size was last measured.
    unmeasured: usize,
    largest_event: usize,
}

impl Budget {
    pub fn begin_response(&mut self) {
        self.received = 0;
    }

    /// Counts a chunk of `size` bytes, and says whether it takes the response past its limit.
    #[inline]
    pub fn receive(&mut self, size: usize, limits: &Limits) -> Option<Overflow> {
        self.received = self.received.saturating_add(size.max(MIN_CHUNK_SIZE));
        let limit = limits.body_size();
        (self.received > limit).then_some(Overflow::Body(limit))
    }

    /// Counts an event of `size` bytes, and says whether the transcript is now too large.
    #[inline]
    pub fn spend(
        &mut self,
        size: usize,
        transcript: &Transcript,
        limits: &Limits,
    ) -> Option<Overflow> {
        if transcript.artifacts.count() > limits.artifacts {
            return Some(Overflow::Artifacts(limits.artifacts));
        }
        self.largest_event = self.largest_event.max(size);
        self.unmeasured += size;
        if self.unmeasured < MEASURE_EVERY {
            return None;
        }
        self.unmeasured = 0;
        self.measure(transcript, limits)
    }

    #[cold]
    fn measure(&self, transcript: &Transcript, limits: &Limits) -> Option<Overflow> {
        let other_texts = [&transcript.messages.text, &transcript.progress.text];
        let passages = transcript.non_answer.iter().chain(other_texts);
        let mut text: usize = passages.map(|passage| passage.as_str().len()).sum();
        let mut attachments = transcript.message_attachment_size + transcript.tools.size;
        for artifact in transcript.artifacts.iter() {
            text += artifact.text.as_str().len();
            attachments += artifact.attachment_size;
        }
        // One event may be larger than all the other text.
        if text.saturating_sub(self.largest_event) > limits.text_size() {
            Some(Overflow::Text(limits.text_size()))
        } else if attachments > limits.attachment_size() {
            Some(Overflow::Attachments(limits.attachment_size()))
        } else {
            None
        }
    }
}

/// Returns what the data and files among `parts` count as.
#[inline]
pub(super) fn attachment_size(parts: &[Part<'_>]) -> usize {
    parts
        .iter()
        .filter(|part| !matches!(part.body, Body::Text(_)))
        .map(|part| part.span.range().len().max(MIN_ATTACHMENT_SIZE))
        .sum()
}
