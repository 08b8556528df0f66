//! Tells whether a key can begin where its prefix was found.
//!
//! A word boundary is not enough. In a log or a URL a key follows an escape, and in joined messages
//! it follows the last word of the message before.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::patterns::pattern;

/// The longest word or escape that is looked at.
const LOOK_BACK: usize = 24;

/// Matches a text that ends in a separator, or in an escape of JSON, a URL or a terminal.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?: ^ | [^\w] | \\[nrt] | \\u[[:xdigit:]]{4} | %[[:xdigit:]]{2} | \[[\d;]*m ) $")
});
/// Matches a text that ends in a word or an underscore, as base64 seldom does.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?: ^ | [^\w+/-] ) [A-Za-z][a-z]{0,15} $ | (?: ^ | [^\w+/-] ) (?: [A-Za-z]+ _ )+ $")
});

/// What comes before the prefix of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeyStart {
    AfterSeparator,
    /// It may be a key, if nothing else would look as it does.
    AfterWord,
    /// The prefix is a part of something else, as in `task-1` or in base64.
    Inside,
}

/// Classifies the place between the text `before` and the possible `key`.
pub(super) fn classify(before: &str, key: &str) -> KeyStart {
    let before = &before.as_bytes()[before.len().saturating_sub(LOOK_BACK)..];
    if SEPARATOR.is_match(before) {
        return KeyStart::AfterSeparator;
    }
    let names_its_vendor = key.starts_with("sk-ant-") || key.starts_with("sk-proj-");
    let ends_a_word =
        key.starts_with("sk-") && before.last().is_some_and(|last| b"aeiu".contains(last));
    if WORD.is_match(before) && (names_its_vendor || !ends_a_word) {
        KeyStart::AfterWord
    } else {
        KeyStart::Inside
    }
}
