//! Gathers lines into frames, and recovers the events that a strict SSE reader would lose.

use std::ops::ControlFlow;
use std::time::Duration;

use super::balance::Balance;
use super::{Carrier, Close, Flaw, Frame, MAX_KEPT_CAPACITY};

const BOM: &[u8] = "\u{feff}".as_bytes();
const RECORD_SEPARATOR: &[u8] = b"\x1e";
/// How much of an unusable line is kept to show.
const SAMPLE_LENGTH: usize = 200;

/// Turns the lines of one body into frames.
#[derive(Debug, Default)]
pub(super) struct Assembler {
    pub now: Option<Duration>,
    pub line_ends_in_cr: bool,
    pub stray_text: Option<String>,
    max_size: usize,
    line_number: u32,
    has_begun: bool,
    /// The body is an HTML page. It has lines that look like JSON or SSE, and none of them is an
    /// event.
    is_markup: bool,
    pending: Option<Pending>,
    data: Vec<u8>,
    id: Vec<u8>,
    name: Vec<u8>,
    next_flaw: Option<Flaw>,
}

/// The frame whose lines are being gathered.
#[derive(Debug)]
struct Pending {
    carrier: Carrier,
    line: u32,
    column: u32,
    at: Option<Duration>,
    flaw: Option<Flaw>,
    balance: Balance,
}

impl Assembler {
    pub fn new(max_size: usize) -> Self {
        Self {
            max_size,
            ..Self::default()
        }
    }

    pub fn line(&mut self, line: &[u8], emit: &mut impl FnMut(Frame<'_>)) -> ControlFlow<()> {
        self.check_size(line, emit)?;
        self.line_number = self.line_number.saturating_add(1);
        let line = if self.line_number == 1 {
            line.strip_prefix(BOM).unwrap_or(line)
        } else {
            line
        };
        if !self.has_begun && !line.trim_ascii().is_empty() {
            self.has_begun = true;
            self.is_markup = line.trim_ascii_start().starts_with(b"<");
        }
        if self.is_markup {
            self.keep_stray(line);
        } else if line.is_empty() {
            self.blank_line(emit);
        } else if let Some(value) = field(line, b"data") {
            self.data_line(value, line.len() - value.len(), emit);
        } else if let Some(value) = field(line, b"id") {
            self.id.clear();
            self.id.extend_from_slice(value);
        } else if let Some(value) = field(line, b"event") {
            value.clone_into(&mut self.name);
        } else if line[0] != b':' && field(line, b"retry").is_none() {
            self.other_line(line, emit);
        }
        ControlFlow::Continue(())
    }

    /// Like [`Self::line`]. If the line begins a usual event, its buffer becomes that event's.
    #[cold]
    pub fn long_line(
        &mut self,
        mut line: Vec<u8>,
        emit: &mut impl FnMut(Frame<'_>),
    ) -> ControlFlow<()> {
        let is_usual = self.pending.is_none() && !self.is_markup && line.len() <= self.max_size;
        let prefix_length = match field(&line, b"data") {
            Some(value @ [b'{', ..]) if is_usual => line.len() - value.len(),
            _ => return self.line(&line, emit),
        };
        self.line(&line[..=prefix_length], emit)?;
        line.drain(..prefix_length);
        self.data = line;
        ControlFlow::Continue(())
    }

    /// Gives up on the body if the pending frame and `line` together are past the limit.
    pub fn check_size(&mut self, line: &[u8], emit: &mut impl FnMut(Frame<'_>)) -> ControlFlow<()> {
        if self.data.len() + line.len() <= self.max_size {
            return ControlFlow::Continue(());
        }
        if self.pending.is_none() {
            self.line_number = self.line_number.saturating_add(1);
            self.begin(
                Carrier::Sse,
                &line[..line.len().min(SAMPLE_LENGTH).min(self.max_size)],
                0,
            );
        }
        self.data.truncate(SAMPLE_LENGTH);
        self.dispatch(Close::TooLarge, emit);
        ControlFlow::Break(())
    }

    pub fn finish(&mut self, last_line: &[u8], emit: &mut impl FnMut(Frame<'_>)) {
        let is_cut_field = !last_line.is_empty()
            && [&b"data"[..], b"event", b"id"].iter().any(|name| {
                name.starts_with(last_line)
                    || (*name != b"data" && field(last_line, name).is_some())
            });
        if is_cut_field && self.pending.is_none() && !self.is_markup {
            self.line_number = self.line_number.saturating_add(1);
            self.begin(Carrier::Sse, last_line, 0);
        } else if !last_line.is_empty() && self.line(last_line, emit).is_break() {
            return;
        }
        self.dispatch(Close::EndOfBody, emit);
    }

    fn blank_line(&mut self, emit: &mut impl FnMut(Frame<'_>)) {
        match &mut self.pending {
            Some(Pending {
                carrier: Carrier::Bare,
                ..
            }) => self.data.push(b'\n'),
            Some(pending) => {
                pending.at = self.now;
                self.dispatch(Close::Whole, emit);
            }
            None => self.dispatch(Close::Whole, emit),
        }
    }

    fn data_line(&mut self, value: &[u8], prefix_length: usize, emit: &mut impl FnMut(Frame<'_>)) {
        if let Some(pending) = &mut self.pending {
            if pending.carrier == Carrier::Sse {
                if value.trim_ascii().is_empty() || !pending.balance.is_closed(&self.data) {
                    let doubled =
                        field(value, b"data").filter(|_| pending.flaw == Some(Flaw::DoubledPrefix));
                    return self.extend(doubled.unwrap_or(value));
                }
                pending.flaw.get_or_insert(Flaw::NoBlankLine);
            }
            self.dispatch(Close::Whole, emit);
        }
        if value.first() == Some(&b'{') {
            self.begin(Carrier::Sse, value, prefix_length);
        } else if let Some(inner) = field(value, b"data") {
            self.next_flaw = Some(Flaw::DoubledPrefix);
            self.begin(
                Carrier::Sse,
                inner,
                prefix_length + value.len() - inner.len(),
            );
        } else if field(value, b"event").or(field(value, b"id")).is_some() {
            self.next_flaw = Some(Flaw::DoubledPrefix);
        } else {
            self.begin(Carrier::Sse, value, prefix_length);
        }
    }

    /// Takes a line that SSE ignores: JSON with no prefix, an unknown field, or plain text.
    fn other_line(&mut self, line: &[u8], emit: &mut impl FnMut(Frame<'_>)) {
        let opens_json = opens_an_object(line.strip_prefix(RECORD_SEPARATOR).unwrap_or(line));
        if let Some(pending) = &mut self.pending {
            let is_closed = pending.balance.is_closed(&self.data);
            // In JSON Lines, one broken line must not swallow the lines after it.
            let is_next_record = pending.carrier == Carrier::Bare
                && line.starts_with(b"{\"")
                && self.data.starts_with(b"{\"")
                && !matches!(self.data.trim_ascii_end().last(), Some(b'[' | b',' | b':'));
            if !is_closed && !is_next_record {
                if pending.carrier == Carrier::Sse {
                    if is_unknown_field(line) && !pending.balance.in_string {
                        return;
                    }
                    pending.flaw.get_or_insert(Flaw::UnprefixedLine);
                }
                self.extend(line);
                return self.dispatch_if_closed(emit);
            }
            if !opens_json {
                return;
            }
            self.dispatch(Close::Whole, emit);
        }
        if opens_json {
            self.begin_bare(line, emit);
        } else if let Some(value) = misspelled_data_field(line) {
            self.next_flaw = Some(Flaw::MisspelledField);
            self.begin(Carrier::Sse, value, line.len() - value.len());
        } else {
            self.keep_stray(line);
        }
    }

    fn begin(&mut self, carrier: Carrier, data: &[u8], prefix_length: usize) {
        self.data.extend_from_slice(data);
        self.pending = Some(Pending {
            carrier,
            line: self.line_number,
            column: prefix_length as u32 + 1,
            at: self.now,
            flaw: self.next_flaw.take(),
            balance: Balance::default(),
        });
    }

    /// Begins JSON that has no framing. If `line` holds all of it, it is emitted without a copy.
    fn begin_bare(&mut self, line: &[u8], emit: &mut impl FnMut(Frame<'_>)) {
        self.begin(Carrier::Bare, b"", 0);
        if let Some(pending) = &mut self.pending
            && pending.balance.is_closed(line)
        {
            self.dispatch_as(Some(line), Close::Whole, emit);
        } else {
            self.data.extend_from_slice(line);
        }
    }

    fn extend(&mut self, line: &[u8]) {
        self.data.push(b'\n');
        self.data.extend_from_slice(line);
        if let Some(pending) = &mut self.pending {
            pending.at = self.now;
        }
    }

    /// Emits bare JSON at its last bracket, since it has no blank line to wait for.
    fn dispatch_if_closed(&mut self, emit: &mut impl FnMut(Frame<'_>)) {
        if let Some(Pending {
            carrier: Carrier::Bare,
            balance,
            ..
        }) = &mut self.pending
            && balance.is_closed(&self.data)
        {
            self.dispatch(Close::Whole, emit);
        }
    }

    fn dispatch(&mut self, close: Close, emit: &mut impl FnMut(Frame<'_>)) {
        self.dispatch_as(None, close, emit);
    }

    /// Emits the pending frame, with `line` as its data if that is given.
    fn dispatch_as(&mut self, line: Option<&[u8]>, close: Close, emit: &mut impl FnMut(Frame<'_>)) {
        let data = line.unwrap_or(&self.data);
        if let Some(Pending {
            carrier,
            line,
            column,
            at,
            flaw,
            ..
        }) = self.pending.take()
        {
            let Self { id, name, .. } = &*self;
            emit(Frame {
                data,
                id,
                name,
                carrier,
                line,
                column,
                at,
                flaw,
                close,
                ends_in_cr: self.line_ends_in_cr,
            });
        }
        self.data.clear();
        if self.data.capacity() > MAX_KEPT_CAPACITY {
            self.data = Vec::new();
        }
        self.id.clear();
        self.name.clear();
    }

    fn keep_stray(&mut self, line: &[u8]) {
        let line = line.trim_ascii();
        if self.stray_text.is_none() && !line.is_empty() {
            self.stray_text =
                Some(String::from_utf8_lossy(&line[..line.len().min(SAMPLE_LENGTH)]).into_owned());
        }
    }
}

/// The value of the SSE field `name`, if `line` is that field.
#[inline]
fn field<'a>(line: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    match line.strip_prefix(name)? {
        [b':', b' ', value @ ..] | [b':', value @ ..] | value @ [] => Some(value),
        _ => None,
    }
}

fn is_unknown_field(line: &[u8]) -> bool {
    let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    memchr::memchr(b':', line).is_some_and(|colon| line[..colon].iter().all(is_name_byte))
}

/// Whether a line starts a JSON object. `curl -v` prints other lines that start with a brace.
fn opens_an_object(line: &[u8]) -> bool {
    line.trim_ascii()
        .strip_prefix(b"{")
        .is_some_and(|rest| matches!(rest.trim_ascii().first(), None | Some(b'"' | b'\'' | b'}')))
}

/// The value of a field such as `Data : {`, or of a `data:` behind a stray byte or a line of log.
fn misspelled_data_field(line: &[u8]) -> Option<&[u8]> {
    let (name, value) = line.split_at(memchr::memchr(b'{', line)?);
    let name = name.trim_ascii();
    let (before, word) = name
        .strip_suffix(b":")
        .unwrap_or(name)
        .trim_ascii()
        .split_last_chunk::<4>()?;
    let is_own_word = !before
        .last()
        .is_some_and(|byte| byte.is_ascii_alphabetic() || b"_-\"".contains(byte));
    (word.eq_ignore_ascii_case(b"data") && is_own_word).then_some(value)
}
