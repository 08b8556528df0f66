//! Masks credentials of a known form in text that is shown piece by piece.
//!
//! A screen cannot take back what it has shown, so this also masks a value that has only begun.

use std::ops::Range;
use std::sync::LazyLock;

use a2alab_capture::mask::{BodyFormat, TextId};
use foldhash::HashMap;
use regex::bytes::Regex;

use super::key_start::{self, KeyStart};
use super::patterns::pattern;
use super::secrets::{self, ASSIGNMENT, KEY_PREFIX, PEM_HEADER, SCHEME, URL_USER};
use crate::timeline::TimelineRow;

/// How many bytes of a text are remembered, which is enough for what introduces a credential.
const CONTEXT: usize = 96;
/// The most texts that are remembered. Past that, all are forgotten.
const MAX_TEXTS: usize = 4096;

/// Matches the start of a credential at the end of a text. The groups `key` and `pem` are masked
/// whatever they hold, and the others only if they are no word.
static UNFINISHED: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"\b (?: eyJ | A[KS]IA ) (?<key> [\w.-]+ )".to_owned(),
        format!(r"{PEM_HEADER} (?<pem> (?:\s|\\[rn]|[A-Za-z0-9+/=])+ )"),
        format!(
            r"(?: (?<prefix> {KEY_PREFIX} ) | {SCHEME} | {ASSIGNMENT} ) (?<value> [\w.~+/=-]+ )"
        ),
        format!(r"{URL_USER} (?<password> [\w!$%&*+=~^-]+ )"),
    ];
    pattern(&format!("(?: {} ) $", kinds.join("|")))
});

/// Remembers how each text of a stream ends.
#[derive(Debug, Default)]
pub struct LiveMask {
    ends: HashMap<TextId, String>,
    /// The latest text of each field. A new block goes on from it, since some agents give each
    /// piece a new id.
    latest: HashMap<(u64, bool), TextId>,
}

impl LiveMask {
    /// Masks the text and data of the timeline's next row.
    pub fn row(&mut self, row: &mut TimelineRow) {
        for piece in &mut row.pieces {
            let text_id = TextId::new("text", piece.artifact_id.as_ref());
            let hidden = self.hidden_in(text_id, &piece.text);
            secrets::overwrite(&mut piece.text, hidden);
            let names = piece.artifact_id.iter_mut().chain(&mut piece.artifact_name);
            for name in names.chain(&mut piece.files) {
                secrets::mask(name);
            }
            for data in &mut piece.data {
                let mut bytes = std::mem::take(data).into_bytes();
                self.body(BodyFormat::Json(&[]), &mut bytes);
                *data = String::from_utf8_lossy(&bytes).into_owned();
            }
        }
    }

    /// Masks the next lines or frames of a body.
    pub fn body(&mut self, format: BodyFormat, bytes: &mut [u8]) {
        let mut hidden = Vec::new();
        format.for_each_string(bytes, |string| {
            if let Ok(text) = str::from_utf8(&string.text) {
                let ranges = self.hidden_in(string.text_id, text);
                hidden.extend(ranges.into_iter().map(|range| string.locate(range)));
            }
        });
        for range in hidden {
            bytes[range].fill(b'*');
        }
    }

    /// Adds `piece` to its text, and returns the ranges of the piece that must be masked.
    fn hidden_in(&mut self, text_id: TextId, piece: &str) -> Vec<Range<usize>> {
        if piece.is_empty() {
            return Vec::new();
        }
        if self.ends.len() >= MAX_TEXTS {
            *self = Self::default();
        }
        let previous = self.latest.insert(text_id.field(), text_id);
        let before = self
            .ends
            .remove(&text_id)
            .or_else(|| self.ends.get(&previous?).cloned());
        let mut text = before.unwrap_or_default();
        let start = text.len();
        text += piece;

        let found = secrets::find(&text).map(|secret| secrets::hidden_part(secret.range));
        let mut hidden: Vec<_> = found.collect();
        let is_value = |byte: &u8| byte.is_ascii_alphanumeric() || b"_~+/=-".contains(byte);
        let rest_of_value = piece.bytes().take_while(is_value).count();
        if rest_of_value > 0 && find_unfinished(&text[..start]).is_some() {
            hidden.insert(0, start..start + rest_of_value);
        }
        let unfinished = find_unfinished(&text);
        // Where the credential is known by now, its own mask says how much of it stays visible.
        if hidden.last().is_none_or(|last| last.end < text.len()) {
            hidden.extend(unfinished.clone().map(|(_, value)| value));
        }
        let kept = match unfinished {
            Some((from, _)) => without_middle(&text[from..]),
            None => text[text.ceil_char_boundary(text.len().saturating_sub(CONTEXT))..].to_owned(),
        };
        self.ends.insert(text_id, kept);

        hidden.retain(|range| range.end > start);
        let in_piece = |range: Range<usize>| range.start.saturating_sub(start)..range.end - start;
        hidden.into_iter().map(in_piece).collect()
    }
}

/// Masks a credential that has begun at the end of `text`.
pub fn mask_unfinished(text: &mut String) {
    if let Some((_, value)) = find_unfinished(text) {
        secrets::overwrite(text, vec![value]);
    }
}

/// Returns what has come of a credential that has begun at the end of `text`.
pub fn unfinished_value(text: &str) -> Option<&str> {
    text.get(find_unfinished(text)?.1)
}

/// Finds a credential that has begun at the end of `text`. Returns where its introduction begins,
/// and the range of its value.
fn find_unfinished(text: &str) -> Option<(usize, Range<usize>)> {
    if !UNFINISHED.is_match(text.as_bytes()) {
        return None;
    }
    let groups = UNFINISHED.captures(text.as_bytes())?;
    if let Some(prefix) = groups.name("prefix") {
        let (before, key) = text.split_at(prefix.start());
        if key_start::classify(before, key) == KeyStart::Inside {
            return None;
        }
    }
    let sure = groups.name("key").or(groups.name("pem"));
    let likely = groups.name("value").or(groups.name("password"));
    let value = sure.or(likely.filter(|value| is_no_word(value.as_bytes())))?;
    Some((groups.get(0)?.start(), value.range()))
}

/// Returns whether `value` puts a digit beside a letter, or a capital after a small letter.
fn is_no_word(value: &[u8]) -> bool {
    value.array_windows().any(|[first, second]| {
        (first.is_ascii_alphabetic() && second.is_ascii_digit())
            || (first.is_ascii_digit() && second.is_ascii_alphabetic())
            || (first.is_ascii_lowercase() && second.is_ascii_uppercase())
    })
}

/// Shortens a long unfinished credential, so that it can still be recognised at little cost.
fn without_middle(text: &str) -> String {
    match text.len().checked_sub(CONTEXT) {
        Some(last) if last > CONTEXT => [&text[..CONTEXT], &text[last..]].concat(),
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(pieces: &[&str]) -> String {
        let mut mask = LiveMask::default();
        let shown = pieces.iter().map(|piece| {
            let mut piece = (*piece).to_owned();
            let hidden = mask.hidden_in(TextId::default(), &piece);
            secrets::overwrite(&mut piece, hidden);
            piece
        });
        shown.collect()
    }

    #[test]
    fn a_key_is_masked_from_the_first_piece_that_is_no_word() {
        let pieces = [
            "Use s",
            "k-proj-",
            "Vn4k",
            "Qtbz",
            "2HxW9mLc5JfR",
            "8y today",
        ];
        assert_eq!(
            shown(&pieces),
            format!("Use sk-proj-{} today", "*".repeat(22))
        );
        let long = ["Bearer ", &"a1".repeat(200), "b", "c d"];
        assert_eq!(shown(&long), format!("Bearer {} d", "*".repeat(402)));
    }

    #[test]
    fn words_after_the_same_introductions_are_shown() {
        let pieces = [
            "On task-",
            "7f3a",
            " try sk-",
            "learn",
            ", a Bearer ",
            "token",
            " or http://host:",
            "8080",
            "/v1",
        ];
        assert_eq!(shown(&pieces), pieces.concat());
    }
}
