//! Compares texts word by word, in time that grows with their length and no faster.

use foldhash::HashMap;

/// Runs of letters and digits. Punctuation, and scripts without spaces, give a word per character.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let length = if is_letter(first) {
            rest.find(|c| !is_letter(c)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        let word;
        (word, rest) = rest.split_at(length);
        Some(word)
    })
}

/// Each word with the white space before it, so that they join to the text again, less its trailing space.
pub fn spaced_words(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    words(text).map(move |word| {
        let end = word.as_ptr().addr() - text.as_ptr().addr() + word.len();
        &text[std::mem::replace(&mut start, end)..end]
    })
}

/// Thai, Lao, Chinese and Japanese put no spaces between words.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}

/// The share of words that two texts have in common, in any order: 0 to 1.
pub fn similarity(a: &str, b: &str) -> f64 {
    let spoken = |text| words(text).filter(|word| word.starts_with(char::is_alphanumeric));
    let mut unmatched: HashMap<&str, usize> = HashMap::default();
    let (mut total, mut shared) = (0_usize, 0_usize);
    for word in spoken(a) {
        *unmatched.entry(word).or_default() += 1;
        total += 1;
    }
    for word in spoken(b) {
        total += 1;
        if let Some(left) = unmatched.get_mut(word).filter(|left| **left > 0) {
            *left -= 1;
            shared += 2;
        }
    }
    shared as f64 / total.max(1) as f64
}

/// Whether `text` has every word of `part` in order, though not in one piece, and too many for chance.
pub fn is_spread_through(part: &str, text: &str) -> bool {
    let mut rest = words(text);
    !text.contains(part.trim())
        && words(part).nth(9).is_some()
        && words(part).all(|word| rest.any(|found| found == word))
}

/// Long enough not to recur by chance: about 30 characters with their spaces.
pub fn is_passage(text: &str) -> bool {
    let mut weight = 0;
    text.chars()
        .filter(|c| !c.is_whitespace())
        .any(|character| {
            weight += if is_unspaced(character) { 2 } else { 1 };
            weight >= 24
        })
}

/// Ends in an ellipsis, as a placeholder or a progress note does.
pub fn trails_off(text: &str) -> bool {
    text.trim_end().ends_with("...") || text.trim_end().ends_with('…')
}

pub fn ends_a_sentence(text: &str) -> bool {
    text.ends_with('\n')
        || text
            .trim_end()
            .ends_with(['.', '!', '?', ':', '…', '。', '！', '？'])
}

/// Whether `next` reads as the next chunk of the text that `previous` is the end of.
pub fn runs_on(previous: &str, next: &str) -> bool {
    let is_mid_sentence = !ends_a_sentence(previous);
    next.starts_with([' ', ',', ';'])
        || previous.ends_with(' ')
        || (is_mid_sentence
            && (next.starts_with(['.', '!', '?', '\'', '’']) || next.starts_with(is_unspaced)))
}
