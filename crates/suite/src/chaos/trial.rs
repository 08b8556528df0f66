//! Plays a case with one fault, and judges what came of it.

use std::sync::Arc;

use a2alab_chaos::{BreakableCall, Fault};
use a2alab_check::report::Run;
use a2alab_check::trial::{self, Outcome, TrialVerdict};
use a2alab_runner::Problem;

use super::untouched::UntouchedCase;
use crate::attempt::CaseAttempt;
use crate::report::Mismatch;
use crate::variant_run::VariantRun;

/// One fault in one call of a case.
#[derive(Clone, Copy)]
pub(super) struct TrialSpec<'a> {
    pub untouched: &'a UntouchedCase<'a>,
    pub call: &'a BreakableCall,
    pub fault: Fault,
}

/// What a trial has shown.
pub(super) struct PlayedTrial {
    pub verdict: TrialVerdict,
    /// The turn that had the fault: the agent's own run, and then the calls that it caused.
    pub runs: Vec<Run>,
    pub failures: Vec<Mismatch>,
    /// Something of the trial is still going on, or is broken.
    pub needs_a_restart: bool,
}

impl TrialSpec<'_> {
    pub fn turn(self) -> usize {
        self.untouched.turn_of(self.call)
    }

    /// Plays `attempt` with the fault, and then the case once more without it.
    ///
    /// The requests of an agent that `remembers` earlier conversations may rightly be new then.
    pub async fn play(
        self,
        run: &VariantRun<'_>,
        attempt: &mut CaseAttempt<'_>,
        remembers: bool,
    ) -> Result<PlayedTrial, Problem> {
        let injector = Arc::new(self.call.injector(self.fault));
        run.trial_taps
            .begin(&self.untouched.title, Some(injector.clone()));
        let failures = attempt.play().await;
        if !run.services.are_up() {
            attempt.take_inner_calls().await;
        }
        let mut played = self.judge(run, attempt, failures, injector.has_injected());
        played.needs_a_restart |= attempt.inner_calls.had_open_calls;
        if !is_unsound(played.verdict.outcome)
            && let Some(failure) = self.next_failure(run, remembers).await?
        {
            played.verdict =
                TrialVerdict::crashed(format!("the next untouched message failed: {failure}"));
            played.needs_a_restart = true;
        }
        Ok(played)
    }

    /// Judges an attempt that has been played with the fault.
    pub fn judge(
        self,
        run: &VariantRun<'_>,
        attempt: &CaseAttempt<'_>,
        failures: Vec<Mismatch>,
        has_injected: bool,
    ) -> PlayedTrial {
        let has_the_fault = |turn: &Vec<Run>| {
            turn.iter()
                .any(|run| run.injected.as_deref() == Some(self.fault.name()))
        };
        let index = attempt
            .turns
            .iter()
            .position(has_the_fault)
            .unwrap_or(self.turn());
        let runs = attempt.turns.get(index).cloned().unwrap_or_default();
        let untouched = self
            .untouched
            .turns
            .get(index)
            .map_or(&[][..], Vec::as_slice);
        let verdict = match (run.services.find_exited(), failures.first()) {
            (Some(exit), _) if has_injected => {
                TrialVerdict::crashed(format!("{}: {}", exit.what, exit.actual))
            }
            (_, Some(failure)) if !has_injected => TrialVerdict::skipped(format!(
                "the call was not made, and {}",
                failure.described()
            )),
            _ => trial::judge(untouched, &runs, self.fault.raw_error().as_deref()),
        };
        PlayedTrial {
            needs_a_restart: is_unsound(verdict.outcome) || !run.services.are_up(),
            verdict,
            runs,
            failures,
        }
    }

    /// Sends the case's messages with no fault, and says how they fail, if they do.
    pub async fn next_failure(
        self,
        run: &VariantRun<'_>,
        remembers: bool,
    ) -> Result<Option<String>, Problem> {
        let again = self.untouched.repeat(run, Some(self.turn())).await?;
        let changed = again.new_request.filter(|_| !remembers);
        Ok(again.failure.or(changed
            .map(|miss| format!("the agent made a request that it had not made before: {miss}"))))
    }
}

/// Returns whether the services may be in any state after a trial with this outcome.
fn is_unsound(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Hung | Outcome::Crashed | Outcome::Skipped)
}
