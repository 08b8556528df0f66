//! Follows JSON a byte at a time, to undo escapes and to tell which bytes are streamed text.
//!
//! It looks only for `"key":"`, and tracks no nesting, so malformed JSON cannot derail it.

use std::ops::Range;

use super::layout::{TextId, TextLayout};

const FNV_PRIME: u64 = 0x100_0000_01b3;
const MAX_KEY_LENGTH: usize = 32;

/// A byte as a JSON parser sees it.
pub(super) struct DecodedByte {
    pub byte: u8,
    /// Where the byte, or its escape, lies in the body.
    pub range: Range<u64>,
    /// The text that the byte is part of, if any.
    pub text: Option<TextId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum JsonPosition {
    /// Among bytes that will be a key if `":` follows them.
    InWord,
    AfterQuote,
    AfterColon,
    InText(TextId),
    InBlockId,
}

/// The position that has been reached in a body of JSON.
pub(super) struct JsonLexer {
    layout: &'static TextLayout,
    position: JsonPosition,
    /// An escape that is not complete yet.
    escape: Vec<u8>,
    /// The start of the latest word, without its spaces.
    word: [u8; MAX_KEY_LENGTH],
    word_length: usize,
    is_after_newline: bool,
    is_in_block: bool,
    /// A hash of the current block's id, or 0 if the event has not given one yet.
    block_id: u64,
}

impl JsonLexer {
    pub fn new(layout: &'static TextLayout) -> Self {
        Self {
            layout,
            position: JsonPosition::InWord,
            escape: Vec::new(),
            word: [0; MAX_KEY_LENGTH],
            word_length: 0,
            is_after_newline: false,
            is_in_block: false,
            block_id: 0,
        }
    }

    /// Returns the length of an incomplete escape, which may yet turn out to begin a secret.
    pub fn pending_length(&self) -> u64 {
        self.escape.len() as u64
    }

    /// Reads the byte at `offset`. Returns `None` in the middle of an escape.
    #[inline]
    pub fn push(&mut self, mut byte: u8, offset: u64) -> Option<DecodedByte> {
        let range = offset - self.pending_length()..offset + 1;
        let is_escaped = byte == b'\\' || !self.escape.is_empty();
        if is_escaped {
            byte = self.unescape(byte)?;
        }
        let ends_string = !is_escaped && matches!(byte, b'"' | b'\n');
        let mut text = None;
        match self.position {
            JsonPosition::InText(id) if !ends_string => text = Some(id),
            JsonPosition::InBlockId if !ends_string => {
                self.block_id = (self.block_id ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
            }
            _ if is_escaped || matches!(byte, b' ' | b'\r') => {}
            _ => self.read_structure(byte),
        }
        Some(DecodedByte { byte, range, text })
    }

    #[inline]
    fn read_structure(&mut self, byte: u8) {
        // A blank line ends an event.
        if byte == b'\n' && self.is_after_newline {
            self.is_in_block = false;
        }
        self.is_after_newline = byte == b'\n';
        self.position = match (self.position, byte) {
            (JsonPosition::AfterColon, b'"') => self.begin_value(),
            (_, b'"') => JsonPosition::AfterQuote,
            (JsonPosition::AfterQuote, b':') => {
                if self.word_is(self.layout.blocks.object) {
                    self.is_in_block = true;
                    self.block_id = 0;
                }
                JsonPosition::AfterColon
            }
            (position, _) => {
                if position != JsonPosition::InWord {
                    self.word_length = 0;
                }
                if let Some(slot) = self.word.get_mut(self.word_length) {
                    *slot = byte;
                }
                self.word_length += 1;
                JsonPosition::InWord
            }
        };
    }

    /// Decides from the key before it what the string that begins here is.
    fn begin_value(&mut self) -> JsonPosition {
        let TextLayout { keys, blocks } = self.layout;
        let position = if self.is_in_block && self.word_is(blocks.text) {
            JsonPosition::InText(TextId::Block(self.block_id))
        } else if let Some(index) = keys.iter().position(|key| self.word_is(key)) {
            JsonPosition::InText(TextId::Key(index))
        } else if blocks.ids.iter().any(|key| self.word_is(key)) {
            self.block_id = 0;
            JsonPosition::InBlockId
        } else {
            JsonPosition::InWord
        };
        self.word_length = 0;
        position
    }

    fn word_is(&self, key: &str) -> bool {
        self.word.get(..self.word_length) == Some(key.as_bytes())
    }

    /// Adds a byte to the escape, and decodes it once it is complete. An escape for a character
    /// that no credential holds gives 0.
    fn unescape(&mut self, byte: u8) -> Option<u8> {
        self.escape.push(byte);
        let decoded = match &self.escape[1..] {
            [] | [b'u'] => return None,
            [b'u', ..] if self.escape.len() < 6 && byte.is_ascii_hexdigit() => return None,
            [b'u', digits @ ..] => str::from_utf8(digits)
                .ok()
                .and_then(|hex| u8::from_str_radix(hex, 16).ok())
                .unwrap_or(0),
            [plain @ (b'"' | b'\\' | b'/')] => *plain,
            _ => 0,
        };
        self.escape.clear();
        Some(decoded)
    }
}
