//! The strings of a body, as the readers of JSON and of protobuf give them to the masker.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::fast::FixedState;

/// Identifies the text that a string adds to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TextId {
    /// A hash of the string's key, or of its field's path.
    pub key: u64,
    /// A hash of the block's id.
    pub block: Option<u64>,
}

impl TextId {
    pub fn new(key: impl Hash, block: Option<impl Hash>) -> Self {
        Self {
            key: hash(key),
            block: block.map(hash),
        }
    }

    /// Returns what all the blocks of one key have in common, and text outside a block has not.
    pub fn field(self) -> (u64, bool) {
        (self.key, self.block.is_some())
    }
}

pub(super) fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// One string value of a body. It may be a piece of a longer text.
pub struct BodyString<'a> {
    /// The string with its escapes undone.
    pub text: Cow<'a, [u8]>,
    pub text_id: TextId,
    /// Where the string begins in the bytes that were read.
    pub(super) start: usize,
    pub(super) escapes: Vec<Escape>,
}

/// An escape in a JSON string.
pub(super) struct Escape {
    /// Where its character lies in the string's text.
    pub decoded: Range<usize>,
    /// Where it lies in the bytes that were read.
    pub written: Range<usize>,
}

impl<'a> BodyString<'a> {
    pub(super) fn plain(text: &'a [u8], start: usize, text_id: TextId) -> Self {
        Self {
            text: Cow::Borrowed(text),
            text_id,
            start,
            escapes: Vec::new(),
        }
    }

    /// Returns where a range of the text lies in the bytes that were read. It covers whole escapes.
    pub fn locate(&self, range: Range<usize>) -> Range<usize> {
        self.locate_byte(range.start).start..self.locate_byte(range.end - 1).end
    }

    fn locate_byte(&self, index: usize) -> Range<usize> {
        let after = self
            .escapes
            .partition_point(|escape| escape.decoded.start <= index);
        let at = match self.escapes[..after].last() {
            Some(escape) if index < escape.decoded.end => return escape.written.clone(),
            Some(escape) => escape.written.end + index - escape.decoded.end,
            None => self.start + index,
        };
        at..at + 1
    }

    /// Widens a range of the bytes that were read so that it cuts no escape in two.
    pub(super) fn widen(&self, range: &mut Range<usize>) {
        let escape_at = |at: usize| {
            let index = self
                .escapes
                .partition_point(|escape| escape.written.end <= at);
            self.escapes
                .get(index)
                .filter(|escape| escape.written.start <= at)
        };
        if let Some(escape) = escape_at(range.start) {
            range.start = escape.written.start;
        }
        if let Some(escape) = escape_at(range.end - 1) {
            range.end = escape.written.end;
        }
    }
}
