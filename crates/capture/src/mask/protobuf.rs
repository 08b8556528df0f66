//! Follows a gRPC body a byte at a time, to tell which bytes are text parts.

use super::lexer::Lane;

/// The field numbers from a `StreamResponse` down to a part's text.
const TEXTS: [(&[u64], Lane); 3] = [
    (&[4, 3, 4, 1], Lane::Artifacts),
    (&[3, 3, 2, 5, 1], Lane::Messages),
    (&[2, 5, 1], Lane::Messages),
];
const FRAME_HEADER_SIZE: u64 = 5;

#[derive(Default)]
pub(super) struct ProtobufLexer {
    expecting: Expecting,
    /// The number being read, and how many of its bytes have come.
    number: (u64, u64),
    frame_end: u64,
    /// The fields that are open, and where each ends.
    path: Vec<u64>,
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
        lane: Option<Lane>,
    },
}

impl ProtobufLexer {
    pub fn push(&mut self, byte: u8, offset: u64) -> Option<Lane> {
        let (next, mut found) = (offset + 1, None);
        match self.expecting {
            Expecting::FrameHeader => {
                self.number = (
                    (self.number.0 << 8 | u64::from(byte)) & u64::from(u32::MAX),
                    self.number.1 + 1,
                );
                if self.number.1 < FRAME_HEADER_SIZE {
                    return None;
                }
                (self.frame_end, self.expecting) =
                    (next + std::mem::take(&mut self.number).0, Expecting::Key);
            }
            Expecting::Bytes { lane, .. } => found = lane,
            _ => {
                self.number = (
                    self.number.0 | u64::from(byte & 0x7f) << (7 * self.number.1).min(63),
                    self.number.1 + 1,
                );
                if byte < 0x80 {
                    let (value, _) = std::mem::take(&mut self.number);
                    self.expecting = self.after_varint(value, next);
                }
            }
        }
        self.close_what_ends_at(next);
        found
    }

    fn after_varint(&mut self, value: u64, next: u64) -> Expecting {
        match (self.expecting, value & 7) {
            (Expecting::Key, 0) => Expecting::Varint,
            (Expecting::Key, 2) => Expecting::Length { field: value >> 3 },
            (Expecting::Key, wire_type) => Expecting::Bytes {
                until: next + if wire_type == 1 { 8 } else { 4 },
                lane: None,
            },
            (Expecting::Length { field }, _) => {
                let until = next.saturating_add(value);
                self.path.push(field);
                match TEXTS.iter().find(|(path, _)| path.starts_with(&self.path)) {
                    Some((path, _)) if path.len() > self.path.len() => {
                        self.ends.push(until);
                        Expecting::Key
                    }
                    leaf => {
                        self.path.pop();
                        Expecting::Bytes {
                            until,
                            lane: leaf.map(|(_, lane)| *lane),
                        }
                    }
                }
            }
            _ => Expecting::Key,
        }
    }

    fn close_what_ends_at(&mut self, next: u64) {
        if matches!(self.expecting, Expecting::Bytes { until, .. } if until <= next) {
            self.expecting = Expecting::Key;
        }
        while self.ends.pop_if(|end| *end <= next).is_some() {
            self.path.pop();
        }
        if next >= self.frame_end {
            *self = Self::default();
        }
    }
}
