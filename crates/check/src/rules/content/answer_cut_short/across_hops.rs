//! The sure form of the fault, in which the model's own reply says that it was stopped.

use super::RULE;
use crate::rules::prelude::*;
use crate::text::ending::Cut;
use crate::text::notice::admits_a_failure;
use crate::text::spacing::letters;
use crate::text::words::{is_passage, real_words};

/// A caller that allows no more tokens than this asks for a label, and wants no more.
const LABEL_TOKENS: u64 = 2;
const MOST_HEADING_WORDS: usize = 8;

static REPLACED_RULES: [&Rule; 1] = [&RULE];

#[derive(Default)]
pub(in crate::rules) struct HopChecker;

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        if !hop.is_completed_turn() {
            return None;
        }
        let closing = hop.reply.status_message.as_deref().unwrap_or_default();
        let is_passed_off = |model: &Hop<'_>| {
            model.ending == HopEnd::Limited
                && !model.has_successful_retry
                && !is_meant_to_be_short(hop, *model)
                && (shows_its_text(hop, *model) || shows_it_rewritten(hop, *model))
                && !admits_a_failure(hop.answer(), model.answer())
                && !admits_a_failure(closing, "")
        };
        let model = hop.model_calls().rev().find(is_passed_off)?;
        let message = format!(
            "{} {}, and {} completed with the cut text",
            model.name(),
            model.what_went_wrong(),
            hop.name()
        );
        let draft = Draft::new(message).at_end_of(model.answer(), "nothing follows this");
        let finding = HopDraft::new(&RULE, draft).began_in(model);
        Some(finding.replacing(&REPLACED_RULES))
    }
}

/// Returns whether the call only asked for a label, or for a heading above another call's text.
fn is_meant_to_be_short(hop: Hop<'_>, model: Hop<'_>) -> bool {
    let limit = model.asked().and_then(|asked| asked.max_tokens);
    let is_short = real_words(model.answer()).nth(MOST_HEADING_WORDS).is_none();
    let ends_the_answer = |other: Hop<'_>| other.ending == HopEnd::Whole && hop.ends_like(&other);
    limit.is_some_and(|limit| limit <= LABEL_TOKENS)
        || (is_short && hop.passes_on(&model) && hop.children().any(ends_the_answer))
}

fn shows_its_text(hop: Hop<'_>, model: Hop<'_>) -> bool {
    // The model was asked to go on, or another call said the same words and more.
    let makes_up_for_it = |other: Hop<'_>| {
        let goes_on =
            other.kind == HopKind::Model && other.id > model.id && other.was_given(&model);
        let says_it_whole = other.ending == HopEnd::Whole && other.passes_on(&model);
        (goes_on || says_it_whole) && hop.passes_on(&other)
    };
    (hop.passes_on(&model) || has_its_whole_sentences(hop, model))
        && !hop.children().any(makes_up_for_it)
}

/// Returns whether the answer is the model's text without the sentence that broke off.
fn has_its_whole_sentences(hop: Hop<'_>, model: Hop<'_>) -> bool {
    let Some((sentences, _)) = model.answer().rsplit_once(['.', '!', '?', '。']) else {
        return false;
    };
    let gave_the_ending = |other: Hop<'_>| other.id != model.id && hop.ends_like(&other);
    is_passage(sentences)
        && hop.reply_letters() == letters(sentences)
        && !hop.children().any(gave_the_ending)
}

/// Returns whether a later call translated or edited the text, and broke off where it does.
fn shows_it_rewritten(hop: Hop<'_>, model: Hop<'_>) -> bool {
    let rewrites_it = |later: Hop<'_>| {
        later.ending == HopEnd::Whole && later.was_given(&model) && hop.ends_like(&later)
    };
    !hop.passes_on(&model)
        && model.later_model_calls().any(rewrites_it)
        && Cut::of(hop.answer()).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    const HALF: &str = "The ferry leaves at noon from";
    const REST: &str = "pier four, and the trip takes an hour.";

    #[test]
    fn a_text_that_the_model_could_not_finish_is_an_error() {
        let sourced = format!("{HALF}\n\nSource: the timetable.");
        let two = format!("{ANSWER} The last one leaves at");
        for (said, shown) in [
            (HALF, HALF),
            (ANSWER, ANSWER),
            (HALF, &sourced),
            ("The ferry leaves at **noon** from", HALF),
            (&two, ANSWER),
        ] {
            let system = front(shown, [model(ASK).says(said).stops("length")]);
            let finding = fires(&system, &RULE, "front", "model");
            assert_eq!(finding.severity, Severity::Error);
        }
        let translated = "Die Fähre legt um zwölf Uhr mittags ab, und";
        let limited = model(ASK).says(HALF).stops("length");
        let calls = [limited.clone(), model(HALF).says(translated)];
        let finding = fires(front(translated, calls), &RULE, "front", "model");
        assert_eq!(finding.severity, Severity::Error);
        let as_data = front("", [limited]).returns_data(serde_json::json!({"answer": HALF}));
        fires(as_data, &RULE, "front", "model");

        let sub = agent("sub", ASK).says(HALF);
        let filtered = sub.calls([model(ASK).says(HALF).stops("content_filter")]);
        fires(front(HALF, [filtered]), &RULE, "sub", "model");
    }

    #[test]
    fn a_limit_that_was_dealt_with_is_none() {
        let limited = || model(ASK).says(HALF).stops("length");
        let noted = format!("{HALF}\n\n(The answer was cut off.)");
        let title = model("Give this a title.")
            .says("A question on")
            .stops("length");
        let asks_to_go_on = format!("{HALF}\n\nThe reply was too long. Type \"more\".");
        let headed = format!("# A question on\n\n{ANSWER}");
        let label = model(ASK).with_max_tokens(1).says("Noon").stops("length");
        for system in [
            front(&asks_to_go_on, [limited()]),
            front("Noon", [label]),
            front(&headed, [title.clone(), model(ASK).says(ANSWER)]),
            front(
                ANSWER,
                [
                    model(ASK).says(ANSWER),
                    model("Title?").says(HALF).stops("length"),
                ],
            ),
            front(
                "It is at noon.",
                [limited(), model(HALF).says("It is at noon.")],
            ),
            front(
                ANSWER,
                [limited(), model("Go on.").after_turn(ASK, HALF).says(REST)],
            ),
            front(
                ANSWER,
                [limited(), model(ASK).system("Be brief.").says(ANSWER)],
            ),
            front(&noted, [limited()]),
            front(ANSWER, [model(ASK).says(ANSWER), title]),
        ] {
            is_clean(&system);
        }
    }
}
