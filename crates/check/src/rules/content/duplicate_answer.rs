use std::ops::Range;

use memchr::memmem;

use crate::rules::chunks::cumulative_append;
use crate::rules::prelude::*;
use crate::text::code::Code;
use crate::text::words::is_passage;

declare_rule! {
    /// The answer is in essence one passage twice.
    ///
    /// The passage is about 30 characters or more, and stands twice in one artifact or once in each
    /// of two. a2alab counts a restated artifact once, but most clients do not. A shorter one counts
    /// if it was streamed in pieces, and the last chunk appends all of it again.
    ///
    /// Refrains, table rows and lines of code may repeat. Status deltas that an artifact restates, a
    /// closing replacement, and a restatement that conventions declare are fine too.
    id: "duplicate-answer",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Doubled,
    effect: "the whole answer appears twice",
    fix: "after streaming the chunks, seal the artifact with an empty chunk, or resend it under the same id with `append: false`",
    hidden_by: &[&cumulative_append::RULE],
}

#[derive(Debug, Default)]
pub struct Checker;

const SAID_TWICE: &str = "the answer says the same thing twice";
/// How many bytes from one end of the text are looked for elsewhere in it.
const PROBE_LENGTH: usize = 16;
const MAX_CANDIDATES: usize = 16;

impl Check for Checker {
    #[inline]
    fn event(&mut self, step: &EventContext<'_>, findings: &mut Findings) {
        let is_last = step
            .content
            .artifacts
            .first()
            .is_some_and(|update| update.block.is_last);
        if is_last
            && let Some((content, Some(artifact))) = step.appended()
            && content.text.contains(char::is_alphabetic)
            && !is_passage(&content.text)
            && content.text.trim() == artifact.text.as_str().trim()
            && let (Some(last), Some(before)) = (
                artifact.text.piece_from_end(0),
                artifact.text.piece_from_end(1),
            )
            && before.trim() != last.trim()
        {
            findings.report(&RULE, || {
                Draft::new(SAID_TWICE).at(step.event, content.span, "the second time")
            });
        }
    }

    fn text(&mut self, TextContext { passage, .. }: &TextContext<'_>, findings: &mut Findings) {
        if let Some(copy) = second_copy(passage.as_str()) {
            findings.report(&RULE, || {
                Draft::new(SAID_TWICE).within(passage, copy, "the second time")
            });
        }
    }

    fn finish(
        &mut self,
        FinishContext { answer, .. }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        for pair in answer
            .restated
            .iter()
            .filter(|pair| is_passage(pair.again.text.as_str()))
        {
            let (first, again) = (pair.first, &pair.again.text);
            findings.report(&RULE, || {
                let since = first
                    .text
                    .place_of(0)
                    .map(|place| format!(" from event {}", place.event))
                    .unwrap_or_default();
                Draft::new(format!(
                    "{} repeats what another artifact said",
                    pair.again.described()
                ))
                .within(
                    again,
                    0..again.as_str().len(),
                    format!("{} has this{since}", first.described()),
                )
            });
        }
    }
}

/// Where `text` starts to repeat itself, white space aside, if the repeat makes up most of it.
fn second_copy(text: &str) -> Option<Range<usize>> {
    let squeezed = without_white_space(text);
    let (start, period) = repeat_in(&squeezed)?;
    let offset = |nth| {
        text.bytes()
            .enumerate()
            .filter(|(_, byte)| *byte > b' ')
            .nth(nth)
            .map(|(at, _)| at)
    };
    let (first, second) = (
        text.ceil_char_boundary(offset(start)?),
        text.ceil_char_boundary(offset(start + period)?),
    );
    let copy = text[first..second].trim();

    let is_row = copy.starts_with('|') && !copy.contains("--");
    let code = Code::of(text);
    let is_one_block = code
        .around(first)
        .is_some_and(|block| block.contains(&second));
    // "ha ha ha …" is also its own first half twice.
    let opening = &squeezed[start..start + period];
    let is_a_pattern = (1..12).any(|step| {
        opening
            .get(step..)
            .is_some_and(|rest| opening.starts_with(rest))
    });
    (is_passage(copy) && !is_row && !is_one_block && !is_a_pattern).then_some(second..text.len())
}

/// Written without a branch, since where the spaces fall cannot be predicted.
fn without_white_space(text: &str) -> Vec<u8> {
    let (mut bytes, mut length) = (vec![0; text.len()], 0);
    for byte in text.bytes() {
        bytes[length] = byte;
        length += usize::from(byte > b' ');
    }
    bytes.truncate(length);
    bytes
}

/// The start of the first copy and the distance to the second. One copy must touch an end of
/// the text, so that narration may come before the two, or a footer after them.
fn repeat_in(text: &[u8]) -> Option<(usize, usize)> {
    let length = text.len();
    let (head, tail) = (text.get(..PROBE_LENGTH)?, &text[length - PROBE_LENGTH..]);
    let is_most = |matched: usize, period: usize| {
        matched * 100 >= period * 85 && (matched + period) * 10 >= length * 7
    };
    let shortest = length * 3 / 10;

    let periods = memmem::find_iter(&text[shortest..], head).map(|at| at + shortest);
    let from_start = periods.take(MAX_CANDIDATES).find(|&period| {
        is_most(
            text.iter()
                .zip(&text[period..])
                .take_while(|(a, b)| a == b)
                .count(),
            period,
        )
    });
    from_start.map(|period| (0, period)).or_else(|| {
        let periods = memmem::rfind_iter(&text[..length - shortest], tail)
            .map(|at| length - PROBE_LENGTH - at);
        periods.take(MAX_CANDIDATES).find_map(|period| {
            let matched = text
                .iter()
                .rev()
                .zip(text[..length - period].iter().rev())
                .take_while(|(a, b)| a == b)
                .count();
            // What comes before the first copy may by chance end as the copy does.
            let repeated = if matched > period {
                matched - matched % period
            } else {
                matched
            };
            is_most(matched, period).then(|| (length - period - repeated, period))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    const TEXT: &str = "The lorry comes every second Wednesday.";

    #[test]
    fn a_doubled_answer_is_reported_however_it_is_joined() {
        for text in [
            format!("{TEXT}{TEXT}"),
            format!("{TEXT}\n\n{TEXT}\n{TEXT}"),
            format!("Let me see. {TEXT} {TEXT}"),
        ] {
            answer(&text).fires(&RULE);
        }
        answer(&"今天空气很好，适合在傍晚去公园跑步。".repeat(2)).fires(&RULE);
        stream()
            .artifact("a", TEXT)
            .artifact("b", TEXT)
            .done()
            .fires(&RULE);
    }

    #[test]
    fn refrains_patterns_and_code_are_fine() {
        answer(&format!(
            "The nets are mended and the lamps are lit. {TEXT} The gulls are loud on the wall. {TEXT}"
        ))
        .passes();
        answer(&"ha ".repeat(60)).passes();
        answer("```\nprint('hello there, all of you')\nprint('hello there, all of you')\n```")
            .passes();
        answer("Yes, it is. Yes, it is.").passes();
    }

    #[test]
    fn a_short_answer_is_doubled_only_if_the_last_chunk_restates_its_pieces() {
        stream()
            .chunks(&["It ", "is ", "Oslo.", "It is Oslo."])
            .sealed()
            .done()
            .fires(&RULE);
        stream()
            .chunks(&["ha", "ha", "haha"])
            .sealed()
            .done()
            .passes();
        stream().chunks(&["2", "0", "20"]).sealed().done().passes();
        stream().chunks(&["Bye ", "Bye"]).sealed().done().passes();
    }

    #[test]
    fn the_second_copy_is_found_where_it_starts() {
        let text = format!("Let me see.{TEXT}{TEXT}");
        assert_eq!(&text[second_copy(&text).unwrap()], TEXT);
    }
}
