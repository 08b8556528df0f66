//! Tells words that were left out on purpose from words that were lost.

use std::ops::Range;

use super::SentText;
use crate::text::words::{ends_a_sentence, real_words};

/// The marks that a clause may stand between.
const CLAUSE_MARKS: [char; 13] = [
    ',', ';', ':', '.', '!', '?', '—', '，', '、', '；', '。', '！', '？',
];

/// Returns whether `left_out` is a tag, a marker, a link, a citation or mere punctuation.
pub(super) fn is_markup(left_out: &str) -> bool {
    let text = left_out.trim().trim_end_matches(['.', ',']);
    let capitals = text.chars().filter(|c| c.is_uppercase()).count();
    let is_in_capitals = capitals > 1 && !text.contains(char::is_lowercase);
    !text.contains(char::is_alphanumeric)
        || text.starts_with(['<', '[', ']', '【', '{', '`'])
        || text.ends_with(['>', ']', '】', '}', '`'])
        || (text.starts_with('(') && text.ends_with(')'))
        || text.contains("://")
        || is_in_capitals
}

/// Returns whether an editor could have meant to take `range` out of `text`.
pub(super) fn may_be_meant(text: &str, range: Range<usize>) -> bool {
    let left_out = &text[range.clone()];
    let before = text[..range.start].trim_end_matches(' ');
    let after = text[range.end..].trim_start_matches(' ');
    let is_at_the_start = before.trim().is_empty();
    let ends_cleanly = left_out.ends_with(CLAUSE_MARKS) || after.starts_with('\n');
    let is_sentences =
        (is_at_the_start || ends_a_sentence(before)) && (ends_cleanly || after.is_empty());
    let is_several_words = real_words(left_out).nth(1).is_some();
    let is_a_clause = (is_several_words && after.starts_with(CLAUSE_MARKS))
        || (before.ends_with(CLAUSE_MARKS) && ends_cleanly);
    is_markup(left_out) || is_sentences || is_a_clause
}

/// Returns whether `range` is just one chunk of several, which a program drops only by mistake.
pub(super) fn is_one_chunk(source: SentText<'_>, range: Range<usize>) -> bool {
    let text = source.text;
    let start = text[..range.start].trim_end().len();
    let end = text.len() - text[range.end..].trim_start().len();
    source.borders.len() > 1
        && !is_markup(&text[range.clone()])
        && (start == 0 || source.has_border_in(start..range.start))
        && (end == text.len() || source.has_border_in(range.end..end))
        && !source.has_border_in(range.start + 1..range.end - 1)
}
