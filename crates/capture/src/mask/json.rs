//! Finds the string values in lines of JSON.
//!
//! It tracks no nesting and starts afresh on each line, so malformed JSON cannot derail it.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2};
use smallvec::SmallVec;

use super::strings::{BodyString, Escape, TextId, hash};

/// A string or a number in a line.
#[derive(Clone)]
pub(super) struct LineValue {
    /// Where it lies in the bytes that were read, without its quotes.
    pub range: Range<usize>,
    pub kind: ValueKind,
    pub text_id: TextId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueKind {
    Text,
    /// A string that says which block the line's texts belong to.
    BlockId,
    Digits,
    /// The data of an event that has no quotes.
    PlainEvent,
}

pub(super) type LineValues = SmallVec<[LineValue; 16]>;

/// Calls `visit` with each string value in `bytes`. `block_keys` hold the id of a line's block.
pub(super) fn for_each_string(
    bytes: &[u8],
    block_keys: &[&str],
    visit: &mut impl FnMut(&BodyString<'_>),
) {
    for line in lines(bytes) {
        for value in values_of(bytes, line, block_keys) {
            value.read(bytes, visit);
        }
    }
}

/// Returns where the lines of `bytes` lie, but for the empty ones.
pub(super) fn lines(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| !is_break(byte))?;
        end = memchr2(b'\n', b'\r', &bytes[start..]).map_or(bytes.len(), |length| start + length);
        Some(start..end)
    })
}

/// Lists the values of one line of `bytes`, in their order.
pub(super) fn values_of(bytes: &[u8], line: Range<usize>, block_keys: &[&str]) -> LineValues {
    let bytes = &bytes[..line.end];
    let mut values = LineValues::new();
    if let Some(data) = bytes[line.start..].strip_prefix(b"data:")
        && memchr(b'"', data).is_none()
    {
        let text = data.strip_prefix(b" ").unwrap_or(data);
        values.push(LineValue {
            range: line.end - text.len()..line.end,
            kind: ValueKind::PlainEvent,
            text_id: TextId::default(),
        });
        return values;
    }

    let mut key: &[u8] = b"";
    let mut block = None;
    let mut end_of_block_id = 0;
    let mut position = line.start;
    while let Some(string) = next_string(bytes, position) {
        position = string.end + 1;
        let Some(value) = bytes[position..].trim_ascii_start().strip_prefix(b":") else {
            let kind = if string.start < end_of_block_id {
                ValueKind::BlockId
            } else {
                ValueKind::Text
            };
            values.push(LineValue::new(string, kind, key));
            continue;
        };
        key = &bytes[string];
        let value = value.trim_ascii_start();
        let value_start = bytes.len() - value.len();
        if block_keys.iter().any(|name| name.as_bytes() == key) {
            let length = memchr2(b',', b'}', value).unwrap_or(value.len());
            block = Some(hash((block, value[..length].trim_ascii())));
            end_of_block_id = value_start + length;
        } else if let digits @ 1.. = count_digits(value) {
            let range = value_start..value_start + digits;
            values.push(LineValue::new(range, ValueKind::Digits, key));
        }
    }
    // The block's id may come after its text.
    for value in &mut values {
        value.text_id.block = block;
    }
    values
}

impl LineValue {
    fn new(range: Range<usize>, kind: ValueKind, key: &[u8]) -> Self {
        let text_id = TextId {
            key: hash(key),
            block: None,
        };
        Self {
            range,
            kind,
            text_id,
        }
    }

    /// Calls `visit` with the value if it is a string, and with the strings of any JSON in it.
    pub fn read(&self, bytes: &[u8], visit: &mut impl FnMut(&BodyString<'_>)) {
        let range = self.range.clone();
        match self.kind {
            ValueKind::Digits => {}
            ValueKind::PlainEvent => {
                let start = range.start;
                visit(&BodyString::plain(&bytes[range], start, self.text_id));
            }
            ValueKind::Text | ValueKind::BlockId => {
                let string = unescape(bytes, range, self.text_id);
                visit(&string);
                if !string.escapes.is_empty() {
                    read_nested(bytes, &string, visit);
                }
            }
        }
    }
}

pub(super) fn count_digits(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count()
}

/// Reads the strings of JSON that is itself in a string, such as a relayed event or a tool's arguments.
fn read_nested(bytes: &[u8], outer: &BodyString<'_>, visit: &mut impl FnMut(&BodyString<'_>)) {
    let mut key: &[u8] = b"";
    let mut position = 0;
    while let Some(inner) = next_string(&outer.text, position) {
        position = inner.end + 1;
        if outer.text[position..].trim_ascii_start().starts_with(b":") {
            key = &outer.text[inner];
        } else if !key.is_empty() && !inner.is_empty() {
            let text_id = TextId {
                key: hash((outer.text_id.key, key)),
                ..outer.text_id
            };
            visit(&unescape(bytes, outer.locate(inner), text_id));
        }
    }
}

/// Returns what lies between the next pair of quotes from `position` on.
fn next_string(bytes: &[u8], position: usize) -> Option<Range<usize>> {
    let start = position + memchr(b'"', &bytes[position..])? + 1;
    Some(start..end_of_string(bytes, start)?)
}

/// Returns the place of the quote that closes the string whose text begins at `start`.
pub(super) fn end_of_string(bytes: &[u8], start: usize) -> Option<usize> {
    let mut end = start;
    loop {
        end += memchr2(b'"', b'\\', bytes.get(end..)?)?;
        if bytes[end] == b'"' {
            return Some(end);
        }
        end += 2;
    }
}

/// Decodes the string in `range`. A backslash that begins no escape stays as it is.
fn unescape(bytes: &[u8], range: Range<usize>, text_id: TextId) -> BodyString<'_> {
    let mut string = BodyString::plain(&bytes[range.clone()], range.start, text_id);
    if memchr(b'\\', &string.text).is_none() {
        return string;
    }
    let mut text = Vec::with_capacity(range.len());
    let mut position = range.start;
    while let Some(plain_length) = memchr(b'\\', &bytes[position..range.end]) {
        text.extend_from_slice(&bytes[position..position + plain_length]);
        position += plain_length;
        let (character, length) = read_escape(&bytes[position..range.end]).unwrap_or(('\\', 1));
        let decoded_start = text.len();
        text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        string.escapes.push(Escape {
            decoded: decoded_start..text.len(),
            written: position..position + length,
        });
        position += length;
    }
    text.extend_from_slice(&bytes[position..range.end]);
    string.text = Cow::Owned(text);
    string
}

/// Returns the character that the escape at the start of `bytes` stands for, and its length.
fn read_escape(bytes: &[u8]) -> Option<(char, usize)> {
    let character = match bytes.get(1)? {
        b'u' => {
            let code = u32::from_str_radix(str::from_utf8(bytes.get(2..6)?).ok()?, 16).ok()?;
            return Some((
                char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER),
                6,
            ));
        }
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        plain @ (b'"' | b'\\' | b'/') => char::from(*plain),
        _ => return None,
    };
    Some((character, 2))
}

/// Follows a body as it arrives, to tell where its complete lines end.
#[derive(Default)]
pub(super) struct LineEnds {
    is_in_string: bool,
    is_escaped: bool,
    /// How many objects are open on the unfinished line.
    depth: u32,
}

impl LineEnds {
    /// Takes the next bytes, and returns how many of them lead up to the end of a line.
    ///
    /// The end of an outermost object counts too, since JSON needs no line break.
    pub fn feed(&mut self, bytes: &[u8]) -> usize {
        let line_start = memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |end| end + 1);
        if line_start > 0 {
            *self = Self::default();
        }
        let mut complete = line_start;
        for (index, &byte) in bytes.iter().enumerate().skip(line_start) {
            match byte {
                b'"' if !self.is_escaped => self.is_in_string = !self.is_in_string,
                b'{' if !self.is_in_string => self.depth = self.depth.saturating_add(1),
                b'}' if !self.is_in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            self.is_escaped = byte == b'\\' && !self.is_escaped;
            if matches!(byte, b'}' | b']') && self.depth == 0 && !self.is_in_string {
                complete = index + 1;
            }
        }
        complete
    }
}
