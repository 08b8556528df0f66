//! Searches a sequence of bytes for several secrets at once, as the bytes arrive.

use std::ops::Range;
use std::sync::Arc;

/// The byte strings to search for.
pub(super) struct Patterns {
    spellings: Vec<Arc<str>>,
    /// Whether any spelling begins with each byte. Most bytes are skipped by this alone.
    is_first_byte: [bool; 256],
}

impl Patterns {
    pub fn new(spellings: &[Arc<str>]) -> Self {
        let mut is_first_byte = [false; 256];
        for spelling in spellings {
            is_first_byte[usize::from(spelling.as_bytes()[0])] = true;
        }
        Self {
            spellings: spellings.to_vec(),
            is_first_byte,
        }
    }
}

/// The progress of a search through one sequence of bytes, which need not be adjacent in the body.
#[derive(Default)]
pub(super) struct Search {
    /// For each pattern, where in the body each byte of its partial match lies.
    partial_matches: Vec<Vec<Range<u64>>>,
    has_partial_match: bool,
}

impl Search {
    /// Reads the next byte, which lies at `range`. Adds the offsets of each whole match to `hits`.
    #[inline]
    pub fn push(&mut self, patterns: &Patterns, byte: u8, range: &Range<u64>, hits: &mut Vec<u64>) {
        if self.has_partial_match || patterns.is_first_byte[usize::from(byte)] {
            self.advance(patterns, byte, range, hits);
        }
    }

    fn advance(&mut self, patterns: &Patterns, byte: u8, range: &Range<u64>, hits: &mut Vec<u64>) {
        self.partial_matches
            .resize_with(patterns.spellings.len(), Vec::new);
        self.has_partial_match = false;
        for (spelling, ranges) in patterns.spellings.iter().zip(&mut self.partial_matches) {
            let pattern = spelling.as_bytes();
            let matched = ranges.len();
            // Keep the longest end of the partial match that this byte continues.
            let continues = |kept: &usize| {
                pattern[*kept] == byte && pattern[..*kept] == pattern[matched - kept..matched]
            };
            let Some(kept) = (0..=matched).rev().find(continues) else {
                ranges.clear();
                continue;
            };
            ranges.drain(..matched - kept);
            ranges.push(range.clone());
            if ranges.len() == pattern.len() {
                hits.extend(ranges.drain(..).flatten());
            } else {
                self.has_partial_match = true;
            }
        }
    }

    /// Returns the offset of the earliest partial match that has at least `min_length` bytes.
    pub fn partial_match_start(&self, min_length: usize) -> Option<u64> {
        self.partial_matches
            .iter()
            .filter(|ranges| ranges.len() >= min_length)
            .filter_map(|ranges| Some(ranges.first()?.start))
            .min()
    }
}
