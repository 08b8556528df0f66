use std::ops::Range;

use memchr::memmem;

use crate::rules::chunks::cumulative_append;
use crate::rules::prelude::*;
use crate::text::code::MarkdownCode;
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
    fix: then_the_whole_text!("stream the answer once, into one artifact"),
    hidden_by: &[&cumulative_append::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

const SAID_TWICE: &str = "the answer says the same thing twice";
/// How many bytes from one end of the text are looked for elsewhere in it.
const PROBE_LENGTH: usize = 16;
/// The most places where a second copy may start that are tried from each end.
const MAX_CANDIDATES: usize = 16;
/// How much of the first copy the second must repeat.
const MIN_REPEATED_PERCENT: usize = 85;
/// How much of the text the two copies must make up.
const MIN_COVERED_PERCENT: usize = 70;
/// The least distance between the copies, as a share of the text.
const MIN_PERIOD_PERCENT: usize = 30;
/// A text that repeats within fewer bytes than this is a pattern, and not a passage.
const PATTERN_LENGTH: usize = 12;

impl Check for Checker {
    #[inline]
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        // `text` finds a long answer that is said twice. A short one shows only as a closing chunk
        // that repeats all the chunks before it.
        let is_last = context
            .content
            .artifacts
            .first()
            .is_some_and(|update| update.block.is_last);
        if is_last
            && let Some((content, Some(artifact))) = context.appended()
            && content.text.contains(char::is_alphabetic)
            && !is_passage(&content.text)
            && content.text.trim() == artifact.text.as_str().trim()
            && let Some(last) = artifact.text.piece_from_end(0)
            && let Some(before) = artifact.text.piece_from_end(1)
            && before.trim() != last.trim()
        {
            findings.report(&RULE, || {
                Draft::new(SAID_TWICE).at(context.event, content.span, "the second time")
            });
        }
    }

    fn text(&mut self, context: &TextContext<'_>, findings: &mut Findings) {
        let sourced_text = context.sourced_text;
        if let Some(copy) = second_copy(sourced_text.as_str()) {
            findings.report(&RULE, || {
                Draft::new(SAID_TWICE).at_text(sourced_text, copy, "the second time")
            });
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        for pair in &context.answer.restated {
            let first = pair.first;
            let again = &pair.again.text;
            if !is_passage(again.as_str()) {
                continue;
            }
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
                .at_text(
                    again,
                    0..again.as_str().len(),
                    format!("{} has this{since}", first.described()),
                )
            });
        }
    }
}

/// Finds where `text` starts to repeat itself, ignoring white space, if the two copies make up most
/// of it.
fn second_copy(text: &str) -> Option<Range<usize>> {
    let compact = without_white_space(text);
    let Repeat { start, period } = find_repeat(&compact)?;
    // Turns an offset in `compact` into one in `text`.

    let offset = |nth| {
        text.bytes()
            .enumerate()
            .filter(|(_, byte)| *byte > b' ')
            .nth(nth)
            .map(|(at, _)| at)
    };
    let first = text.ceil_char_boundary(offset(start)?);
    let second = text.ceil_char_boundary(offset(start + period)?);
    let copy = text[first..second].trim();

    let is_table_row = copy.starts_with('|') && !copy.contains("--");
    let code = MarkdownCode::of(text);
    let is_one_block = code
        .around(first)
        .is_some_and(|block| block.contains(&second));
    // "ha ha ha …" is also its own first half twice.
    let opening = &compact[start..start + period];
    let is_a_pattern = (1..PATTERN_LENGTH).any(|shift| {
        opening
            .get(shift..)
            .is_some_and(|rest| opening.starts_with(rest))
    });
    (is_passage(copy) && !is_table_row && !is_one_block && !is_a_pattern)
        .then_some(second..text.len())
}

/// Removes ASCII white space and control characters. The loop has no branch, since where the spaces
/// fall cannot be predicted.
fn without_white_space(text: &str) -> Vec<u8> {
    let mut bytes = vec![0; text.len()];
    let mut length = 0;
    for byte in text.bytes() {
        bytes[length] = byte;
        length += usize::from(byte > b' ');
    }
    bytes.truncate(length);
    bytes
}

/// Two copies of one passage in a text.
struct Repeat {
    /// The offset of the first copy.
    start: usize,
    /// The distance from there to the second copy.
    period: usize,
}

/// Finds two copies that make up most of `text`. One of them must touch an end of the text, so
/// narration may come before the two, or a footer after them.
fn find_repeat(text: &[u8]) -> Option<Repeat> {
    if text.len() < PROBE_LENGTH {
        return None;
    }
    repeat_at_start(text).or_else(|| repeat_at_end(text))
}

fn repeat_at_start(text: &[u8]) -> Option<Repeat> {
    let min_period = text.len() * MIN_PERIOD_PERCENT / 100;
    let candidates = memmem::find_iter(&text[min_period..], &text[..PROBE_LENGTH]);
    for at in candidates.take(MAX_CANDIDATES) {
        let period = at + min_period;
        let pairs = text.iter().zip(&text[period..]);
        let matched = pairs.take_while(|(a, b)| a == b).count();
        if is_most_of(text, matched, period) {
            return Some(Repeat { start: 0, period });
        }
    }
    None
}

fn repeat_at_end(text: &[u8]) -> Option<Repeat> {
    let length = text.len();
    let min_period = length * MIN_PERIOD_PERCENT / 100;
    let probe_start = length - PROBE_LENGTH;
    let candidates = memmem::rfind_iter(&text[..length - min_period], &text[probe_start..]);
    for at in candidates.take(MAX_CANDIDATES) {
        let period = probe_start - at;
        let pairs = text.iter().rev().zip(text[..length - period].iter().rev());
        let matched = pairs.take_while(|(a, b)| a == b).count();
        if is_most_of(text, matched, period) {
            // What comes before the first copy may by chance end as the copy does.
            let repeated = if matched > period {
                matched - matched % period
            } else {
                matched
            };
            return Some(Repeat {
                start: length - period - repeated,
                period,
            });
        }
    }
    None
}

/// Returns whether `matched` bytes that recur after `period` make two copies that fill most of
/// `text`.
fn is_most_of(text: &[u8], matched: usize, period: usize) -> bool {
    matched * 100 >= period * MIN_REPEATED_PERCENT
        && (matched + period) * 100 >= text.len() * MIN_COVERED_PERCENT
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
