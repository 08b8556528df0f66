//! Looks for one word of a text in another text, together with the words around it.

use std::ops::Range;

use a2alab_check::spaced_words;

/// How many words on each side are compared.
const CONTEXT_WORDS: usize = 8;
/// Fewer words in a row, or a number of fewer digits, may be in another text by chance.
const FEWEST_WORDS: usize = 3;
const FEWEST_DIGITS: usize = 3;

/// A word, among its neighbours. Case, spacing and punctuation do not count.
pub(crate) struct WordInContext<'a> {
    text: &'a str,
    words: Vec<Word>,
    chosen: usize,
}

/// Where another text has the word.
pub(crate) struct Passage {
    /// The bytes of the words that the two texts share.
    pub shared: Range<usize>,
    pub word_start: usize,
}

struct Word {
    lower_case: String,
    bytes: Range<usize>,
}

impl<'a> WordInContext<'a> {
    /// Takes the last word that begins at or before `offset`, or else the first.
    pub fn at(text: &'a str, offset: usize) -> Option<Self> {
        let words = words_of(text);
        let begun = words.partition_point(|word| word.bytes.start <= offset);
        (!words.is_empty()).then(|| Self {
            text,
            words,
            chosen: begun.saturating_sub(1),
        })
    }

    pub fn word(&self) -> &'a str {
        &self.text[self.words[self.chosen].bytes.clone()]
    }

    /// Returns the place in `other` that shares most words, if those are too many for chance.
    pub fn find_in(&self, other: &str) -> Option<Passage> {
        let theirs = words_of(other);
        let chosen = &self.words[self.chosen].lower_case;
        let places = (0..theirs.len()).filter(|place| theirs[*place].lower_case == *chosen);
        let (place, shared) = places
            .map(|place| (place, self.shared_around(&theirs, place)))
            .filter(|(_, shared)| self.is_telling(&theirs[shared.clone()], theirs.len()))
            .min_by_key(|(_, shared)| std::cmp::Reverse(shared.len()))?;
        Some(Passage {
            shared: theirs[shared.start].bytes.start..theirs[shared.end - 1].bytes.end,
            word_start: theirs[place].bytes.start,
        })
    }

    fn shared_around(&self, theirs: &[Word], place: usize) -> Range<usize> {
        let our_before = &self.words[..self.chosen];
        let our_after = &self.words[self.chosen + 1..];
        let before = count_equal(our_before.iter().rev(), theirs[..place].iter().rev());
        let after = count_equal(our_after.iter(), theirs[place + 1..].iter());
        place - before..place + 1 + after
    }

    /// `other_length` is the number of words in the other text.
    fn is_telling(&self, shared: &[Word], other_length: usize) -> bool {
        let digits_in = |text: &str| text.chars().filter(char::is_ascii_digit).count();
        let digits: usize = shared.iter().map(|word| digits_in(&word.lower_case)).sum();
        let is_long_number = digits_in(self.word()) > 0 && digits >= FEWEST_DIGITS;
        is_long_number || shared.len() >= FEWEST_WORDS.min(other_length).min(self.words.len())
    }
}

fn count_equal<'a>(
    ours: impl Iterator<Item = &'a Word>,
    theirs: impl Iterator<Item = &'a Word>,
) -> usize {
    ours.zip(theirs)
        .take(CONTEXT_WORDS)
        .take_while(|(our, their)| our.lower_case == their.lower_case)
        .count()
}

fn words_of(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut end = 0;
    for spaced in spaced_words(text) {
        end += spaced.len();
        let word = spaced.trim_start();
        if word.starts_with(char::is_alphanumeric) {
            words.push(Word {
                lower_case: word.to_lowercase(),
                bytes: end - word.len()..end,
            });
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `marked` has a `|` in the chosen word.
    fn shared<'a>(marked: &str, other: &'a str) -> Option<&'a str> {
        let text = marked.replace('|', "");
        let word = WordInContext::at(&text, marked.find('|')?)?;
        Some(&other[word.find_in(other)?.shared])
    }

    #[test]
    fn a_word_counts_only_with_its_neighbours() {
        let reply = "Pier one is shut. Boats go from **Pier four**, daily.";
        assert_eq!(
            shared("It leaves from p|ier four.", reply),
            Some("from **Pier four")
        );
        assert_eq!(shared("The |pier is long and wet.", reply), None);
        assert_eq!(shared("渡轮|中午出发", "它中午出发。"), Some("中午出发"));
        assert_eq!(shared("…|!", reply), None);
    }

    #[test]
    fn a_long_number_or_a_whole_text_needs_no_neighbours() {
        let result = r#"{"departs": "12:05", "pier": 4}"#;
        assert_eq!(shared("It leaves at |12:05.", result), Some("12:05"));
        assert_eq!(shared("It takes |4 hours.", result), None);
        assert_eq!(shared("It leaves at |noon.", "Noon"), Some("Noon"));
        assert_eq!(shared("|Yes", "I think yes, it does."), Some("yes"));
    }
}
