use std::ops::Range;

use super::copies::{Copies, find_copies};
use crate::channel::Channel;
use crate::rules::chunks::cumulative_append;
use crate::rules::prelude::*;
use crate::text::prompt::Prompt;
use crate::text::words::{contains_any, ends_a_sentence, is_passage};
use crate::transcript::SourcedText;

declare_rule! {
    /// The answer is in essence one passage twice.
    ///
    /// The passage is about 30 characters or more, and stands twice in one artifact or once in each
    /// of two. a2alab counts a restated artifact once, but most clients do not. A shorter one counts
    /// if it was streamed in pieces, and the last chunk appends all of it again.
    ///
    /// Refrains, table rows and lines of code may repeat. Status deltas that an artifact restates, a
    /// closing replacement, and a restatement that conventions declare are fine too. So are two files,
    /// a draft and its revision, and a repeat that the user asked for. Copies that are not quite equal
    /// are a warning, and so is reasoning that a page gets twice.
    id: "duplicate-answer",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::Doubled,
    inherited: Inherited::Doubled,
    effect: "the whole answer appears twice",
    fix: then_the_whole_text!("stream the answer once, into one artifact"),
    hidden_by: &[&cumulative_append::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

const SAID_TWICE: &str = "the answer says the same thing twice";
/// Words that label one of two versions of a text.
const VERSION_LABELS: &str =
    "draft|revis|original|version|option|variant|corrected|before:|after:|formal";

impl Check for Checker {
    #[inline]
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        context.report_defects(DefectKind::Doubling, &RULE, findings);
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
        let Some(copies) = find_copies(sourced_text.as_str()) else {
            return;
        };
        let artifact_at = |offset: usize| {
            let mut artifacts = context.answer?.artifact_ranges();
            artifacts.find_map(|(artifact, range)| (offset < range.end).then_some(artifact))
        };
        let middle = |copy: &Range<usize>| copy.start.midpoint(copy.end);
        match (
            artifact_at(middle(&copies.first)),
            artifact_at(middle(&copies.second)),
        ) {
            (Some(first), Some(second)) if first.is_separate_from(second) => {}
            (Some(only), _)
                if only.is_source_file() && copies.has_differences(sourced_text.as_str()) => {}
            _ => report_copies(sourced_text, &copies, context.prompt, findings),
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if context.detected.is_for_a_front_end() {
            report_doubled_reasoning(context, findings);
        }
        for pair in &context.answer.restated {
            let first = pair.first;
            let again = &pair.again.text;
            if !is_passage(again.as_str()) || context.prompt.asks_for_repeats() {
                continue;
            }
            // One of two unnamed versions may hold all of the other.
            let is_equal = first.text.as_str().trim() == again.as_str().trim();
            if !is_equal && context.prompt.asks_for_versions() {
                continue;
            }
            findings.report(&RULE, || {
                if context.detected.other().is_some() {
                    let all = 0..again.as_str().len();
                    return Draft::new(SAID_TWICE).at_text(
                        again,
                        all,
                        "the second time, under another id",
                    );
                }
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

/// A page shows the reasoning too.
fn report_doubled_reasoning(context: &FinishContext<'_>, findings: &mut Findings) {
    let reasoning = context.transcript.non_answer(Channel::Thought);
    let text = reasoning.as_str();
    if let Some(copies) = find_copies(text).filter(|copies| !copies.has_differences(text)) {
        findings.report_at_most(Severity::Warning, &RULE, || {
            Draft::new("the reasoning is shown twice")
                .at_text(
                    reasoning,
                    copies.second.start..text.len(),
                    "the second time",
                )
                .effect("the reasoning appears twice")
                .fix(
                    "send the reasoning once, and leave out the whole text that follows its pieces",
                )
        });
    }
}

fn report_copies(
    sourced_text: &SourcedText,
    copies: &Copies,
    prompt: &Prompt<'_>,
    findings: &mut Findings,
) {
    let text = sourced_text.as_str();
    if let Some(ceiling) = copies.ceiling(text, prompt) {
        findings.report_at_most(ceiling, &RULE, || {
            Draft::new(SAID_TWICE).at_text(
                sourced_text,
                copies.second.start..text.len(),
                "the second time",
            )
        });
    }
}

impl Copies {
    /// Returns the highest severity that the copies support, or `None` if they are meant.
    fn ceiling(&self, text: &str, prompt: &Prompt<'_>) -> Option<Severity> {
        let [before, between, after] = self.surroundings(text);
        let follows_a_verse = before.trim().contains('\n');
        let shared = &text[self.first.clone()];
        let is_verse =
            prompt.asks_for_verse() || (before.contains(",\n") && shared.contains(",\n"));
        let is_chorus = is_verse && (has_words(before) || has_words(between));
        if prompt.asks_for_repeats() || is_chorus {
            return None;
        }
        if !self.has_differences(text) {
            let may_be_meant = follows_a_verse || prompt.has_any("repeat");
            return Some(if may_be_meant {
                Severity::Warning
            } else {
                Severity::Error
            });
        }
        // Two versions of a text differ inside a sentence, or have labels.
        let starts_whole = !has_words(before) || ends_a_sentence(before.trim_end_matches(' '));
        let labels = [before, between, after].concat().to_lowercase();
        let are_versions = !(starts_whole && ends_a_sentence(shared))
            || labels.contains("```")
            || contains_any(&labels, VERSION_LABELS)
            || prompt.asks_for_versions();
        (!are_versions).then_some(Severity::Warning)
    }

    /// Returns whether each copy comes with words that the other lacks.
    fn has_differences(&self, text: &str) -> bool {
        let [before, between, after] = self.surroundings(text);
        has_words(between) && (has_words(before) || has_words(after))
    }

    /// Returns the text before, between and after the copies.
    fn surroundings<'a>(&self, text: &'a str) -> [&'a str; 3] {
        [
            &text[..self.first.start],
            &text[self.first.end..self.second.start],
            &text[self.second.end..],
        ]
    }
}

fn has_words(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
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
        assert_eq!(&text[find_copies(&text).unwrap().second], TEXT);
    }
}
