//! Finds the bytes of each event.

use std::ops::Range;

use a2alab_capture::Record;
use a2alab_wire::decoder::{Decoder, Event};
use a2alab_wire::event::Target;
use a2alab_wire::frames::{Carrier, LARGEST_MAX_EVENT_SIZE};

use crate::exchange::ExchangeInfo;
use crate::timeline::TimelineRow;

#[derive(Debug, Default)]
pub(super) struct Index {
    pub body: Vec<u8>,
    /// One for each event.
    pub stops: Vec<Stop>,
}

/// How far the exchange had come with an event.
#[derive(Debug)]
pub(super) struct Stop {
    pub records: usize,
    /// How much of the body that takes.
    pub body: usize,
    /// The event's own lines, with any comments before them.
    pub bytes: Range<usize>,
    /// Stands in for bytes that are no text, or no part of the body.
    pub decoded: Option<String>,
}

impl Index {
    pub fn new(records: &[Record], max_event_size: usize) -> Self {
        let chunk = |record: &Record| {
            if let Record::Chunk(chunk) = record {
                Some(chunk.bytes.clone())
            } else {
                None
            }
        };
        let body = records
            .iter()
            .filter_map(chunk)
            .collect::<Vec<_>>()
            .concat();
        let last_chunk = records
            .iter()
            .rposition(|record| matches!(record, Record::Chunk(_)));
        let mut decoder = Decoder::new(max_event_size, None, None);
        let mut cutter = Cutter::default();
        for (position, record) in records.iter().enumerate() {
            let count = position + 1;
            match record {
                Record::Request(request) => {
                    decoder = ExchangeInfo::of(request.clone(), None).decoder(max_event_size)
                }
                // Fed a line at a time, the decoder tells where each event ends.
                Record::Chunk(_) if Some(position) == last_chunk => lines(&body).for_each(|line| {
                    cutter.line_starts.push(cutter.read);
                    cutter.read += line.len();
                    decoder.feed(line, None, &mut |event, _| cutter.cut(event, count));
                }),
                Record::Chunk(_) => {}
                other => decoder.record(other, &mut |event, _| cutter.cut(event, count)),
            }
        }
        Self {
            body,
            stops: cutter.stops,
        }
    }

    pub fn text(&self, range: Range<usize>) -> String {
        String::from_utf8_lossy(&self.body[range]).into_owned()
    }
}

#[derive(Default)]
struct Cutter {
    line_starts: Vec<usize>,
    read: usize,
    stops: Vec<Stop>,
}

impl Cutter {
    fn cut(&mut self, event: &Event<'_>, records: usize) {
        let is_text = matches!(event.carrier, Carrier::Sse | Carrier::Bare);
        let mut start = self.stops.last().map_or(0, |last| last.bytes.end);
        let own_line = self
            .line_starts
            .get((event.line as usize).saturating_sub(1))
            .filter(|_| is_text);
        if let Some((last, &line)) = self
            .stops
            .last_mut()
            .zip(own_line)
            .filter(|(_, line)| **line < start)
        {
            // With no blank line after it, an event is known to be over only once the next has begun.
            if line > last.bytes.start {
                (last.bytes.end, last.body) = (line, line);
            }
            start = line;
        }
        let decoded = (!is_text).then(|| event.text.to_owned());
        self.stops.push(Stop {
            records,
            body: self.read,
            bytes: start..self.read,
            decoded,
        });
    }
}

/// With their endings: CRLF, LF or a lone CR.
fn lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', rest).map_or(rest.len(), |at| {
            at + if rest[at..].starts_with(b"\r\n") {
                2
            } else {
                1
            }
        });
        rest.split_off(..end).filter(|line| !line.is_empty())
    })
}

/// A credential may come a few characters an event, so that only the entry knows what to mask.
pub(super) fn masked_like(entry: &TimelineRow, raw: String) -> String {
    let masked: String = entry
        .pieces
        .iter()
        .map(|piece| piece.text.as_str())
        .collect();
    let (mut rest, mut shown) = (masked.as_str(), raw.clone());
    let mut mask = |event: &Event<'_>, _: &_| {
        // The same order as the row's pieces.
        let artifacts = event
            .contents()
            .filter(|content| matches!(content.target, Target::Block(_)));
        let others = event
            .contents()
            .filter(|content| matches!(content.target, Target::Message { .. } | Target::Reasoning));
        for part in artifacts
            .chain(others)
            .flat_map(|content| content.parts.iter())
        {
            let Some(text) = part.text() else { continue };
            let Some((own, after)) = rest.split_at_checked(text.len()) else {
                return;
            };
            rest = after;
            if let Some(written) = event.text.get(part.span.range()).filter(|_| own != text) {
                shown = shown.replace(written, &serde_json::Value::from(own).to_string());
            }
        }
    };
    let mut decoder = Decoder::new(LARGEST_MAX_EVENT_SIZE, None, None);
    decoder.feed(raw.as_bytes(), None, &mut mask);
    decoder.finish(&mut mask);
    shown
}
