//! Searches contiguous bytes for many secrets at once, and for telling parts of them.

use std::ops::Range;

use foldhash::HashMap;

use super::spelling::{MIN_SECRET_LENGTH, Spelling};

/// How many bytes are looked up at a time.
const GRAM: usize = 4;
/// Looking up every so many positions cannot step over the shortest secret.
const STRIDE: usize = MIN_SECRET_LENGTH - GRAM + 1;

/// The spellings of a set of secrets, and where in them each run of four bytes occurs.
pub(super) struct Index {
    pub spellings: Vec<Spelling>,
    /// The length of the longest spelling.
    pub longest: usize,
    /// For each run, the numbers of the spellings that hold it, with its offset in each.
    grams: HashMap<[u8; GRAM], Vec<(usize, usize)>>,
    /// The numbers of the literal spellings.
    literals: Vec<usize>,
}

/// Bytes of a text that are also a part of a spelling.
pub(super) struct Stretch {
    pub spelling: usize,
    pub in_text: Range<usize>,
    pub in_spelling: Range<usize>,
}

impl Index {
    pub fn new(secrets: &[String]) -> Self {
        let spellings: Vec<_> = secrets
            .iter()
            .flat_map(|secret| Spelling::all_of(secret))
            .collect();
        let mut grams: HashMap<_, Vec<_>> = HashMap::default();
        for (number, spelling) in spellings.iter().enumerate() {
            for (offset, gram) in spelling.bytes.array_windows().enumerate() {
                grams.entry(*gram).or_default().push((number, offset));
            }
        }
        let literals = (0..spellings.len())
            .filter(|number| spellings[*number].is_literal)
            .collect();
        Self {
            longest: spellings.iter().map(Spelling::len).max().unwrap_or(0),
            spellings,
            grams,
            literals,
        }
    }

    /// Calls `found` with each range of `text` that gives a secret away.
    pub fn find(&self, text: &[u8], mut found: impl FnMut(Range<usize>)) {
        let mut position = 0;
        while position + GRAM <= text.len() {
            let mut next = position + STRIDE;
            for stretch in self.stretches_at(text, position) {
                if self.spellings[stretch.spelling].is_given_away_by(stretch.in_spelling) {
                    // Another secret may overlap this one's last bytes.
                    next = next.max(stretch.in_text.end - GRAM + 1);
                    found(stretch.in_text);
                }
            }
            position = next;
        }
    }

    /// Calls `found` with each stretch at the end of `text` that a later string may continue.
    pub fn find_unfinished(&self, text: &[u8], mut found: impl FnMut(Stretch)) {
        if let Some(position) = text.len().checked_sub(GRAM) {
            for stretch in self.stretches_at(text, position) {
                let spelling = &self.spellings[stretch.spelling];
                let part = stretch.in_spelling.clone();
                if part.end < spelling.len() && (part.start == 0 || spelling.is_given_away_by(part))
                {
                    found(stretch);
                }
            }
        }
        for &number in &self.literals {
            let spelling = &self.spellings[number].bytes;
            for length in 1..GRAM.min(text.len() + 1) {
                let start = text.len() - length;
                if text[start] == spelling[0] && text[start..] == spelling[..length] {
                    found(Stretch {
                        spelling: number,
                        in_text: start..text.len(),
                        in_spelling: 0..length,
                    });
                }
            }
        }
    }

    /// Returns each stretch that holds the four bytes at `position`, as long as it can be made.
    fn stretches_at(&self, text: &[u8], position: usize) -> impl Iterator<Item = Stretch> {
        let places = text[position..]
            .first_chunk()
            .and_then(|gram| self.grams.get(gram));
        places.into_iter().flatten().map(move |&(number, offset)| {
            let spelling = &self.spellings[number].bytes;
            let before = common_length(
                text[..position].iter().rev(),
                spelling[..offset].iter().rev(),
            );
            let after = common_length(&text[position..], &spelling[offset..]);
            Stretch {
                spelling: number,
                in_text: position - before..position + after,
                in_spelling: offset - before..offset + after,
            }
        })
    }
}

/// Counts the bytes in which two sequences agree from their start.
pub(super) fn common_length<'a>(
    one: impl IntoIterator<Item = &'a u8>,
    other: impl IntoIterator<Item = &'a u8>,
) -> usize {
    one.into_iter()
        .zip(other)
        .take_while(|(one, other)| one == other)
        .count()
}
