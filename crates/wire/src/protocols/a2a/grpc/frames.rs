//! Cuts a gRPC body into messages: a flag, a length and that many bytes.

use std::io::Read;
use std::time::Duration;

use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};

use super::Codec;
use crate::frames::{Carrier, Close, Frame};
use crate::json::MAX_DEPTH;

const HEADER_SIZE: usize = 5;
/// The most strings and nested messages in one message. The generated types take some hundred bytes
/// for each.
const MAX_VALUES: usize = 1_000_000;

/// Cuts chunks into gRPC messages, and keeps the start of an unfinished one.
#[derive(Debug)]
pub(crate) struct Deframer {
    codec: Codec,
    max_size: usize,
    pending: Vec<u8>,
    last_at: Option<Duration>,
    stopped: bool,
}

/// Takes each message as JSON, or else why it cannot be read.
pub(crate) trait EmitMessage: FnMut(Frame<'_>, Option<&str>) {}
impl<F: FnMut(Frame<'_>, Option<&str>)> EmitMessage for F {}

impl Deframer {
    pub fn new(codec: Codec, max_size: usize) -> Self {
        Self {
            codec,
            max_size,
            pending: Vec::new(),
            last_at: None,
            stopped: false,
        }
    }

    pub fn feed(&mut self, chunk: &[u8], at: Option<Duration>, emit: &mut impl EmitMessage) {
        if self.stopped {
            return;
        }
        self.last_at = at;
        self.pending.extend_from_slice(chunk);
        let mut rest = &self.pending[..];
        while let Some((&[flag, a, b, c, d], body)) = rest.split_first_chunk::<HEADER_SIZE>() {
            let length = u32::from_be_bytes([a, b, c, d]) as usize;
            // Past either of these, nothing says where the next message starts.
            self.stopped = flag > 1 || length > self.max_size;
            if self.stopped {
                let close = if flag > 1 {
                    Close::Whole
                } else {
                    Close::TooLarge
                };
                return emit(
                    self.frame(b"", close),
                    Some("the bytes are not a gRPC message"),
                );
            }
            let Some((message, after)) = body.split_at_checked(length) else {
                break;
            };
            self.message(message, flag == 1, emit);
            rest = after;
        }
        self.pending.drain(..self.pending.len() - rest.len());
    }

    pub fn finish(&mut self, emit: &mut impl EmitMessage) {
        if !std::mem::replace(&mut self.stopped, true) && !self.pending.is_empty() {
            emit(
                self.frame(b"", Close::EndOfBody),
                Some("the body ends in the middle of a gRPC message"),
            );
        }
    }

    fn message(&self, bytes: &[u8], is_compressed: bool, emit: &mut impl EmitMessage) {
        let mut inflated = Vec::new();
        if is_compressed {
            let read = flate2::read::GzDecoder::new(bytes)
                .take(self.max_size as u64 + 1)
                .read_to_end(&mut inflated);
            if !read.as_ref().is_ok_and(|length| *length <= self.max_size) {
                let close = if read.is_ok() {
                    Close::TooLarge
                } else {
                    Close::Whole
                };
                return emit(
                    self.frame(b"", close),
                    Some("a message is marked as compressed, but is not gzip"),
                );
            }
        }
        let bytes = if is_compressed { &inflated } else { bytes };
        if bytes.len() > MAX_VALUES && count_values(bytes, MAX_DEPTH) > MAX_VALUES {
            return emit(
                self.frame(b"", Close::TooManyValues),
                Some(&format!(
                    "a gRPC message holds more than {MAX_VALUES} values"
                )),
            );
        }
        match (self.codec.decode)(bytes) {
            Ok(json) => emit(self.frame(json.as_bytes(), Close::Whole), None),
            Err(cause) => emit(
                self.frame(b"", Close::Whole),
                Some(&format!("a gRPC message cannot be read: {cause}")),
            ),
        }
    }

    fn frame<'a>(&self, data: &'a [u8], close: Close) -> Frame<'a> {
        Frame {
            data,
            carrier: Carrier::Grpc,
            line: 1,
            column: 1,
            at: self.last_at,
            close,
            ..Frame::default()
        }
    }
}

/// Counts the strings and messages in a message, down to `depth` levels. With no schema, a string is
/// searched like a message, but text soon stops making sense as one.
fn count_values(mut bytes: &[u8], depth: usize) -> usize {
    let mut count = 0;
    while let Ok((tag, wire_type)) = decode_key(&mut bytes) {
        if wire_type != WireType::LengthDelimited {
            match skip_field(wire_type, tag, &mut bytes, DecodeContext::default()) {
                Ok(()) => continue,
                Err(_) => break,
            }
        }
        let length = prost::decode_length_delimiter(&mut bytes).ok();
        let Some(value) = length.and_then(|length| bytes.split_off(..length)) else {
            break;
        };
        count += 1;
        if depth > 0 && !value.is_empty() {
            count += count_values(value, depth - 1);
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::a2a::request::Operation;

    fn closes(body: &[u8]) -> Vec<Close> {
        let mut deframer = Deframer::new(Codec::of_reply(Operation::Get), usize::MAX);
        let mut closes = Vec::new();
        deframer.feed(body, None, &mut |frame, _| closes.push(frame.close));
        closes
    }

    #[test]
    fn a_message_of_too_many_values_is_refused_but_a_long_text_is_not() {
        // Each pair of bytes is an empty artifact of the task.
        let task = [0x1a, 0].repeat(MAX_VALUES + 1);
        let length = (task.len() as u32).to_be_bytes();
        assert_eq!(
            closes(&[&[0][..], &length, &task].concat()),
            [Close::TooManyValues]
        );

        let long = json!({"id": "The rain is over. ".repeat(200_000)});
        let body = Codec::of_reply(Operation::Get).write(long).unwrap();
        assert_eq!(closes(&body), [Close::Whole]);
    }
}
