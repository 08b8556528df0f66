//! Finds a passage that a text has twice, for the rule `duplicate-answer`.

use std::ops::Range;

use memchr::memmem;

use crate::text::code::MarkdownCode;
use crate::text::words::is_passage;

/// How many bytes from one end of the text are looked for elsewhere in it.
const PROBE_LENGTH: usize = 16;
/// The most places where a second copy may start that are tried from each end.
const MAX_CANDIDATES: usize = 16;
/// How much of the first copy the second must repeat.
const MIN_REPEATED_PERCENT: usize = 85;
/// How much of the text the two copies must make up.
const MIN_COVERED_PERCENT: usize = 70;
/// The least distance between the copies, as a share of the text.
const MIN_PERIOD_PERCENT: usize = 30;
/// A text that repeats within fewer bytes than this is a pattern, and not a passage.
const PATTERN_LENGTH: usize = 12;

/// The two places at which a text has the same passage.
pub(super) struct Copies {
    pub first: Range<usize>,
    pub second: Range<usize>,
}

/// Finds a passage that `text` has twice, ignoring white space, if the two copies make up most of it.
pub(super) fn find_copies(text: &str) -> Option<Copies> {
    let compact = without_white_space(text);
    let Repeat {
        start,
        period,
        length,
    } = find_repeat(&compact)?;
    // Turns an offset in `compact` into one in `text`.
    let offset = |nth| {
        text.bytes()
            .enumerate()
            .filter(|(_, byte)| *byte > b' ')
            .nth(nth)
            .map(|(at, _)| at)
    };
    let first = text.ceil_char_boundary(offset(start)?);
    let second = text.ceil_char_boundary(offset(start + period)?);
    let copy = text[first..second].trim();

    let is_table_row = copy.starts_with('|') && !copy.contains("--");
    let code = MarkdownCode::of(text);
    let is_one_block = code
        .around(first)
        .is_some_and(|block| block.contains(&second));
    // "ha ha ha …" is also its own first half twice.
    let opening = &compact[start..start + period];
    let is_a_pattern = (1..PATTERN_LENGTH).any(|shift| {
        opening
            .get(shift..)
            .is_some_and(|rest| opening.starts_with(rest))
    });
    if !is_passage(copy) || is_table_row || is_one_block || is_a_pattern {
        return None;
    }
    let end_of = |copy_start: usize| {
        offset(copy_start + length.min(period)).map_or(text.len(), |at| text.ceil_char_boundary(at))
    };
    Some(Copies {
        first: first..end_of(start),
        second: second..end_of(start + period),
    })
}

/// Removes ASCII white space and control characters. The loop has no branch, since where the spaces
/// fall cannot be predicted.
fn without_white_space(text: &str) -> Vec<u8> {
    let mut bytes = vec![0; text.len()];
    let mut length = 0;
    for byte in text.bytes() {
        bytes[length] = byte;
        length += usize::from(byte > b' ');
    }
    bytes.truncate(length);
    bytes
}

/// Two copies of one passage in a text.
struct Repeat {
    /// The offset of the first copy.
    start: usize,
    /// The distance from there to the second copy.
    period: usize,
    /// How many bytes the copies have in common.
    length: usize,
}

/// Finds two copies that make up most of `text`. One of them must touch an end of the text, so
/// narration may come before the two, or a footer after them.
fn find_repeat(text: &[u8]) -> Option<Repeat> {
    if text.len() < PROBE_LENGTH {
        return None;
    }
    repeat_at_start(text).or_else(|| repeat_at_end(text))
}

fn repeat_at_start(text: &[u8]) -> Option<Repeat> {
    let min_period = text.len() * MIN_PERIOD_PERCENT / 100;
    let candidates = memmem::find_iter(&text[min_period..], &text[..PROBE_LENGTH]);
    for at in candidates.take(MAX_CANDIDATES) {
        let period = at + min_period;
        let pairs = text.iter().zip(&text[period..]);
        let matched = pairs.take_while(|(a, b)| a == b).count();
        if is_most_of(text, matched, period) {
            return Some(Repeat {
                start: 0,
                period,
                length: matched,
            });
        }
    }
    None
}

fn repeat_at_end(text: &[u8]) -> Option<Repeat> {
    let length = text.len();
    let min_period = length * MIN_PERIOD_PERCENT / 100;
    let probe_start = length - PROBE_LENGTH;
    let candidates = memmem::rfind_iter(&text[..length - min_period], &text[probe_start..]);
    for at in candidates.take(MAX_CANDIDATES) {
        let period = probe_start - at;
        let pairs = text.iter().rev().zip(text[..length - period].iter().rev());
        let matched = pairs.take_while(|(a, b)| a == b).count();
        if is_most_of(text, matched, period) {
            // What comes before the first copy may by chance end as the copy does.
            let repeated = if matched > period {
                matched - matched % period
            } else {
                matched
            };
            return Some(Repeat {
                start: length - period - repeated,
                period,
                length: repeated,
            });
        }
    }
    None
}

/// Returns whether `matched` bytes that recur after `period` make two copies that fill most of
/// `text`.
fn is_most_of(text: &[u8], matched: usize, period: usize) -> bool {
    matched * 100 >= period * MIN_REPEATED_PERCENT
        && (matched + period) * 100 >= text.len() * MIN_COVERED_PERCENT
}
