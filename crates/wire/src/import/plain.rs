//! Reads the commonest file in one pass: the events of one response, exactly as they were sent.
//!
//! Only the end of a file shows that it is such a one. If it is not, the caller drops what it has
//! and reads the file again with [`super::read`], which holds it whole and is several times slower.

use std::io::{self, BufRead, Read};

use a2alab_capture::{Chunk, End, Ending, Record};
use memchr::{memchr, memchr2};

use super::source::{LineMap, Source};
use super::{BUFFER_SIZE, MAX_HELD_BODY_SIZE, RecordSink};
use crate::decoder::Event;
use crate::event::{Kind, Signal};
use crate::state::State;

/// Gives the records of the file to `sink`. Returns `None` as soon as a line is not as an agent
/// would send it, or the sink stops the reading.
pub fn read_plain(
    mut input: impl BufRead,
    mut sink: impl RecordSink,
) -> io::Result<Option<Source>> {
    let mut lines = PlainLines::default();
    // Most other files show what they are in their first bytes.
    if !starts_with_a_field(input.fill_buf()?) {
        return Ok(None);
    }
    loop {
        let mut bytes = Vec::with_capacity(2 * BUFFER_SIZE);
        let mut start = input.by_ref().take(BUFFER_SIZE as u64);
        if start.read_to_end(&mut bytes)? == 0 {
            break;
        }
        let mut rest_of_line = input.by_ref().take(MAX_HELD_BODY_SIZE as u64);
        rest_of_line.read_until(b'\n', &mut bytes)?;
        if !lines.are_plain(&bytes) || sink(Record::Chunk(Chunk::new(None, bytes))).is_break() {
            return Ok(None);
        }
    }
    if lines.has_open_event || sink(Record::End(End::new(None, Ending::Closed))).is_break() {
        return Ok(None);
    }
    Ok(Some(Source {
        lines: Some(LineMap::starting_at(1)),
        ..Source::default()
    }))
}

pub(super) fn starts_with_a_field(line: &[u8]) -> bool {
    let fields = ["data:", "event:", "id:", "retry:", ":"];
    fields.iter().any(|name| line.starts_with(name.as_bytes()))
}

/// Checks that no tool has left its mark on the lines of an event stream.
#[derive(Default)]
struct PlainLines {
    has_open_event: bool,
    has_data: bool,
}

impl PlainLines {
    fn are_plain(&mut self, mut bytes: &[u8]) -> bool {
        while !bytes.is_empty() {
            let Some(length) = memchr2(b'\n', b'\r', bytes) else {
                return false;
            };
            let (line, rest) = bytes.split_at(length);
            match rest {
                [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] if self.is_plain(line) => {
                    bytes = rest
                }
                _ => return false,
            }
        }
        true
    }

    fn is_plain(&mut self, line: &[u8]) -> bool {
        const ESCAPE: u8 = 0x1b;
        self.has_open_event = !line.is_empty();
        let Some(data) = line.strip_prefix(b"data:") else {
            self.has_data &= !line.is_empty();
            return line.is_empty()
                || (starts_with_a_field(line) && memchr(ESCAPE, line).is_none());
        };
        let is_first_data = !std::mem::replace(&mut self.has_data, true);
        let data = data.strip_prefix(b" ").unwrap_or(data);
        is_first_data && ((data.starts_with(b"{\"") && data.ends_with(b"}")) || data == b"[DONE]")
    }
}

/// Watches the events of a file for any sign that they could be of several turns.
#[derive(Default)]
pub struct TurnWatch {
    has_begun: bool,
    has_ended: bool,
    pub may_be_several: bool,
}

impl TurnWatch {
    pub fn observe(&mut self, event: &Event<'_>) {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let may_open_a_turn = event.kind == Kind::Task || event.signals(Signal::NewReply);
        // The other protocols say themselves where a reply begins.
        let follows_the_end = self.has_ended && event.a2a.is_some();
        self.may_be_several |= follows_the_end || (may_open_a_turn && !is_first);
        self.has_ended |= matches!(event.kind, Kind::Error | Kind::Message)
            || event.state().is_some_and(State::ends_turn);
    }
}
