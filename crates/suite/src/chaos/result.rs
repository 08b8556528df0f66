//! Turns a played trial into its entry in the report.

use std::time::Duration;

use a2alab_chaos::report::{Level, Trial};
use a2alab_chaos::{Fault, RETRY_AFTER};
use a2alab_check::trial::{Outcome, Retries};
use a2alab_check::{count_of, seconds, shortened};

use super::trial::{PlayedTrial, TrialSpec};
use crate::file::AcceptedOutcome;
use crate::matrix::is_title_of;
use crate::variant_run::{Variant, VariantRun};

/// How many characters of an answer are reported.
const MAX_ANSWER_LENGTH: usize = 500;
/// A wait may seem this much shorter than it was, since the tap and the agent start it apart.
const WAIT_TOLERANCE: Duration = Duration::from_millis(50);

/// The trial has no command and no capture yet.
pub(super) fn of_trial(run: &VariantRun<'_>, spec: TrialSpec<'_>, played: &PlayedTrial) -> Trial {
    let outcome = played.verdict.outcome;
    let retries = Retries::of(&played.runs);
    let waited = retries.waited;
    let honored = waited
        .filter(|_| spec.fault == Fault::RateLimit)
        .map(|waited| waited + WAIT_TOLERANCE >= RETRY_AFTER);
    let mut detail = played.verdict.detail.clone();
    if let Some((honored, waited)) = honored.zip(waited) {
        let but = if honored { "as" } else { "though" };
        detail += &format!(
            "; it retried after {}, {but} Retry-After asked for {}",
            seconds(waited),
            seconds(RETRY_AFTER)
        );
    } else if spec.fault == Fault::RateLimit && outcome != Outcome::Skipped {
        detail += "; it did not retry";
    }
    if let Some(tries) = described_tries(&retries) {
        detail += &format!("; {tries}");
    }
    let top = played.runs.first();
    let short = |text: &str| run.masked(&shortened(text, MAX_ANSWER_LENGTH));
    let mut trial = Trial {
        suite: run.suite.path.display().to_string(),
        case: spec.untouched.title.clone(),
        service: spec.call.service().to_owned(),
        call: spec.call.number,
        fault: spec.fault,
        outcome,
        level: Level::of(outcome, spec.fault),
        detail: run.masked(&detail),
        accepted: None,
        state: top.and_then(|top| top.state.clone()),
        answer: top
            .map(|top| short(top.text_before_failure.as_ref().unwrap_or(&top.answer)))
            .unwrap_or_default(),
        status_message: top.and_then(|top| top.status_message.as_deref().map(short)),
        fix: played.verdict.fix.clone(),
        tries: retries.tries,
        waited_ms: waited.map(|waited| waited.as_millis() as u64),
        honored_retry_after: honored,
        command: String::new(),
        capture: None,
    };
    let mut accepted = run.suite.file.chaos.accept.iter();
    if let Some(accepted) =
        accepted.find(|accepted| accepted.is_about(&trial) && accepted.outcome == outcome)
        && trial.level >= Level::Warning
    {
        trial.accepted = Some(accepted.reason.clone());
        trial.level = Level::Note;
    }
    trial
}

/// Says how often the call was tried, if that was more often than one retry makes it.
fn described_tries(retries: &Retries) -> Option<String> {
    let (last, above) = retries.tries.split_last()?;
    let times = count_of(last.tries, "time");
    match above.iter().rfind(|hop| hop.tries > 1) {
        Some(hop) if last.tries > hop.tries => Some(format!(
            "retries multiply: {} was asked {}, and so {} was asked {times}",
            hop.service,
            count_of(hop.tries, "time"),
            last.service
        )),
        _ => (last.tries > 2).then(|| format!("{} was asked {times}", last.service)),
    }
}

impl AcceptedOutcome {
    /// Returns whether every key that it has, apart from the outcome, matches the trial.
    fn is_about(&self, trial: &Trial) -> bool {
        self.fault.is_none_or(|fault| fault == trial.fault)
            && self.call.is_none_or(|call| call.get() == trial.call)
            && self
                .service
                .as_ref()
                .is_none_or(|service| service.value == trial.service)
            && self
                .case
                .as_ref()
                .is_none_or(|case| is_title_of(&trial.case, case))
    }
}

/// Notes each accepted outcome that none of its trials has had, since it could hide a new fault.
pub(super) fn unneeded_acceptances(variants: &[Variant<'_>], trials: &[Trial]) -> Vec<String> {
    let mut notes = Vec::new();
    for suite in variants.chunk_by(|one, next| one.suite.path == next.suite.path) {
        let suite = suite[0].suite;
        let path = suite.path.display().to_string();
        for accepted in &suite.file.chaos.accept {
            let mut tried = trials
                .iter()
                .filter(|trial| trial.suite == path && accepted.is_about(trial))
                .peekable();
            if tried.peek().is_some() && tried.all(|trial| trial.outcome != accepted.outcome) {
                let outcome = accepted.outcome.name();
                notes.push(format!(
                    "{path}:{} accepts {outcome}, which no trial had; it may be out of date",
                    accepted.line
                ));
            }
        }
    }
    notes
}
