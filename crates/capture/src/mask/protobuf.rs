//! Follows a gRPC body a byte at a time, to tell which bytes are streamed text.

use super::layout::{ProtobufText, TextId};

const FRAME_HEADER_SIZE: u64 = 5;

/// The position that has been reached in a body of gRPC frames.
#[derive(Default)]
pub(super) struct ProtobufLexer {
    texts: &'static [ProtobufText],
    expecting: Expecting,
    /// The number being read, and how many of its bytes have come.
    number: u64,
    number_length: u64,
    frame_end: u64,
    /// The numbers of the fields that are open.
    path: Vec<u64>,
    /// The offset at which each open field ends.
    ends: Vec<u64>,
}

#[derive(Clone, Copy, Default)]
enum Expecting {
    #[default]
    FrameHeader,
    Key,
    Length {
        field: u64,
    },
    Varint,
    Bytes {
        until: u64,
        text: Option<TextId>,
    },
}

impl ProtobufLexer {
    pub fn new(texts: &'static [ProtobufText]) -> Self {
        Self {
            texts,
            ..Self::default()
        }
    }

    /// Reads the byte at `offset`, and returns the text that it is part of.
    pub fn push(&mut self, byte: u8, offset: u64) -> Option<TextId> {
        let next = offset + 1;
        let mut found = None;
        match self.expecting {
            Expecting::FrameHeader => {
                // The mask drops the header's first byte, which is a flag.
                self.number = (self.number << 8 | u64::from(byte)) & u64::from(u32::MAX);
                self.number_length += 1;
                if self.number_length < FRAME_HEADER_SIZE {
                    return None;
                }
                self.frame_end = next + self.take_number();
                self.expecting = Expecting::Key;
            }
            Expecting::Bytes { text, .. } => found = text,
            Expecting::Key | Expecting::Length { .. } | Expecting::Varint => {
                self.number |= u64::from(byte & 0x7f) << (7 * self.number_length).min(63);
                self.number_length += 1;
                if byte < 0x80 {
                    let value = self.take_number();
                    self.expecting = self.after_varint(value, next);
                }
            }
        }
        self.close_fields_ending_at(next);
        found
    }

    fn take_number(&mut self) -> u64 {
        self.number_length = 0;
        std::mem::take(&mut self.number)
    }

    fn after_varint(&mut self, value: u64, next: u64) -> Expecting {
        let wire_type = value & 7;
        match (self.expecting, wire_type) {
            (Expecting::Key, 0) => Expecting::Varint,
            (Expecting::Key, 1) => Expecting::Bytes {
                until: next + 8,
                text: None,
            },
            (Expecting::Key, 2) => Expecting::Length { field: value >> 3 },
            (Expecting::Key, _) => Expecting::Bytes {
                until: next + 4,
                text: None,
            },
            (Expecting::Length { field }, _) => self.open_field(field, next.saturating_add(value)),
            _ => Expecting::Key,
        }
    }

    /// Enters a field that leads to a text. Any other is read as plain bytes.
    fn open_field(&mut self, field: u64, until: u64) -> Expecting {
        self.path.push(field);
        let found = self
            .texts
            .iter()
            .find(|text| text.path.starts_with(&self.path));
        if found.is_some_and(|text| text.path.len() > self.path.len()) {
            self.ends.push(until);
            return Expecting::Key;
        }
        self.path.pop();
        let text = found.map(|text| {
            if text.is_in_block {
                TextId::Block(0)
            } else {
                TextId::Key(0)
            }
        });
        Expecting::Bytes { until, text }
    }

    fn close_fields_ending_at(&mut self, next: u64) {
        if matches!(self.expecting, Expecting::Bytes { until, .. } if until <= next) {
            self.expecting = Expecting::Key;
        }
        while self.ends.pop_if(|end| *end <= next).is_some() {
            self.path.pop();
        }
        if next >= self.frame_end {
            *self = Self::new(self.texts);
        }
    }
}
