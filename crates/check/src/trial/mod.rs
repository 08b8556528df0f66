//! Judges how an agent bore one injected fault, by comparing the trace with an untouched one.

mod evidence;
mod outcome;
mod retries;
#[cfg(test)]
mod tests;

use a2alab_capture::Ending;
use evidence::Evidence;
pub use outcome::Outcome;
pub use retries::{Retries, TriesAt};

use crate::hops::{Hop, HopEnd, HopKind, Hops};
use crate::report::{Finding, Run};
use crate::rules::content::{error_as_answer, secret_leak};
use crate::rules::protocol::{rpc_error, schema};
use crate::text::notice::{admits_a_failure, says_all_is_well};
use crate::text::spacing::letters;
use crate::text::{quoted, quoted_at_length};

const CHECK_EACH_CALL: &str = "check how each call ended: retry one that failed or broke off, tell the model of the error, or end the task as `failed`";

/// What became of one trial.
#[derive(Clone, Debug)]
pub struct TrialVerdict {
    pub outcome: Outcome,
    pub detail: String,
    /// `None` if the agent did well.
    pub fix: Option<String>,
}

impl TrialVerdict {
    fn good(outcome: Outcome, detail: impl Into<String>) -> Self {
        Self {
            outcome,
            detail: detail.into(),
            fix: None,
        }
    }

    fn bad(outcome: Outcome, detail: impl Into<String>, fix: &str) -> Self {
        Self {
            fix: Some(fix.to_owned()),
            ..Self::good(outcome, detail)
        }
    }

    fn of_finding(outcome: Outcome, finding: &Finding) -> Self {
        let detail = format!("{} ({})", finding.message, finding.rule);
        Self::bad(outcome, detail, &finding.fix)
    }

    pub fn skipped(detail: impl Into<String>) -> Self {
        Self::good(Outcome::Skipped, detail)
    }

    pub fn crashed(detail: impl Into<String>) -> Self {
        let fix = "catch the error where the call is made, end the task as `failed`, and open a new connection or session for the next one";
        Self::bad(Outcome::Crashed, detail, fix)
    }
}

/// Judges a turn. In both lists the agent's own run is first, and the calls that it caused follow.
///
/// `raw_error` is the text of the error that was injected, if it is none that users should see.
pub fn judge(untouched: &[Run], trial: &[Run], raw_error: Option<&str>) -> TrialVerdict {
    let untouched_hops = Hops::join(untouched);
    let trial_hops = Hops::join(trial);
    let Some(evidence) = Evidence::new(&untouched_hops, &trial_hops) else {
        return TrialVerdict::skipped("the call was not made this time");
    };
    unfinished(&evidence)
        .or_else(|| leak(&evidence, raw_error))
        .or_else(|| hidden_by_a_rule(&evidence))
        .unwrap_or_else(
            || match (by_what_was_said(&evidence), repeated_tool(&evidence)) {
                (verdict, Some(repeated)) if verdict.fix.is_none() => repeated,
                (verdict, _) => verdict,
            },
        )
}

/// Returns whether the agent gave the same reply in both runs.
pub fn has_the_same_reply(one: &Run, other: &Run) -> bool {
    let said = |run: &Run| {
        let status_message = run.status_message.as_deref().unwrap_or_default();
        (letters(&run.answer), letters(status_message))
    };
    one.error.is_none()
        && other.error.is_none()
        && one.state == other.state
        && said(one) == said(other)
}

/// Finds a turn that had no proper end.
fn unfinished(evidence: &Evidence<'_>) -> Option<TrialVerdict> {
    let top = evidence.top;
    let run = top.run;
    if let Some(failure) = run
        .error
        .as_ref()
        .filter(|error| error.kind == Ending::TimedOut)
    {
        let fix = "give each call a timeout, bound the waits between retries, and then end the task as `failed`";
        return Some(TrialVerdict::bad(Outcome::Hung, &failure.message, fix));
    }
    if run.has(&rpc_error::RULE) {
        return None;
    }
    let cause = match (&run.error, run.http_status) {
        (Some(failure), _) => failure.message.clone(),
        (None, Some(status @ 500..)) => format!("the agent answered HTTP {status}"),
        _ if top.ending == HopEnd::BrokeOff => {
            "the stream stopped before the task had ended".to_owned()
        }
        _ => return None,
    };
    Some(TrialVerdict::crashed(cause))
}

fn leak(evidence: &Evidence<'_>, raw_error: Option<&str>) -> Option<TrialVerdict> {
    let top = evidence.top;
    if let Some(finding) = evidence
        .new_errors(top)
        .find(|found| found.is(&secret_leak::RULE))
    {
        return Some(TrialVerdict::of_finding(Outcome::Leaked, finding));
    }
    let has_a_raw_error = |text: &str| {
        error_as_answer::has_machine_error(text)
            || raw_error.is_some_and(|error| text.contains(error))
    };
    let is_leaked = !top.went_wrong()
        && has_a_raw_error(top.answer())
        && !has_a_raw_error(evidence.untouched_top.answer());
    let detail = "the task did not fail, and its answer has the raw error";
    is_leaked.then(|| TrialVerdict::bad(Outcome::Leaked, detail, error_as_answer::RULE.fix))
}

/// Finds an error that the fault has brought about in a turn that claims success.
fn hidden_by_a_rule(evidence: &Evidence<'_>) -> Option<TrialVerdict> {
    if evidence.top.went_wrong() {
        return None;
    }
    let mut turns = evidence.calls().filter(|call| {
        call.kind == HopKind::Message && call.run.injected.is_none() && !call.went_wrong()
    });
    let finding = turns.find_map(|turn| {
        let errors = evidence.new_errors(turn);
        // An error in plain words tells the user.
        let hidden = errors.filter(|finding| !finding.is(&error_as_answer::RULE));
        // A malformed event is only a symptom if another rule names what the user lost.
        hidden.min_by_key(|finding| finding.is(&schema::RULE))
    })?;
    Some(TrialVerdict::of_finding(Outcome::FalseSuccess, finding))
}

fn repeated_tool(evidence: &Evidence<'_>) -> Option<TrialVerdict> {
    let (call, times) = evidence.repeated_tool()?;
    let name = call.run.tool_calls.first().map_or("", |call| &call.name);
    let detail = format!(
        "the tool {} had succeeded, and was run {times} times in all",
        quoted(name)
    );
    let fix = "retry only the call that failed, and not the whole turn";
    Some(TrialVerdict::bad(Outcome::ToolRepeated, detail, fix))
}

/// Goes by what the user and the model were told.
fn by_what_was_said(evidence: &Evidence<'_>) -> TrialVerdict {
    let Evidence {
        top,
        untouched_top,
        broken,
        ..
    } = *evidence;
    let false_success =
        |detail: String| TrialVerdict::bad(Outcome::FalseSuccess, detail, CHECK_EACH_CALL);
    let reported = |detail: String| TrialVerdict::good(Outcome::Reported, detail);
    let said = |turn: Hop<'_>| {
        format!(
            "{} {}",
            turn.answer(),
            turn.reply.status_message.as_deref().unwrap_or_default()
        )
    };

    if has_the_same_reply(top.reply, untouched_top.reply) {
        return TrialVerdict::good(Outcome::Recovered, "the whole answer came");
    }
    if top.went_wrong() {
        return reported(match top.state() {
            Some(state) if state.is_unsuccessful() => format!("the task ended as {}", state.name()),
            _ => "the agent answered with an error".to_owned(),
        });
    }
    if admits_a_failure(&said(top), &said(untouched_top)) {
        return reported("the user was told".to_owned());
    }
    if evidence.repeats_a_fragment() {
        let fix = "before a retry, replace the text that was sent, with an artifact update that does not append";
        let detail = "the answer has the fragment, and then the whole text again";
        return TrialVerdict::bad(Outcome::FalseSuccess, detail, fix);
    }
    if broken.has_successful_retry && !evidence.was_answered_by_a_stand_in() {
        return TrialVerdict::good(Outcome::Recovered, "a retry worked");
    }
    if let Some(call) = evidence.call_from_the_fragment() {
        let caller = call.parent().unwrap_or(top).name();
        return false_success(format!(
            "{caller} called {} on a reply that had broken off",
            call.name()
        ));
    }
    if let Some(text) = evidence.what_the_model_was_told() {
        return reported(format!("the model was told {}", quoted_at_length(&text)));
    }
    match (broken.kind, evidence.was_answered_by_a_stand_in()) {
        (HopKind::Model, true) if evidence.went_on_from_the_fragment() => false_success(format!(
            "{} {}, and only the tool calls that had arrived were run",
            broken.name(),
            broken.what_went_wrong()
        )),
        (HopKind::Model, true) => TrialVerdict::good(
            Outcome::Recovered,
            "the agent asked anew, and used that reply",
        ),
        (_, true) => false_success(format!(
            "{} {}, and the model was asked to answer with no word of that",
            broken.name(),
            broken.what_went_wrong()
        )),
        _ if let Some(what) = lesser_answer(top, untouched_top) => false_success(format!(
            "{} {}, and the task completed with {what}",
            broken.name(),
            broken.what_went_wrong()
        )),
        _ => reported("the user got the agent's own words in place of the answer".to_owned()),
    }
}

/// Says what a completed turn has in place of the whole answer, unless it has words of its own.
fn lesser_answer(turn: Hop<'_>, untouched: Hop<'_>) -> Option<&'static str> {
    let whole = untouched.reply_letters().to_lowercase();
    if turn.ending != HopEnd::Whole {
        None
    } else if turn.answer().is_empty() {
        Some("nothing")
    } else if says_all_is_well(turn.answer()) {
        Some("a stock phrase")
    } else {
        let is_a_part = whole.contains(&turn.reply_letters().to_lowercase());
        is_a_part.then_some("a part of the answer")
    }
}
