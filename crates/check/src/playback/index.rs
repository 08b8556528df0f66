//! Finds the bytes of each event in a recorded exchange.

use std::ops::Range;

use a2alab_capture::{Chunk, Record};
use a2alab_wire::decoder::{Decoder, Event};
use a2alab_wire::frames::{Carrier, lines_of};

use crate::exchange::ExchangeInfo;

/// The body of a response, and where each of its events lies.
#[derive(Debug, Default)]
pub(super) struct EventIndex {
    /// The chunks of the body, which share their bytes with the records.
    chunks: Vec<Chunk>,
    pub body_length: usize,
    /// One checkpoint for each event.
    pub checkpoints: Vec<Checkpoint>,
}

/// How much of the exchange had arrived when an event was complete.
#[derive(Debug)]
pub(super) struct Checkpoint {
    /// The number of records up to that point.
    pub record_count: usize,
    /// The number of body bytes up to that point.
    pub body_length: usize,
    /// The event's own lines, with any comments before them.
    pub bytes: Range<usize>,
    /// The event as text, if its bytes are binary or are no part of the body.
    pub decoded: Option<String>,
}

impl EventIndex {
    pub fn new(records: &[Record], max_event_size: usize) -> Self {
        let chunks = records.iter().filter_map(|record| match record {
            Record::Chunk(chunk) => Some(chunk.clone()),
            _ => None,
        });
        let chunks: Vec<_> = chunks.collect();
        let body = joined(&chunks, 0..usize::MAX);
        let last_chunk = records
            .iter()
            .rposition(|record| matches!(record, Record::Chunk(_)));
        let mut decoder = Decoder::new(max_event_size, None, None);
        let mut builder = IndexBuilder::default();
        for (position, record) in records.iter().enumerate() {
            let count = position + 1;
            match record {
                Record::Request(request) => {
                    decoder = ExchangeInfo::of(request.clone(), None).decoder(max_event_size);
                }
                // Fed a line at a time, the decoder tells where each event ends.
                Record::Chunk(_) if Some(position) == last_chunk => {
                    for line in lines_of(&body) {
                        builder.add_line(line);
                        decoder.feed(line, None, &mut |event, _| builder.add_event(event, count));
                    }
                }
                Record::Chunk(_) => {}
                other => decoder.record(other, &mut |event, _| builder.add_event(event, count)),
            }
        }
        Self {
            chunks,
            body_length: body.len(),
            checkpoints: builder.checkpoints,
        }
    }

    pub fn text(&self, range: Range<usize>) -> String {
        String::from_utf8(joined(&self.chunks, range))
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

/// Returns the bytes in `range` of the body that `chunks` make up.
fn joined(chunks: &[Chunk], range: Range<usize>) -> Vec<u8> {
    let mut pieces = Vec::new();
    let mut offset = 0;
    for Chunk { bytes, .. } in chunks {
        let within = |at: usize| at.saturating_sub(offset).min(bytes.len());
        pieces.push(&bytes[within(range.start)..within(range.end)]);
        offset += bytes.len();
    }
    pieces.concat()
}

/// Collects checkpoints while the decoder reads the body.
#[derive(Default)]
struct IndexBuilder {
    line_starts: Vec<usize>,
    bytes_read: usize,
    checkpoints: Vec<Checkpoint>,
}

impl IndexBuilder {
    fn add_line(&mut self, line: &[u8]) {
        self.line_starts.push(self.bytes_read);
        self.bytes_read += line.len();
    }

    /// Adds the checkpoint of an event that the decoder has just finished.
    fn add_event(&mut self, event: &Event<'_>, record_count: usize) {
        let is_text = matches!(event.carrier, Carrier::Sse | Carrier::Bare);
        let mut start = self
            .checkpoints
            .last()
            .map_or(0, |previous| previous.bytes.end);
        let line_index = (event.line as usize).saturating_sub(1);
        // With no blank line after it, an event is known to be over only once the next has begun.
        // The previous event has then been given bytes that belong to this one.
        if is_text
            && let Some(&line_start) = self.line_starts.get(line_index)
            && line_start < start
            && let Some(previous) = self.checkpoints.last_mut()
        {
            if line_start > previous.bytes.start {
                previous.bytes.end = line_start;
                previous.body_length = line_start;
            }
            start = line_start;
        }
        self.checkpoints.push(Checkpoint {
            record_count,
            body_length: self.bytes_read,
            bytes: start..self.bytes_read,
            decoded: (!is_text).then(|| event.text.to_owned()),
        });
    }
}
