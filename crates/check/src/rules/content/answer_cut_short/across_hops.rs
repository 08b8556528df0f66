//! The sure form of the fault, in which the model's own reply says that it was stopped.

use super::RULE;
use crate::rules::prelude::*;
use crate::text::notice::admits_a_failure;

static SAY_LESS: [&Rule; 1] = [&RULE];

#[derive(Default)]
pub(in crate::rules) struct HopChecker;

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        if !hop.is_completed_turn() {
            return None;
        }
        let closing = hop.reply.status_message.as_deref().unwrap_or_default();
        let is_passed_off = |model: &Hop<'_>| {
            // The model was asked to go on, or to begin again, and the answer has what it then said.
            let makes_up_for_it = |later: Hop<'_>| {
                let says_it_anew = later.ending == HopEnd::Whole && later.passes_on(model);
                (later.was_given(model) || says_it_anew) && hop.passes_on(&later)
            };
            model.ending == HopEnd::Limited
                && !model.is_made_good
                && hop.passes_on(model)
                && !model.later_model_calls().any(makes_up_for_it)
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
        Some(finding.replacing(&SAY_LESS))
    }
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
        for (said, shown) in [(HALF, HALF), (ANSWER, ANSWER), (HALF, &sourced)] {
            let system = front(shown, [model(ASK).says(said).stops("length")]);
            let finding = fires(&system, &RULE, "front", "model");
            assert_eq!(finding.severity, Severity::Error);
        }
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
        for system in [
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
