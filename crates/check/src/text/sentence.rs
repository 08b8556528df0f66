//! Tells where in a sentence a stretch of text stands.

use std::ops::Range;

use super::words::is_unspaced;

/// How many bytes on each side of a stretch are searched for its quotation marks.
const MAX_QUOTATION_LENGTH: usize = 120;
const QUOTATION_MARKS: [(char, char); 9] = [
    ('"', '"'),
    ('\'', '\''),
    ('“', '”'),
    ('„', '“'),
    ('‘', '’'),
    ('«', '»'),
    ('»', '«'),
    ('「', '」'),
    ('『', '』'),
];

/// What comes just before a stretch of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Before {
    /// A word of the same sentence, or the start of a list item or table cell.
    Word,
    /// The start of the text, of a line or of a sentence.
    Break,
    /// Other text, with no space between.
    Joined,
}

/// What comes just after a stretch of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum After {
    /// More of the same sentence, or its closing punctuation.
    Continuation,
    /// Nothing, or what may be the start of a new sentence.
    Opening,
    /// Other text, with no space between.
    Joined,
}

impl Before {
    pub fn of(before: &str) -> Self {
        let line = before.rsplit('\n').next().unwrap_or_default();
        let line = line.strip_suffix("**").unwrap_or(line);
        if list_item(line) == Some("") {
            return Self::Word;
        }
        match line.trim_end().chars().next_back() {
            None | Some('。' | '！' | '？' | '：') => Self::Break,
            Some('(' | '（' | '、' | '，') => Self::Word,
            Some(last) if is_unspaced(last) => Self::Word,
            Some(_) if !line.ends_with(' ') => Self::Joined,
            Some(last) if last.is_alphanumeric() || matches!(last, ',' | '|' | '/') => Self::Word,
            Some(_) => Self::Break,
        }
    }
}

impl After {
    /// `nouns` say what the stretch is, with `|` between them. In a script with no capitals, only
    /// such a noun shows that the sentence goes on.
    pub fn of(after: &str, nouns: &str) -> Self {
        let after = after.strip_prefix("**").unwrap_or(after);
        let rest = after.strip_prefix([' ', '-']).unwrap_or(after);
        let is_spaced = rest.len() < after.len();
        let mut characters = rest.chars();
        let Some(first) = characters.next() else {
            return Self::Opening;
        };
        let ends_there = characters.next().is_none_or(char::is_whitespace);
        match first {
            '.' | ',' | ';' | '?' | '|' if ends_there => Self::Continuation,
            ')' | '）' | '。' | '，' | '、' => Self::Continuation,
            '(' if is_spaced => Self::Continuation,
            _ if first.is_lowercase() && is_spaced => Self::Continuation,
            _ if first.is_uppercase() && after.starts_with('-') => Self::Continuation,
            _ if first.is_lowercase() || (first.is_uppercase() && !is_spaced) => Self::Joined,
            _ if nouns.split('|').any(|noun| rest.starts_with(noun)) => Self::Continuation,
            _ if first.is_alphabetic() || first.is_whitespace() || first == ':' => Self::Opening,
            '{' | '[' | '<' => Self::Joined,
            _ if is_spaced => Self::Opening,
            _ => Self::Joined,
        }
    }
}

/// If `line` is an item of a list, returns it without its bullet or number.
pub fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match line.len() - after_number.len() {
        0 => line.strip_prefix(['-', '*', '+', '•'])?,
        1 | 2 => after_number.strip_prefix(['.', ')'])?,
        _ => return None,
    };
    rest.strip_prefix(' ').or(rest.is_empty().then_some(rest))
}

/// Returns whether `range` is inside a short quotation in prose. A string in JSON is none.
pub fn is_quoted(text: &str, range: Range<usize>) -> bool {
    let start = text.floor_char_boundary(range.start.saturating_sub(MAX_QUOTATION_LENGTH));
    let end = text.ceil_char_boundary(range.end + MAX_QUOTATION_LENGTH);
    let before = text[start..range.start].rsplit('\n').next().unwrap_or("");
    let after = text[range.end..end].split('\n').next().unwrap_or("");
    QUOTATION_MARKS.iter().any(|&(opening, closing)| {
        let Some((lead_in, quoted)) = before.rsplit_once(opening) else {
            return false;
        };
        let opens = lead_in
            .chars()
            .next_back()
            .is_none_or(|last| matches!(last, ' ' | '(') || is_unspaced(last));
        let is_data = lead_in.contains(['{', '[']) || lead_in.contains("\":");
        opens && !is_data && !quoted.contains(closing) && after.contains(closing)
    })
}
