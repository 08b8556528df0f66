use std::cmp::Reverse;
use std::ops::Range;

use crate::rules::prelude::*;
use crate::text::mention::{Mentions, Topic, Usage};

declare_rule! {
    /// The text holds broken characters.
    ///
    /// Fires on bytes that are not UTF-8, on U+FFFD, on half a surrogate pair in a chunk, and on UTF-8
    /// that was read as Latin-1 (`cafÃ©`).
    ///
    /// Whole escaped pairs, emoji sequences split between code points, and real accented capitals
    /// are fine. So is damage that the answer explains, or quotes from the user's message.
    id: "broken-unicode",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Any,
    harm: Harm::Shown,
    inherited: Inherited::Text,
    effect: "question marks, boxes or garbage in place of letters and emoji",
    fix: "decode the model's output with one incremental UTF-8 decoder, and cut chunks only between characters",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// An event had broken Unicode. That is read as U+FFFD, which must not be reported again.
    seen_on_wire: bool,
}

const DECODING_FIX: &str =
    "decode the model's or the tool's response as UTF-8, whatever its headers leave out";

const ENCODINGS: Topic = Topic {
    leaks_into_sentences: true,
    names: "utf-8|utf8|latin-1|latin1|8859|1252|encoding|charset|mojibake|garbled|unicode|fffd|\
        replacement character|kodierung|zeichensatz|codificaci|codificaç|encodage|кодировк|文字化け|\
        文字コード|乱码|亂碼|인코딩",
    cues: "decod|encoded|characters|collation| byte|appears when|show up when",
};
/// The most stretches of one text that are judged, since each costs a look at its surroundings.
const MAX_JUDGED: usize = 200;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        self.seen_on_wire |= context.event.has_defect(DefectKind::Unicode);
        context.report_defects(DefectKind::Unicode, &RULE, findings);
    }

    fn text(&mut self, context: &TextContext<'_>, findings: &mut Findings) {
        let sourced_text = context.sourced_text;
        let text = sourced_text.as_str();
        if text.is_ascii() {
            return;
        }
        let mentions = context.mentions();
        if !self.seen_on_wire
            && let Some((range, ceiling)) = find_lost_character(text, &mentions)
        {
            findings.report_at_most(ceiling, &RULE, || {
                Draft::new("the answer holds U+FFFD, the mark of a lost character").at_text(
                    sourced_text,
                    range,
                    "",
                )
            });
        } else if let Some((range, meant, ceiling)) = find_mojibake(text, &mentions) {
            findings.report_at_most(ceiling, &RULE, || {
                Draft::new("the answer holds UTF-8 that was read as Latin-1")
                    .at_text(sourced_text, range, format!("this was \"{meant}\""))
                    .fix(DECODING_FIX)
            });
        }
    }
}

/// Finds the U+FFFD that is most surely a fault, and the highest severity that it supports.
fn find_lost_character(text: &str, mentions: &Mentions<'_>) -> Option<(Range<usize>, Severity)> {
    let marks = text.match_indices(char::REPLACEMENT_CHARACTER);
    let faults = marks.take(MAX_JUDGED).filter_map(|(at, mark)| {
        let range = at..at + mark.len();
        let mut usage = mentions.usage(range.clone(), &ENCODINGS);
        // Code may show a program's output as it was.
        if mentions.is_in_code(at) {
            usage = usage.min(Usage::Unclear);
        }
        Some((range, usage.ceiling()?))
    });
    faults.min_by_key(|(_, ceiling)| Reverse(*ceiling))
}

/// Finds the mojibake that is most surely a fault. Returns it with the character that was meant,
/// and the highest severity that it supports.
fn find_mojibake(text: &str, mentions: &Mentions<'_>) -> Option<(Range<usize>, char, Severity)> {
    let outside_code = mojibake(text).filter(|(range, _)| !mentions.is_in_code(range.start));
    let faults = outside_code.take(MAX_JUDGED).filter_map(|(range, meant)| {
        let ceiling = mentions.usage(range.clone(), &ENCODINGS).ceiling()?;
        let is_corrected = is_beside_its_spelling(text, range.clone(), meant, mentions);
        (!is_corrected).then_some((range, meant, ceiling))
    });
    faults.min_by_key(|(.., ceiling)| Reverse(*ceiling))
}

/// Returns whether the garbled word at `range` is also written rightly nearby.
fn is_beside_its_spelling(
    text: &str,
    range: Range<usize>,
    meant: char,
    mentions: &Mentions<'_>,
) -> bool {
    let is_border = |c: char| !c.is_ascii_alphabetic();
    let start = text[..range.start]
        .rsplit(is_border)
        .next()
        .unwrap_or_default();
    let end = text[range.end..]
        .split(is_border)
        .next()
        .unwrap_or_default();
    let word = format!("{start}{meant}{end}").to_lowercase();
    mentions.nearby(range).contains(&word)
}

/// Returns each stretch that is one UTF-8 character shown byte by byte, with that character.
fn mojibake(text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    // Every such stretch starts with a letter from U+00C2 to U+00F4, whose first byte is this.
    memchr::memchr_iter(0xC3, text.as_bytes()).filter_map(|at| {
        let (length, meant) = decode_as_utf8(&text[at..])?;
        let before = text[..at].chars().next_back();
        let stretch = &text[at..at + length];
        // "IRMÃ”" and "Fuß“" are words before a closing quote, though their bytes would decode.
        let closes_a_word = before.is_some_and(char::is_alphabetic)
            && stretch.ends_with(['”', '“', '’', '‘', '»', '«', '…', '\u{a0}', '–', '—']);
        let is_likely = match stretch.chars().next()? {
            'Ã' | 'Â' => !(closes_a_word && before.is_some_and(char::is_uppercase)),
            'â' | 'ð' | 'ï' => true,
            'Ä' | 'Å' if before.is_some_and(char::is_lowercase) => true,
            _ => decode_as_utf8(&text[at + length..]).is_some(),
        };
        is_likely.then_some((at..at + length, meant))
    })
}

/// Takes the first characters back to the bytes that they were read from, and decodes those as
/// UTF-8. Returns their length in `text`, and the character that they stand for.
fn decode_as_utf8(text: &str) -> Option<(usize, char)> {
    let mut bytes = Vec::new();
    for (at, character) in text.char_indices().take(4) {
        let byte = match u8::try_from(character) {
            Ok(latin_1) if !latin_1.is_ascii() => latin_1,
            _ => windows_1252(character)?,
        };
        bytes.push(byte);
        if let Ok(meant) = str::from_utf8(&bytes) {
            return Some((at + character.len_utf8(), meant.chars().next()?));
        }
    }
    None
}

/// Returns the byte that stands for a non-ASCII character in Windows-1252.
fn windows_1252(character: char) -> Option<u8> {
    let mut buffer = [0; 4];
    let (bytes, ..) = encoding_rs::WINDOWS_1252.encode(character.encode_utf8(&mut buffer));
    match *bytes {
        [byte] if !byte.is_ascii() => Some(byte),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn each_kind_of_damage_is_reported_once() {
        assert_eq!(
            stream()
                .artifact("a", "Hi X")
                .edit("X", r"\ud83d")
                .done()
                .fires(&RULE)
                .count,
            1
        );
        for text in [
            "a\u{fffd}",
            "cafÃ©",
            "itâ€™s",
            "itâ\u{80}\u{99}s",
            "ä½\u{a0}å¥½",
            "ðŸ˜€",
            "ÐŸÑ€Ð¸",
        ] {
            answer(text).fires(&RULE);
        }
    }

    #[test]
    fn real_accents_are_fine() {
        answer("SÃO PAULO, “IRMÃ”, Âge, „Fuß“, «\u{a0}café\u{a0}», ÉTÉ… and `Ã©` in code").passes();
    }
}
