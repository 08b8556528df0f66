//! Describes a body to the masker. The caller supplies this, since this crate knows no protocol.

use super::strings::BodyString;
use super::{json, protobuf};

/// How a body is encoded, and what tells its texts apart.
///
/// A *block* is a text with an id, such as an artifact. The pieces of several blocks may take turns.
#[derive(Clone, Copy)]
pub enum BodyFormat {
    /// Lines of JSON in any framing, or of plain text, with the keys that hold a block's id.
    Json(&'static [&'static str]),
    /// Length-prefixed gRPC messages, with the field numbers that lead to a block's id.
    Protobuf(&'static [u64]),
    /// Bytes with no structure.
    Plain,
}

impl BodyFormat {
    /// Calls `visit` with each string value in `bytes`, which hold whole lines or frames.
    pub fn for_each_string(self, bytes: &[u8], mut visit: impl FnMut(&BodyString<'_>)) {
        match self {
            Self::Json(block_keys) => json::for_each_string(bytes, block_keys, &mut visit),
            Self::Protobuf(block_path) => protobuf::for_each_string(bytes, block_path, &mut visit),
            Self::Plain => {}
        }
    }
}

/// Follows a body as it arrives, to tell where its complete lines or frames end.
pub struct Boundaries {
    format: BodyFormat,
    lines: json::LineEnds,
    frames: protobuf::FrameEnds,
}

impl Boundaries {
    pub fn new(format: BodyFormat) -> Self {
        Self {
            format,
            lines: json::LineEnds::default(),
            frames: protobuf::FrameEnds::default(),
        }
    }

    /// Takes the next bytes, and returns how many of them lead up to the end of a line or frame.
    pub fn feed(&mut self, bytes: &[u8]) -> usize {
        match self.format {
            BodyFormat::Json(_) => self.lines.feed(bytes),
            BodyFormat::Protobuf(_) => self.frames.feed(bytes),
            BodyFormat::Plain => 0,
        }
    }
}
