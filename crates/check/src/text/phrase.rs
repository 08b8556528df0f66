//! A text in a form that can be looked for in others, however a program has laid it out.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::words::real_words;

/// A phrase of fewer words may be in another text by chance.
const FEWEST_DISTINCTIVE_WORDS: usize = 3;

/// The words of a text in lower case, without punctuation.
#[derive(Clone, Debug)]
pub struct Phrase {
    /// Each word has a space on both sides, so that only whole words match.
    spaced: String,
    hash: u64,
    length: usize,
}

impl Phrase {
    pub fn of(text: &str) -> Self {
        let mut spaced = " ".to_owned();
        let mut length = 0;
        for word in real_words(text) {
            spaced.extend(word.chars().flat_map(char::to_lowercase));
            spaced.push(' ');
            length += 1;
        }
        Self {
            hash: FixedState::default().hash_one(&spaced),
            spaced,
            length,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Returns whether it is too long to be in another text by chance.
    pub fn is_distinctive(&self) -> bool {
        self.length >= FEWEST_DISTINCTIVE_WORDS
    }

    /// Returns whether both have the same words, and any at all.
    pub fn is_same(&self, other: &Self) -> bool {
        !self.is_empty() && self.hash == other.hash
    }

    /// Returns whether it has all words of `part` in a row.
    pub fn contains(&self, part: &Self) -> bool {
        !part.is_empty() && self.spaced.contains(&part.spaced)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.spaced.split_whitespace()
    }
}

#[test]
fn only_whole_words_match() {
    let question = Phrase::of("Q: \"Weather in\nCity 12?\"");
    assert!(question.contains(&Phrase::of("weather in city 12")));
    assert!(!question.contains(&Phrase::of("weather in city 1")));
    assert!(!question.contains(&Phrase::of("?")));
}
