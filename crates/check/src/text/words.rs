//! Compares texts word by word, in time that grows with their length and no faster.

use foldhash::HashMap;

/// Fewer words than this may be found in order in another text by chance.
const MIN_SPREAD_WORDS: usize = 10;
/// The length of a passage, without white space. A character of an unspaced script counts twice.
const MIN_PASSAGE_WEIGHT: usize = 24;

/// Splits text into runs of letters and digits. Punctuation, and scripts without spaces, give a
/// word for each character.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let length = if is_word_character(first) {
            rest.find(|c| !is_word_character(c)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        let (word, after) = rest.split_at(length);
        rest = after;
        Some(word)
    })
}

/// Splits text into its words, and leaves out punctuation.
pub fn real_words(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| word.starts_with(char::is_alphanumeric))
}

/// Splits text into words, each with the white space before it. Joined, they give the text again
/// without its trailing space.
pub fn spaced_words(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    words(text).map(move |word| {
        let end = offset_in(text, word) + word.len();
        let spaced = &text[start..end];
        start = end;
        spaced
    })
}

/// Returns the offset in `text` of `word`, which must be a slice of it.
pub fn offset_in(text: &str, word: &str) -> usize {
    word.as_ptr().addr() - text.as_ptr().addr()
}

/// Returns whether the character is a letter or digit of a script with spaces between words.
pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() && !is_unspaced(character)
}

/// Returns whether the character is of a script with no spaces between words: Thai, Lao, Tibetan,
/// Burmese, Khmer, Chinese or Japanese.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}

/// Returns whether `text` has one of `phrases`, which are in lower case with `|` between them.
pub fn contains_any(text: &str, phrases: &str) -> bool {
    phrases
        .split_terminator('|')
        .any(|phrase| text.contains(phrase))
}

/// Returns whether `word` is one of `words`, which have `|` between them.
pub fn is_one_of(word: &str, words: &str) -> bool {
    words.split('|').any(|listed| listed == word)
}

/// Returns the start of `text`: `length` bytes, or a few less to keep a character whole.
pub fn first_bytes(text: &str, length: usize) -> &str {
    &text[..text.floor_char_boundary(length)]
}

/// Returns the end of `text`: `length` bytes, or a few more to keep a character whole.
pub fn last_bytes(text: &str, length: usize) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(length))..]
}

/// Returns the share of words that two texts have in common, in any order, from 0 to 1.
pub fn similarity(a: &str, b: &str) -> f64 {
    let mut unmatched: HashMap<&str, usize> = HashMap::default();
    let mut total = 0_usize;
    let mut shared = 0_usize;
    for word in real_words(a) {
        *unmatched.entry(word).or_default() += 1;
        total += 1;
    }
    for word in real_words(b) {
        total += 1;
        if let Some(left) = unmatched.get_mut(word).filter(|left| **left > 0) {
            *left -= 1;
            shared += 2;
        }
    }
    shared as f64 / total.max(1) as f64
}

/// Returns whether `text` has every word of `part` in order, though not in one piece, and too many
/// of them for chance.
pub fn is_spread_through(part: &str, text: &str) -> bool {
    let mut rest = words(text);
    !text.contains(part.trim())
        && words(part).nth(MIN_SPREAD_WORDS - 1).is_some()
        && words(part).all(|word| rest.any(|found| found == word))
}

/// Returns whether `text` is long enough not to recur by chance: about 30 characters with spaces.
pub fn is_passage(text: &str) -> bool {
    let mut weight = 0;
    text.chars()
        .filter(|c| !c.is_whitespace())
        .any(|character| {
            weight += if is_unspaced(character) { 2 } else { 1 };
            weight >= MIN_PASSAGE_WEIGHT
        })
}

/// Returns whether `text` ends in an ellipsis, as a placeholder or a progress note does.
pub fn trails_off(text: &str) -> bool {
    text.trim_end().ends_with("...") || text.trim_end().ends_with('…')
}

pub fn ends_a_sentence(text: &str) -> bool {
    text.ends_with('\n')
        || text
            .trim_end()
            .ends_with(['.', '!', '?', ':', '…', '。', '！', '？'])
}

/// Returns whether `next` reads as the continuation of `previous`.
pub fn runs_on(previous: &str, next: &str) -> bool {
    let is_mid_sentence = !ends_a_sentence(previous);
    next.starts_with([' ', ',', ';'])
        || previous.ends_with(' ')
        || (is_mid_sentence
            && (next.starts_with(['.', '!', '?', '\'', '’']) || next.starts_with(is_unspaced)))
}
