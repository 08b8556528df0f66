//! Searches contiguous bytes for many secrets at once, and for parts that give one away.

use std::ops::Range;

use foldhash::HashMap;

use super::spelling::{MIN_SECRET_LENGTH, Spelling};

/// How many bytes are looked up at a time.
const GRAM: usize = 4;
/// Looking up every so many positions cannot step over the shortest secret.
const STRIDE: usize = MIN_SECRET_LENGTH - GRAM + 1;
/// The filter has a bit for each hash of 16 bits.
const FILTER_WORDS: usize = (1 << u16::BITS) / 64;

/// The spellings of a set of secrets, and where in them each run of four bytes occurs.
pub(super) struct Index {
    pub spellings: Vec<Spelling>,
    /// The length of the longest spelling.
    pub longest: usize,
    /// Some secret has a line break in it.
    pub has_line_break: bool,
    /// For each run, the numbers of the spellings that hold it, with its offset in each.
    grams: HashMap<[u8; GRAM], Vec<(usize, usize)>>,
    /// A bit is set for each run. It rules out most others faster than `grams` can.
    filter: Box<[u64; FILTER_WORDS]>,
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
        let mut filter = Box::new([0; FILTER_WORDS]);
        for (word, bit) in grams.keys().copied().map(place_in_filter) {
            filter[word] |= bit;
        }
        let literals = (0..spellings.len())
            .filter(|number| spellings[*number].is_literal)
            .collect();
        Self {
            longest: spellings.iter().map(Spelling::len).max().unwrap_or(0),
            has_line_break: secrets.iter().any(|secret| secret.contains(['\n', '\r'])),
            spellings,
            grams,
            filter,
            literals,
        }
    }

    /// Calls `found` with each range of `text` that gives a secret away.
    pub fn find(&self, text: &[u8], found: impl FnMut(Range<usize>)) {
        self.find_around(text, 0..text.len(), found);
    }

    /// Like [`Self::find`], for the secrets that lie in `range` or reach into it.
    pub fn find_around(
        &self,
        text: &[u8],
        range: Range<usize>,
        mut found: impl FnMut(Range<usize>),
    ) {
        // A secret that ends with the range's first byte has a run that starts here.
        let mut position = range.start.saturating_sub(GRAM - 1);
        let end = text.len().min(range.end + MIN_SECRET_LENGTH - 1);
        while position + GRAM <= end {
            let mut next = position + STRIDE;
            if !self.may_have_gram_at(text, position) {
                position = next;
                continue;
            }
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
        if let Some(position) = text.len().checked_sub(GRAM)
            && self.may_have_gram_at(text, position)
        {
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

    fn may_have_gram_at(&self, text: &[u8], position: usize) -> bool {
        text[position..].first_chunk().is_some_and(|gram| {
            let (word, bit) = place_in_filter(*gram);
            self.filter[word] & bit != 0
        })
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

/// Returns the word and the bit that stand for `gram` in the filter, by Fibonacci hashing.
fn place_in_filter(gram: [u8; GRAM]) -> (usize, u64) {
    let hash = u32::from_le_bytes(gram).wrapping_mul(0x9e37_79b9) >> u16::BITS;
    (hash as usize / 64, 1 << (hash % 64))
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
