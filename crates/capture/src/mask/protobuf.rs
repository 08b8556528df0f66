//! Finds the strings in gRPC messages, with no schema.
//!
//! The encoding does not tell a string from a nested message, so a field is tried as both.

use std::ops::Range;

use smallvec::SmallVec;

use super::strings::{BodyString, TextId, hash};

const FRAME_HEADER_SIZE: usize = 5;
const MAX_DEPTH: usize = 16;

/// A length-delimited field.
struct Field {
    number: u64,
    range: Range<usize>,
}

/// Calls `visit` with each string in the frames of `bytes`. `block_path` leads to a block's id.
pub(super) fn for_each_string(
    bytes: &[u8],
    block_path: &[u64],
    visit: &mut impl FnMut(&BodyString<'_>),
) {
    let mut start = 0;
    while let Some(length) = frame_length(&bytes[start..])
        && start + length <= bytes.len()
    {
        let message = start + FRAME_HEADER_SIZE..start + length;
        start = message.end;
        let text_id = TextId {
            key: 0,
            block: follow(bytes, message.clone(), block_path).map(|id| hash(&bytes[id])),
        };
        read_message(bytes, message, text_id, 1, visit);
    }
}

/// Returns the length of the frame that begins `bytes`, with its header.
fn frame_length(bytes: &[u8]) -> Option<usize> {
    let [_is_compressed, length @ ..] = *bytes.first_chunk::<FRAME_HEADER_SIZE>()?;
    Some(FRAME_HEADER_SIZE.saturating_add(u32::from_be_bytes(length) as usize))
}

fn follow(bytes: &[u8], message: Range<usize>, path: &[u64]) -> Option<Range<usize>> {
    path.iter().try_fold(message, |message, number| {
        let field = fields(bytes, message)?
            .into_iter()
            .find(|field| field.number == *number)?;
        Some(field.range)
    })
}

fn read_message(
    bytes: &[u8],
    message: Range<usize>,
    message_id: TextId,
    depth: usize,
    visit: &mut impl FnMut(&BodyString<'_>),
) {
    for Field { number, range } in fields(bytes, message).unwrap_or_default() {
        let text_id = TextId {
            key: hash((message_id.key, number)),
            ..message_id
        };
        let text = &bytes[range.clone()];
        visit(&BodyString::plain(text, range.start, text_id));
        if depth < MAX_DEPTH {
            read_message(bytes, range, text_id, depth + 1, visit);
        }
    }
}

/// Lists the length-delimited fields of `message`, or returns `None` if it is no message.
fn fields(bytes: &[u8], message: Range<usize>) -> Option<SmallVec<[Field; 8]>> {
    let mut rest = &bytes[message.clone()];
    let mut fields = SmallVec::new();
    while !rest.is_empty() {
        let key = varint(&mut rest)?;
        let length = match key & 7 {
            0 => varint(&mut rest).map(|_| 0)?,
            1 => 8,
            2 => usize::try_from(varint(&mut rest)?).ok()?,
            5 => 4,
            _ => return None,
        };
        let start = message.end - rest.len();
        rest = rest.get(length..)?;
        if key & 7 == 2 {
            fields.push(Field {
                number: key >> 3,
                range: start..start + length,
            });
        }
    }
    Some(fields)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if *byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// Follows a body as it arrives, to tell where its complete frames end.
#[derive(Default)]
pub(super) struct FrameEnds {
    /// The bytes of a header that is not complete yet.
    header: Vec<u8>,
    /// How many bytes of the current message are still to come.
    remaining: usize,
}

impl FrameEnds {
    /// Takes the next bytes, and returns how many of them lead up to the end of a frame.
    pub fn feed(&mut self, bytes: &[u8]) -> usize {
        let mut position = 0;
        let mut complete = 0;
        while position < bytes.len() {
            if self.remaining > 0 {
                let taken = self.remaining.min(bytes.len() - position);
                self.remaining -= taken;
                position += taken;
            } else {
                self.header.push(bytes[position]);
                position += 1;
                if let Some(length) = frame_length(&self.header) {
                    self.remaining = length - FRAME_HEADER_SIZE;
                    self.header.clear();
                }
            }
            if self.remaining == 0 && self.header.is_empty() {
                complete = position;
            }
        }
        complete
    }
}
