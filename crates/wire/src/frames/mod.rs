//! Cuts a response body into frames: SSE events, or JSON that stands on its own.
//!
//! Any input decodes, and where the chunks were cut changes only the arrival times.

mod array;
mod assembler;
mod balance;
mod lines;
pub mod write;

use std::borrow::Cow;
use std::time::Duration;

use array::ArrayItems;
use assembler::Assembler;
pub(crate) use balance::Balance;
use lines::Lines;
pub use lines::lines_of;

pub const DEFAULT_MAX_EVENT_SIZE: usize = 64 * crate::MIB;
/// The highest limit on an event's size. Spans are 32 bits wide, and replacing bad UTF-8 can triple
/// a frame.
pub const LARGEST_MAX_EVENT_SIZE: usize = 1024 * crate::MIB;

/// The largest buffer that is kept for the next event.
const MAX_KEPT_CAPACITY: usize = crate::MIB;

/// What brought a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Carrier {
    /// SSE `data` fields.
    #[default]
    Sse,
    /// No framing: a plain reply, or one line of JSON Lines.
    Bare,
    /// A body of its own: the reply to a poll.
    Separate,
    Grpc,
}

impl Carrier {
    /// Whether it can bring one event after another.
    pub fn is_stream(self) -> bool {
        matches!(self, Self::Sse | Self::Grpc)
    }
}

/// A framing mistake that makes an SSE reader lose or merge the event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("an event is not followed by a blank line")]
    NoBlankLine,
    #[error("an event continues on lines that have no `data:` prefix")]
    UnprefixedLine,
    #[error("an event has its SSE prefix twice")]
    DoubledPrefix,
    #[error("an event's line does not start with exactly `data:`")]
    MisspelledField,
}

/// How a frame came to its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Close {
    #[default]
    Whole,
    /// The body ended first.
    EndOfBody,
    /// The frame passed the size limit. Its data is only the start.
    TooLarge,
    /// A gRPC message holds too many values to be decoded. The frame has no data.
    TooManyValues,
}

/// The bytes of one event, and where and when they came.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame<'a> {
    pub data: &'a [u8],
    /// The `id` field of this very event. An earlier event's is not carried over.
    pub id: &'a [u8],
    /// The `event` field.
    pub name: &'a [u8],
    pub carrier: Carrier,
    /// Where the data starts in the body, both from 1.
    pub line: u32,
    pub column: u32,
    pub at: Option<Duration>,
    pub flaw: Option<Flaw>,
    pub close: Close,
    /// Its last line ended in CR or CRLF.
    pub ends_in_cr: bool,
}

/// Cuts a text body into frames as its chunks arrive.
#[derive(Debug)]
pub struct FrameDecoder {
    /// Set if the body may be a JSON array of events.
    array: Option<Box<ArrayItems>>,
    lines: Lines,
    assembler: Assembler,
    stopped: bool,
}

impl FrameDecoder {
    pub fn new(max_event_size: usize) -> Self {
        let assembler = Assembler::new(max_event_size.min(LARGEST_MAX_EVENT_SIZE));
        Self {
            array: None,
            lines: Lines::default(),
            assembler,
            stopped: false,
        }
    }

    /// Makes each item a frame, if the body turns out to be one JSON array.
    pub fn accept_an_array(&mut self) {
        self.array = Some(Box::default());
    }

    pub fn feed(&mut self, chunk: &[u8], at: Option<Duration>, emit: &mut impl FnMut(Frame<'_>)) {
        if self.stopped {
            return;
        }
        let items = self.array.as_mut().and_then(|array| array.unwrap(chunk));
        let chunk = items.as_deref().unwrap_or(chunk);
        self.assembler.now = at;
        self.stopped = self
            .lines
            .feed(chunk, |line, ends_in_cr| {
                self.assembler.line_ends_in_cr = ends_in_cr;
                match line {
                    Cow::Borrowed(line) => self.assembler.line(line, emit),
                    Cow::Owned(line) => self.assembler.long_line(line, emit),
                }
            })
            .is_break()
            || self
                .assembler
                .check_size(self.lines.partial(), emit)
                .is_break();
    }

    /// Ends the body. It emits a half-received event too, where a browser would drop it.
    pub fn finish(&mut self, emit: &mut impl FnMut(Frame<'_>)) {
        if !std::mem::replace(&mut self.stopped, true) {
            self.assembler.finish(self.lines.partial(), emit);
        }
        self.lines = Lines::default();
    }

    /// The start of the first line that was neither SSE nor JSON.
    pub fn stray_text(&self) -> Option<&str> {
        self.assembler.stray_text.as_deref()
    }
}

#[cfg(test)]
mod tests;
