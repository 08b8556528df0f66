//! Lets the masker skip what a line has in common with an earlier one.
//!
//! The events of a stream mostly differ in a word or two. Comparing a line with one that held no
//! secret costs a fraction of reading and searching it.

use std::ops::Range;

use smallvec::SmallVec;

use super::json::{self, LineValue, ValueKind};

/// A longer line is not kept, since every open stream has a template.
const MAX_LENGTH: usize = 8 * 1024;
/// A string that has had no effect this often in a row will have none the next time either.
const IDLE_READS: u8 = 2;

/// An earlier line in which no secret was found.
#[derive(Default)]
pub(super) struct Template {
    line: Vec<u8>,
    values: Vec<KnownValue>,
}

struct KnownValue {
    /// Its range counts from the start of the line.
    value: LineValue,
    /// How often in a row it was read unchanged, with no effect on the search for split secrets.
    idle_reads: u8,
}

/// A value of a new line that is not the template's.
pub(super) struct Change {
    /// Its place among the line's values.
    number: usize,
    /// Where it lies in the bytes that were read.
    pub range: Range<usize>,
}

pub(super) type Changes = SmallVec<[Change; 4]>;

impl Template {
    /// Notes a `line` of `bytes` that was read in full. It is the next template if it `is_clean`.
    pub fn replace(
        &mut self,
        bytes: &[u8],
        line: Range<usize>,
        values: &[LineValue],
        is_clean: bool,
    ) {
        // Such a line, as `event: update` is, has no effect on the strings around it.
        let Some(first) = values.first() else { return };
        self.line.clear();
        self.values.clear();
        if !is_clean || first.kind == ValueKind::PlainEvent || line.len() > MAX_LENGTH {
            return;
        }
        self.line.reserve_exact(line.len());
        self.values.reserve_exact(values.len());
        self.line.extend_from_slice(&bytes[line.clone()]);
        self.values.extend(values.iter().map(|value| KnownValue {
            value: LineValue {
                range: value.range.start - line.start..value.range.end - line.start,
                ..*value
            },
            idle_reads: 0,
        }));
    }

    /// Lists the texts and numbers in which a `line` of `bytes` differs from the template. Returns
    /// `None` if it differs in anything else.
    pub fn compare(&self, bytes: &[u8], line: Range<usize>) -> Option<Changes> {
        let bytes = &bytes[..line.end];
        let mut changes = Changes::new();
        let mut later_values = self.values.iter().enumerate();
        let mut in_template = 0;
        let mut in_bytes = line.start;
        loop {
            let same = equal_length(&self.line[in_template..], &bytes[in_bytes..]);
            let difference = in_template + same;
            if difference == self.line.len() && in_bytes + same == bytes.len() {
                return Some(changes);
            }
            let (number, KnownValue { value, .. }) =
                later_values.find(|(_, known)| known.value.range.end >= difference)?;
            if value.range.start > difference {
                return None;
            }
            let start = in_bytes + value.range.start - in_template;
            in_bytes = match value.kind {
                ValueKind::Text => json::end_of_string(bytes, start)?,
                ValueKind::Digits => start + json::count_digits(&bytes[start..]),
                ValueKind::BlockId | ValueKind::PlainEvent => return None,
            };
            in_template = value.range.end;
            changes.push(Change {
                number,
                range: start..in_bytes,
            });
        }
    }

    /// Calls `read` with each value of the line at `line_start` that could have an effect on the
    /// search for split secrets. `read` returns whether it had one.
    pub fn read_values(
        &mut self,
        line_start: usize,
        changes: &[Change],
        mut read: impl FnMut(&LineValue) -> bool,
    ) {
        let mut changes = changes.iter().peekable();
        // Two places that correspond, after the last change so far.
        let mut in_template = 0;
        let mut in_bytes = line_start;
        for number in 0..self.values.len() {
            let KnownValue { value, idle_reads } = &mut self.values[number];
            let change = changes.next_if(|change| change.number == number);
            let range = match change {
                Some(change) => {
                    in_template = value.range.end;
                    in_bytes = change.range.end;
                    change.range.clone()
                }
                None if *idle_reads == IDLE_READS => continue,
                None => {
                    let start = in_bytes + value.range.start - in_template;
                    start..start + value.range.len()
                }
            };
            let has_effect = read(&LineValue { range, ..*value });
            if has_effect || change.is_some() {
                let key = value.text_id.key;
                self.read_again(key);
            } else {
                *idle_reads += 1;
            }
        }
    }

    /// Has the values of a key read again, since one of them may carry on what another began.
    fn read_again(&mut self, key: u64) {
        for known in &mut self.values {
            if known.value.text_id.key == key {
                known.idle_reads = 0;
            }
        }
    }
}

/// Counts the bytes in which two slices agree from their start, 16 at a time.
fn equal_length(one: &[u8], other: &[u8]) -> usize {
    let mut length = 0;
    for (one, other) in one.as_chunks().0.iter().zip(other.as_chunks().0) {
        let different_bits = u128::from_le_bytes(*one) ^ u128::from_le_bytes(*other);
        if different_bits != 0 {
            return length + different_bits.trailing_zeros() as usize / 8;
        }
        length += size_of::<u128>();
    }
    length + super::index::common_length(&one[length..], &other[length..])
}
