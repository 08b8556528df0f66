use a2alab_capture::Ending;
use a2alab_wire::protocols::AskedMessage;

use crate::hops::tool_result;
use crate::rules::content::{answer_cut_short, empty_answer};
use crate::rules::prelude::*;
use crate::text::ending::Cut;
use crate::text::notice::{admits_a_failure, says_all_is_well};
use crate::text::spacing::{compact, letters};

declare_rule! {
    /// A service takes a call that failed or broke off for a whole one.
    ///
    /// Fires when it completes its task with the fragment that had arrived or with nothing, and when
    /// it gives its model that as the result of a tool or a peer. A stock phrase such as "OK" or "No
    /// results" counts as nothing. Most SDKs raise no error when a stream simply ends.
    ///
    /// It does not fire if a retry or another model made up for the call, if the task failed, or if
    /// the user or the model was told of the error.
    id: "hidden-failure",
    level: Severity::Error,
    group: Group::Hops,
    scope: Scope::Agents,
    inherited: Inherited::Failure,
    effect: "half an answer, or none, that looks complete",
    fix: "check how each call ended: retry one that failed or broke off, tell the model of the error, or end the task as `failed`",
}

static REPLACED_RULES: [&Rule; 2] = [&answer_cut_short::RULE, &empty_answer::RULE];

#[derive(Default)]
pub(in crate::rules) struct HopChecker;

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        if !hop.is_completed_turn() {
            return None;
        }
        let mut failed = hop.children().rev().filter(|call| has_failed(*call));
        failed.find_map(|call| {
            let draft = if call.later_model_calls().next().is_some() {
                handed_to_the_model(hop, call)?
            } else {
                shown_to_the_caller(hop, call)?
            };
            let finding = HopDraft::new(&RULE, draft).began_in(call);
            Some(finding.replacing(&REPLACED_RULES))
        })
    }
}

fn has_failed(call: Hop<'_>) -> bool {
    let was_left = call.run.error.as_ref();
    let was_left = was_left.is_some_and(|error| error.kind == Ending::Interrupted);
    // A caller may hang up once it has all that it wants.
    let had_enough = was_left && !call.answer().is_empty() && Cut::of(call.answer()).is_none();
    let is_limited_to_nothing = call.ending == HopEnd::Limited && call.answer().is_empty();
    let is_failure = matches!(
        call.ending,
        HopEnd::Failed | HopEnd::BrokeOff | HopEnd::Canceled
    );
    call.does_work()
        && (is_failure || is_limited_to_nothing)
        && !call.has_successful_retry
        && !had_enough
}

/// The text that had arrived before the call failed. A tool's text is its error.
fn fragment_of<'a>(call: Hop<'a>) -> &'a str {
    let is_an_error = call.kind == HopKind::Tool && call.ending == HopEnd::Failed;
    if is_an_error { "" } else { call.answer() }
}

fn handed_to_the_model(hop: Hop<'_>, call: Hop<'_>) -> Option<Draft> {
    let fragment = fragment_of(call);
    let hides_it = |result: &&AskedMessage| {
        let text = tool_result::text_in(&result.text);
        let is_flagged = result.result_of.as_ref().is_some_and(|of| of.is_error);
        let is_a_piece = compact(fragment).contains(&compact(&text));
        let has_it_all = !fragment.is_empty() && letters(&text).contains(call.tail());
        // A tool may well report that it found nothing as an error.
        let is_stock = says_all_is_well(&text) && !says_all_is_well(call.answer());
        let reason = call.reply.status_message.as_deref();
        let has_the_reason = reason.is_some_and(|reason| text.contains(reason.trim()));
        let is_told = is_flagged
            || has_the_reason
            || admits_a_failure(&text, fragment)
            || tool_result::is_flagged(&result.text);
        (is_a_piece || has_it_all || is_stock) && !is_told
    };
    let results = call.handed_on();
    if results.is_empty() || !results.iter().all(hides_it) {
        return None;
    }
    let given = tool_result::text_in(&results[0].text);
    let what = if given.trim().is_empty() {
        "an empty result".to_owned()
    } else if says_all_is_well(&given) {
        format!("{} as the result", quoted(&given))
    } else {
        "the fragment as the result".to_owned()
    };
    let message = format!(
        "{} {}, and {} gave its model {what}",
        call.name(),
        call.what_went_wrong(),
        hop.name()
    );
    let draft =
        Draft::new(message).effect("an answer that rests on a result which never came whole");
    Some(draft.at_end_of(&given, "the model got nothing after this"))
}

fn shown_to_the_caller(hop: Hop<'_>, call: Hop<'_>) -> Option<Draft> {
    let fragment = fragment_of(call);
    let closing = hop.reply.status_message.as_deref().unwrap_or_default();
    let is_empty = hop.answer().is_empty() && !hop.reply.details.has_attachment;
    let is_stock = says_all_is_well(hop.answer()) || hop.reply.has(&empty_answer::RULE);
    let what = if is_empty {
        "nothing"
    } else if !fragment.is_empty() && hop.passes_on(&call) && !has_it_whole(hop, call) {
        "the fragment"
    } else if is_stock && is_the_last_work(hop, call) {
        "a stock phrase"
    } else if is_the_last_work(hop, call) && ends_in_a_lead_in(hop, call) {
        "only what the model had said before it used a tool"
    } else {
        return None;
    };
    if admits_a_failure(hop.answer(), fragment) || admits_a_failure(closing, "") {
        return None;
    }
    let message = format!(
        "{} {}, and {} completed with {what}",
        call.name(),
        call.what_went_wrong(),
        hop.name()
    );
    Some(Draft::new(message).at_end_of(hop.answer(), "nothing follows this"))
}

/// Returns whether the answer should have come from `call`, and no other call gave it.
fn is_the_last_work(hop: Hop<'_>, call: Hop<'_>) -> bool {
    let is_the_answer =
        |other: Hop<'_>| other.run.tool_calls.is_empty() || other.kind == HopKind::Tool;
    let last = hop.children().rfind(|other| other.does_work());
    last.is_some_and(|last| last.id == call.id)
        && !hop
            .children()
            .any(|other| is_the_answer(other) && hop.passes_on(&other))
}

/// Returns whether the answer ends in a text such as "Let me look that up", and the call that
/// brought the model the result has failed.
fn ends_in_a_lead_in(hop: Hop<'_>, call: Hop<'_>) -> bool {
    let brings_results = call
        .asked()
        .is_some_and(|asked| !tool_result::newest(asked).is_empty());
    brings_results && hop.model_calls().any(|model| hop.ends_like(&model))
}

/// Returns whether the answer has the fragment only because another call said the same, and went on.
fn has_it_whole(hop: Hop<'_>, call: Hop<'_>) -> bool {
    hop.children()
        .filter(|other| other.ending == HopEnd::Whole && other.passes_on(&call))
        .any(|other| hop.passes_on(&other) && other.tail() != call.tail())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    const HALF: &str = "The ferry leaves at noon from";

    #[test]
    fn a_fragment_or_nothing_is_taken_for_the_whole() {
        let with_peer = |peer: TestHop, result| {
            agent("front", ASK).says("I do not know.").calls([
                model(ASK).wants("ask", ASK),
                peer,
                model(ASK).given("ask", result).says("I do not know."),
            ])
        };
        let lead_in = "Let me look that up.";
        let after_a_tool = [
            model(ASK).says(lead_in).wants("timetable", "Oslo"),
            tool("timetable", "Oslo").says("At noon."),
            model(ASK).given("timetable", "At noon.").status(500),
        ];
        let cases = [
            (front(lead_in, after_a_tool), "model"),
            (front("Done.", [model(ASK).status(500)]), "model"),
            (front("None", [model(ASK).status(500)]), "model"),
            (
                with_peer(agent("sub", ASK).fails(), "No results found."),
                "sub",
            ),
            (
                with_peer(agent("sub", ASK).fails(), r#"{"status": "success"}"#),
                "sub",
            ),
            (front(HALF, [model(ASK).says(HALF).breaks_off()]), "model"),
            (front("", [model(ASK).status(500)]), "model"),
            (front(HALF, [agent("sub", ASK).says(HALF).fails()]), "sub"),
            (with_peer(agent("sub", ASK).fails(), ""), "sub"),
            (
                with_peer(agent("sub", ASK).fails(), r#"{"result": null}"#),
                "sub",
            ),
            (
                with_peer(agent("sub", ASK).says(HALF).breaks_off(), HALF),
                "sub",
            ),
            (
                with_peer(
                    agent("sub", ASK).fails().calls([model(ASK).status(500)]),
                    "",
                ),
                "model",
            ),
        ];
        for (system, origin) in cases {
            fires(&system, &RULE, "front", origin);
        }
    }

    #[test]
    fn a_caller_may_go_on_before_the_body_of_an_error_has_come() {
        let next = model(ASK).given("timetable", "").says(ANSWER);
        let calls = [
            model(ASK).wants("timetable", "Oslo"),
            tool("timetable", "Oslo").status(500).over(0.2),
            next.beginning_after(0.1),
        ];
        fires(front(ANSWER, calls), &RULE, "front", "tools");
    }

    #[test]
    fn a_failure_that_was_handled_is_none() {
        let told = |result| {
            front(
                ANSWER,
                [
                    model(ASK).wants("timetable", "Oslo"),
                    tool("timetable", "Oslo").says("no such port").fails(),
                    model(ASK).given("timetable", result).says(ANSWER),
                ],
            )
        };
        let noted = format!("{HALF}\n\n[The connection was interrupted.]");
        for system in [
            front(ANSWER, [model(ASK).status(429), model(ASK).says(ANSWER)]),
            front(
                ANSWER,
                [model(ASK).says(HALF).breaks_off(), model(ASK).says(ANSWER)],
            ),
            front(
                ANSWER,
                [model(ASK).status(500), model(ASK).at("spare").says(ANSWER)],
            ),
            front(&noted, [model(ASK).says(HALF).breaks_off()]),
            front("Sorry, please ask me later.", [model(ASK).status(500)]),
            front(
                "Done.",
                [model(ASK).says("Done."), model("Title?").status(500)],
            ),
            front(
                &format!("{HALF} (Connection lost.)"),
                [model(ASK).says(HALF).breaks_off()],
            ),
            told("no such port"),
            told("Error: the tool failed"),
            told(r#"{"content": [], "isError": true}"#),
        ] {
            is_clean(&system);
        }
        let failed = front(HALF, [model(ASK).says(HALF).breaks_off()]).fails();
        does_not_fire(&failed, &RULE);
    }
}
