use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{duplicate_answer, echoed_prompt, error_as_answer, metadata_leak, whitespace_lost};
use crate::rules::chunks::{cumulative_append, repeated_chunk};
use crate::rules::prelude::*;
use crate::text::pattern;

declare_rule! {
    /// What the model said before a tool call runs into the answer with no space.
    ///
    /// The result reads "Let me check the weather.It is cold". The call itself is often not on the
    /// wire, so the seam is also told by the words around it.
    ///
    /// Domain names, file names, code, quotations and numbers are fine.
    id: "glued-narration",
    level: Severity::Warning,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Verbatim,
    inherited: Inherited::SameRule,
    effect: "two sentences are stuck together, and the first was not meant to stay",
    fix: "send text from before a tool call as a working status, or put a blank line after it",
    hidden_by: &[
        &echoed_prompt::RULE,
        &duplicate_answer::RULE,
        &cumulative_append::RULE,
        &repeated_chunk::RULE,
        &metadata_leak::RULE,
        &error_as_answer::RULE,
        &whitespace_lost::RULE,
    ],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// Matches closing punctuation that a capital letter follows with no space.
static SEAM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?: [.!?:] | \xE2\x80\xA6 ) (?: \*\* | \#+\x20 )? [A-Z\xC3-\xD4]"));

/// Words that often start a sentence, and seldom follow a dot in a name.
const SENTENCE_OPENERS: [&str; 32] = [
    "A",
    "According",
    "After",
    "All",
    "An",
    "Based",
    "Currently",
    "Good",
    "Great",
    "Here",
    "I",
    "In",
    "It",
    "Let",
    "Looks",
    "No",
    "Okay",
    "Perfect",
    "Right",
    "Sorry",
    "That",
    "The",
    "There",
    "These",
    "They",
    "This",
    "Today",
    "Unfortunately",
    "We",
    "Yes",
    "You",
    "Your",
];
/// Words with which a model announces a tool call.
const NARRATION_OPENERS: [&str; 11] = [
    "let me ",
    "let's ",
    "i'll ",
    "i’ll ",
    "i will ",
    "i'm going ",
    "i need to ",
    "checking ",
    "searching ",
    "looking ",
    "one moment",
];

/// How many bytes before and after a seam are read.
const LOOK_BEHIND: usize = 200;
const LOOK_AHEAD: usize = 40;

impl Check for Checker {
    fn text(&mut self, context: &TextContext<'_>, findings: &mut Findings) {
        let sourced_text = context.sourced_text;
        let mentions = context.mentions();
        for seam in mentions.outside_code(&SEAM) {
            if let Some(range) = glued_words(context, seam)
                && (findings.has(&RULE) || !mentions.is_cited(range.clone()))
            {
                findings.report(&RULE, || {
                    Draft::new("two sentences run together with no space").at_text(
                        sourced_text,
                        range,
                        "",
                    )
                });
            }
        }
    }
}

/// If two sentences meet at `seam`, returns the range of the word on each side of it. Names such as
/// `System.Console` have a seam too, and give `None`.
fn glued_words(context: &TextContext<'_>, seam: Range<usize>) -> Option<Range<usize>> {
    let sourced_text = context.sourced_text;
    let text = sourced_text.as_str();
    let right_start = text.floor_char_boundary(seam.end - 1);
    let before =
        &text[text.floor_char_boundary(seam.start.saturating_sub(LOOK_BEHIND))..seam.start];
    let after = &text[right_start..text.ceil_char_boundary(seam.end + LOOK_AHEAD)];
    let left = last_word(before);
    let right = first_word(after);
    let joins_two_words = right.starts_with(char::is_uppercase)
        && left.chars().count() >= 2
        && is_plain_word(left)
        && is_plain_word(right)
        && before.contains(' ');
    if !joins_two_words {
        return None;
    }

    let right_stem = right.split(['\'', '’']).next().unwrap_or_default();
    let opens_a_sentence = SENTENCE_OPENERS.contains(&right_stem);
    let is_narration = ends_in_narration(before);
    let chunk_start = sourced_text
        .piece_range(sourced_text.index_of(right_start))
        .start;
    let starts_a_chunk = (seam.start + 1..=right_start).contains(&chunk_start);
    let is_full_stop = !text[seam.start..].starts_with(':');

    let is_glued = (opens_a_sentence && is_full_stop && right.len() > 1)
        || (is_narration && (opens_a_sentence || starts_a_chunk))
        || has_tool_call_between(context, seam.start, right_start);
    is_glued.then(|| seam.start - left.len()..right_start + right.len())
}

fn last_word(text: &str) -> &str {
    let word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    word.trim_end_matches('.')
}

fn first_word(text: &str) -> &str {
    let word = text.split(char::is_whitespace).next().unwrap_or_default();
    word.trim_end_matches([',', '!', '*', ':'])
}

/// Returns whether only lower-case letters and apostrophes follow the word's first character.
fn is_plain_word(word: &str) -> bool {
    word.chars()
        .skip(1)
        .all(|c| c.is_lowercase() || matches!(c, '\'' | '’'))
}

/// Returns whether the last sentence of `text` announces what the model is about to do.
pub(super) fn ends_in_narration(text: &str) -> bool {
    let mut sentences = text.trim_end_matches('.').rsplit(['.', '!', '?', '\n']);
    let last = sentences.next().unwrap_or_default().to_lowercase();
    NARRATION_OPENERS.iter().any(|opener| last.contains(opener))
}

/// Returns whether a tool was used between the events that brought the bytes at two offsets.
fn has_tool_call_between(context: &TextContext<'_>, left: usize, right: usize) -> bool {
    let (Some(left), Some(right)) = (
        context.sourced_text.place_of(left),
        context.sourced_text.place_of(right),
    ) else {
        return false;
    };
    let tool_events = context.tool_events;
    let next = tool_events.partition_point(|event| *event <= left.event);
    tool_events
        .get(next)
        .is_some_and(|event| *event < right.event)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_seam_is_told_by_its_words_or_by_a_tool_call() {
        answer("Let me check the weather.It is cold.").fires(&RULE);
        stream()
            .chunks(&["I'll look that up.", "Oslo is cold."])
            .done()
            .fires(&RULE);
        let call = stream()
            .artifact("a", "Un instant, je cherche.")
            .say(Working, "lookup")
            .flagged(&["tool_call"]);
        call.append("À Oslo, il fait froid.")
            .sealed()
            .done()
            .fires(&RULE);
    }

    #[test]
    fn names_and_numbers_are_fine() {
        answer("Open the Node.js docs at example.com, call System.Console or http.Client, and see v2.The end of plan.A now.").passes();
        stream()
            .chunks(&["Call the fmt.", "Println function"])
            .done()
            .passes();
    }
}
