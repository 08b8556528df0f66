//! A case as it ran with no fault, which its trials are compared with.

use std::path::Path;

use a2alab_chaos::BreakableCall;
use a2alab_check::report::{Run, Severity};
use a2alab_check::trial::has_the_same_reply;
use a2alab_runner::Problem;

use crate::attempt::{CaseAttempt, Checks, TrialPlay};
use crate::file::{Case, Located};
use crate::report::Mismatch;
use crate::variant_run::VariantRun;

pub(super) struct UntouchedCase<'a> {
    pub case: &'a Located<Case>,
    pub title: String,
    /// Each message's run, followed by the calls that it caused.
    pub turns: Vec<Vec<Run>>,
}

/// What a run of a case on the replay, with no fault, has shown.
pub(super) struct Repetition {
    /// How it failed.
    pub failure: Option<String>,
    /// How the first request differs that had no recording, if the reply then changed.
    pub new_request: Option<String>,
    /// It made other calls, or gave its model a longer history.
    pub has_another_shape: bool,
}

/// Begins an attempt that is a trial, or that one is compared with. Its calls are not exported.
pub(super) fn new_attempt<'a>(
    run: &'a VariantRun<'a>,
    case: &'a Case,
    capture: &Path,
    is_alone: bool,
    checks: Checks,
    last_turn: Option<usize>,
) -> Result<CaseAttempt<'a>, Problem> {
    let mut attempt = CaseAttempt::new(run, case, capture, is_alone, &|_| {})?;
    attempt.trial = Some(TrialPlay { checks, last_turn });
    Ok(attempt)
}

impl<'a> UntouchedCase<'a> {
    /// Plays a case, and also returns what failed.
    pub async fn play(
        run: &VariantRun<'_>,
        case: &'a Located<Case>,
        checks: Checks,
        capture: &Path,
    ) -> Result<(Self, Vec<Mismatch>), Problem> {
        let mut attempt = new_attempt(run, case, capture, true, checks, None)?;
        let step_failures = attempt.play().await;
        let mut failures = attempt.uncovered_requests();
        failures.extend(step_failures);
        let untouched = Self {
            case,
            title: run.variant.title(&case.name),
            turns: std::mem::take(&mut attempt.turns),
        };
        attempt.finish()?;
        Ok((untouched, failures))
    }

    /// Returns the index of the turn in which a call was made.
    pub fn turn_of(&self, call: &BreakableCall) -> usize {
        let began = |turn: &Vec<Run>| turn[0].details.summary.as_ref()?.started;
        let mut turns = self.turns.iter();
        turns
            .rposition(|turn| began(turn) <= call.recorded.started())
            .unwrap_or(0)
    }

    /// Plays the case again on the replay, up to `last_turn`.
    pub async fn repeat(
        &self,
        run: &VariantRun<'_>,
        last_turn: Option<usize>,
    ) -> Result<Repetition, Problem> {
        let capture = run.folder.join("untouched-again.jsonl");
        run.trial_taps.begin(&self.title, None);
        let mut attempt = new_attempt(run, self.case, &capture, true, Checks::None, last_turn)?;
        let failures = attempt.play().await;
        let pairs = || self.turns.iter().zip(&attempt.turns);
        let has_another_reply =
            pairs().any(|(first, again)| !has_the_same_reply(&first[0], &again[0]));
        let new_request = run
            .trial_taps
            .new_requests()
            .into_iter()
            .next()
            .filter(|_| has_another_reply);
        let repetition = Repetition {
            failure: match failures.last() {
                Some(failure) => Some(failure.described()),
                None => pairs().find_map(|(first, again)| how_it_is_worse(&first[0], &again[0])),
            },
            new_request: new_request.map(|miss| miss.to_string()),
            has_another_shape: pairs().any(|(first, again)| shape(first) != shape(again)),
        };
        attempt.finish()?;
        _ = std::fs::remove_file(capture);
        Ok(repetition)
    }
}

fn how_it_is_worse(first: &Run, again: &Run) -> Option<String> {
    let mut errors = again
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error);
    match errors.find(|error| first.findings.iter().all(|known| known.rule != error.rule)) {
        Some(error) => Some(error.message.clone()),
        None if again.state == first.state => None,
        None => Some(format!(
            "its task was {}",
            again.state.as_deref().unwrap_or("missing")
        )),
    }
}

/// Lists the services that did work in a turn, each with the length of the history that it was given.
fn shape(turn: &[Run]) -> Vec<(Option<&str>, usize)> {
    let did_work = |run: &&Run| {
        run.http_status == Some(200) && run.details.place.is_some_and(|place| place.does_work)
    };
    let history = |run: &Run| run.request.as_ref().map_or(0, |asked| asked.messages.len());
    let mut shape: Vec<_> = turn
        .iter()
        .filter(did_work)
        .map(|run| (run.service.as_deref(), history(run)))
        .collect();
    shape.sort_unstable();
    shape
}
