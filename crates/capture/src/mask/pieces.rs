//! Masks the first pieces of a split credential in what has been kept of a body.

use std::ops::Range;

use super::body::merge_ranges;
use crate::{Chunk, SecretPiece};

/// A piece of this many bytes is masked wherever it stands, unless it could be a word.
const DISTINCT_LENGTH: usize = 4;
/// Pieces are looked for in this many bytes at the end of a text, which bounds the work for each.
const SEARCHED: usize = 16 * 1024;

/// Returns the ranges of `pieces` in the body, sorted and apart.
fn ranges_of(pieces: &[SecretPiece]) -> Vec<Range<u64>> {
    let mut ranges = pieces.iter().map(|piece| piece.range.clone()).collect();
    merge_ranges(&mut ranges);
    ranges
}

/// Masks `pieces` in `bytes`, which begin at `offset` in the body.
pub fn mask_in_bytes(bytes: &mut [u8], offset: u64, pieces: &[SecretPiece]) {
    let length = bytes.len() as u64;
    let within = |at: u64| at.saturating_sub(offset).min(length) as usize;
    for SecretPiece { range, .. } in pieces {
        bytes[within(range.start)..within(range.end)].fill(b'*');
    }
}

/// Masks `pieces` in the latest chunks of a body. `length` is that of the whole body so far.
pub fn mask_in_chunks<'a>(
    chunks: impl DoubleEndedIterator<Item = &'a mut Chunk>,
    length: u64,
    pieces: &[SecretPiece],
) {
    let ranges = ranges_of(pieces);
    let Some(first) = ranges.first() else { return };
    let mut offset = length;
    for chunk in chunks.rev() {
        if offset <= first.start {
            break;
        }
        offset = offset.saturating_sub(chunk.bytes.len() as u64);
        chunk.overwrite(offset, &ranges);
    }
}

/// Masks `pieces` in text that was decoded from the body, where their offsets mean nothing.
///
/// A piece ended its string, so it stands at the end of the text, before the next piece or before a
/// closing quote. Returns whether any was found.
pub fn mask_in_text(text: &mut String, pieces: &[SecretPiece]) -> bool {
    let start = text.floor_char_boundary(text.len().saturating_sub(SEARCHED));
    let mut has_masked = false;
    for SecretPiece { text: piece, .. } in pieces.iter().rev() {
        let is_distinct = piece.len() >= DISTINCT_LENGTH && !piece.chars().all(char::is_lowercase);
        let ends_a_string = |at: &usize| {
            let rest = &text[at + piece.len()..];
            rest.is_empty() || rest.starts_with(['*', '"'])
        };
        let place = text[start..]
            .rmatch_indices(piece.as_str())
            .map(|(at, _)| start + at)
            .find(|at| is_distinct || ends_a_string(at));
        if let Some(at) = place {
            text.replace_range(at..at + piece.len(), &super::stars(piece));
            has_masked = true;
        }
    }
    has_masked
}

/// Returns what `text` adds to `shown`, if it begins with that. It may have masked some of it since.
pub fn added_since<'a>(shown: &str, text: &'a str) -> Option<&'a str> {
    if let Some(added) = text.strip_prefix(shown) {
        return Some(added);
    }
    let (start, added) = text.split_at_checked(shown.len())?;
    let mut pairs = shown.bytes().zip(start.bytes());
    let agrees = pairs.all(|(old, new)| old == new || new == b'*');
    (agrees && text.contains("****")).then_some(added)
}
