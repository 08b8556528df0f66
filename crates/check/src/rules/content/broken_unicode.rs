use std::ops::Range;

use crate::rules::prelude::*;
use crate::text::code::Code;

declare_rule! {
    /// The text holds broken characters.
    ///
    /// Fires on bytes that are not UTF-8, on U+FFFD, on half a surrogate pair in a chunk, and on UTF-8
    /// that was read as Latin-1 (`cafÃ©`).
    ///
    /// Whole escaped pairs, emoji sequences split between code points, and real accented capitals
    /// are fine.
    id: "broken-unicode",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Any,
    harm: Harm::Shown,
    effect: "question marks, boxes or garbage in place of letters and emoji",
    fix: "decode the model's output with one incremental UTF-8 decoder, and cut chunks only between characters",
}

#[derive(Debug, Default)]
pub struct Checker {
    /// A defect on the wire is read as U+FFFD, which must not be reported again.
    seen_on_wire: bool,
}

impl Check for Checker {
    fn event(&mut self, step: &EventContext<'_>, findings: &mut Findings) {
        self.seen_on_wire |= step.event.has_defect(DefectKind::Unicode);
        step.report_defects(DefectKind::Unicode, &RULE, findings);
    }

    fn text(&mut self, TextContext { passage, .. }: &TextContext<'_>, findings: &mut Findings) {
        let text = passage.as_str();
        if text.is_ascii() {
            return;
        }
        if let Some(at) = text
            .find(char::REPLACEMENT_CHARACTER)
            .filter(|_| !self.seen_on_wire)
        {
            findings.report(&RULE, || {
                Draft::new("the answer holds U+FFFD, the mark of a lost character").within(
                    passage,
                    at..at + 3,
                    "",
                )
            });
        } else if let Some((range, meant)) = misread(text) {
            findings.report(&RULE, || {
                Draft::new("the answer holds UTF-8 that was read as Latin-1")
                    .within(passage, range, format!("this was \"{meant}\""))
                    .fix("decode the model's or the tool's response as UTF-8, whatever its headers leave out")
            });
        }
    }
}

/// The first stretch that is one UTF-8 character shown byte by byte, and that character.
fn misread(text: &str) -> Option<(Range<usize>, char)> {
    let code = Code::of(text);
    // Every such stretch starts with a letter from U+00C2 to U+00F4, whose first byte is this.
    memchr::memchr_iter(0xC3, text.as_bytes()).find_map(|at| {
        let (length, meant) = reread(&text[at..])?;
        let (before, stretch) = (text[..at].chars().next_back(), &text[at..at + length]);
        // "IRMÃ”" and "Fuß“" are words before a closing quote, though their bytes would decode.
        let closes_a_word = before.is_some_and(char::is_alphabetic)
            && stretch.ends_with(['”', '“', '’', '‘', '»', '«', '…', '\u{a0}', '–', '—']);
        let is_likely = match stretch.chars().next()? {
            'Ã' | 'Â' => !(closes_a_word && before.is_some_and(char::is_uppercase)),
            'â' | 'ð' | 'ï' => true,
            'Ä' | 'Å' if before.is_some_and(char::is_lowercase) => true,
            _ => reread(&text[at + length..]).is_some(),
        };
        (is_likely && code.around(at).is_none()).then_some((at..at + length, meant))
    })
}

/// Takes the first characters back to the bytes they were read from, and reads those as UTF-8.
fn reread(text: &str) -> Option<(usize, char)> {
    let mut bytes = Vec::new();
    for (at, character) in text.char_indices().take(4) {
        bytes.push(
            u8::try_from(character)
                .ok()
                .filter(|byte| !byte.is_ascii())
                .or_else(|| windows_1252(character))?,
        );
        if let Ok(meant) = str::from_utf8(&bytes) {
            return Some((at + character.len_utf8(), meant.chars().next()?));
        }
    }
    None
}

fn windows_1252(character: char) -> Option<u8> {
    match *encoding_rs::WINDOWS_1252
        .encode(character.encode_utf8(&mut [0; 4]))
        .0
    {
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
