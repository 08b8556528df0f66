use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{duplicate_answer, echoed_prompt, error_as_answer, metadata_leak};
use crate::rules::chunks::{cumulative_append, repeated_chunk};
use crate::rules::prelude::*;
use crate::text::code::matches_outside;
use crate::text::pattern;

declare_rule! {
    /// What the model said before a tool call runs into the answer with no space.
    ///
    /// The result reads "Let me check the weather.It is cold". The call itself is often not on the
    /// wire, so the seam is also told by the words around it.
    ///
    /// Domain names, file names, code and numbers are fine.
    id: "glued-narration",
    level: Severity::Warning,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Shown,
    effect: "two sentences are stuck together, and the first was not meant to stay",
    fix: "send text from before a tool call as a working status, or put a blank line after it",
    hidden_by: &[
        &echoed_prompt::RULE,
        &duplicate_answer::RULE,
        &cumulative_append::RULE,
        &repeated_chunk::RULE,
        &metadata_leak::RULE,
        &error_as_answer::RULE,
    ],
}

#[derive(Debug, Default)]
pub struct Checker;

static SEAM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?: [.!?:] | \xE2\x80\xA6 ) (?: \*\* | \#+\x20 )? [A-Z\xC3-\xD4]"));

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

impl Check for Checker {
    fn text(
        &mut self,
        seen @ TextContext { passage, .. }: &TextContext<'_>,
        findings: &mut Findings,
    ) {
        let text = passage.as_str();
        for seam in matches_outside(&SEAM, text) {
            let before =
                &text[text.floor_char_boundary(seam.start.saturating_sub(200))..seam.start];
            let after = &text[seam.end - 1..text.ceil_char_boundary(seam.end + 40)];
            let left = before
                .rsplit(char::is_whitespace)
                .next()
                .unwrap_or_default()
                .trim_end_matches('.');
            let right = after
                .split(char::is_whitespace)
                .next()
                .unwrap_or_default()
                .trim_end_matches([',', '!', '*', ':']);
            let is_word = |word: &str| {
                word.chars()
                    .skip(1)
                    .all(|c| c.is_lowercase() || matches!(c, '\'' | '’'))
            };
            if !right.starts_with(char::is_uppercase)
                || left.chars().count() < 2
                || !is_word(left)
                || !is_word(right)
                || !before.contains(' ')
            {
                continue;
            }
            let sentence = before
                .trim_end_matches('.')
                .rsplit(['.', '!', '?', '\n'])
                .next()
                .unwrap_or_default()
                .to_lowercase();
            let opens_a_sentence =
                SENTENCE_OPENERS.contains(&right.split(['\'', '’']).next().unwrap_or_default());
            let is_narration = NARRATION_OPENERS
                .iter()
                .any(|opener| sentence.contains(opener));
            let starts_a_chunk = (seam.start + 1..seam.end)
                .contains(&passage.piece_range(passage.index_of(seam.end - 1)).start);
            let is_full_stop = !text[seam.start..].starts_with(':');
            if (opens_a_sentence && (is_full_stop && right.len() > 1 || is_narration))
                || (is_narration && starts_a_chunk)
                || has_tool_call_at(seen, seam.start, seam.end - 1)
            {
                let range = seam.start - left.len()..seam.end - 1 + right.len();
                findings.report(&RULE, || {
                    Draft::new("two sentences run together with no space")
                        .within(passage, range, "")
                });
            }
        }
    }
}

fn has_tool_call_at(
    TextContext {
        passage,
        tool_events,
        ..
    }: &TextContext<'_>,
    left: usize,
    right: usize,
) -> bool {
    let Some((left, right)) = passage.place_of(left).zip(passage.place_of(right)) else {
        return false;
    };
    tool_events
        .get(tool_events.partition_point(|event| *event <= left.event))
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
