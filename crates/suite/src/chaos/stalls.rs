//! Waits out several stalls at once, on one set of services.
//!
//! A tap cannot tell trials apart. But a stalled trial makes no calls, so each begins only when the
//! one before has stalled, and the calls up to its own stall are its own. A result is kept only if
//! it does not rest on the calls that come later.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use a2alab_check::report::Run;
use a2alab_check::trial::{Outcome, has_the_same_reply};
use a2alab_http::tap::wall_clock_time;
use a2alab_replay::{CallKind, ReadRequest};
use a2alab_runner::Problem;
use a2alab_services::TappedCall;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use tokio::sync::Mutex;

use super::trial::{PlayedTrial, TrialSpec};
use super::untouched::new_attempt;
use crate::attempt::{CaseAttempt, Checks};
use crate::inner_calls::does_work;
use crate::report::Mismatch;
use crate::variant_run::VariantRun;

/// A trial that got as far as its stall.
struct Stalled<'a> {
    attempt: CaseAttempt<'a>,
    failures: Vec<Mismatch>,
    stalled_at: Timestamp,
}

/// Plays the trials, each with the path of its capture. One that gives `None` has to be run alone.
pub(super) async fn play_together(
    run: &VariantRun<'_>,
    trials: &[(TrialSpec<'_>, PathBuf)],
) -> Result<Vec<Option<PlayedTrial>>, Problem> {
    run.call_log.clear().await;
    let turn = Mutex::new(());
    let has_failed_to_stall = Cell::new(false);
    let plays = trials
        .iter()
        .map(|(spec, capture)| play(run, *spec, capture, &turn, &has_failed_to_stall));
    let stalled: Vec<_> = try_join_all(plays).await?.into_iter().flatten().collect();
    run.call_log.settle().await;
    let had_open_calls = run.call_log.end_open_calls(does_work);
    let mut calls = run.call_log.take_finished_by_start();

    let last_stall = stalled.last().map(|last| last.stalled_at);
    let mut played = Vec::new();
    for ((spec, _), mut stalled) in trials.iter().zip(stalled) {
        let own_count = calls.partition_point(|call| call.started() <= Some(stalled.stalled_at));
        stalled
            .attempt
            .add_calls(&Vec::from_iter(calls.drain(..own_count)));
        let mut trial = spec.judge(run, &stalled.attempt, stalled.failures, true);
        trial.needs_a_restart |= had_open_calls;
        stalled.attempt.finish()?;
        played.push(trial);
    }
    // An agent that gave up on a stall before the last one began has mixed its calls with others.
    let is_sound = run.services.are_up()
        && played
            .iter()
            .all(|trial| stall_ended_at(trial) >= last_stall);
    let late = LateCalls::of(&calls, trials, &played);
    let mut results: Vec<_> = (played.into_iter().zip(trials))
        .map(|(trial, (spec, _))| {
            (is_sound && late.cannot_change_verdict(*spec, &trial)).then_some(trial)
        })
        .collect();
    results.resize_with(trials.len(), || None);

    let has_ended = |result: &Option<PlayedTrial>| {
        result
            .as_ref()
            .is_some_and(|trial| trial.verdict.outcome != Outcome::Hung)
    };
    if let Some(index) = results.iter().position(has_ended)
        && trials[index].0.next_failure(run, false).await?.is_some()
    {
        for result in results.iter_mut().filter(|result| has_ended(result)) {
            *result = None;
        }
    }
    Ok(results)
}

/// Plays one trial once it has the `turn`, which it gives up at its stall. Returns `None` if it or
/// an earlier one did not get that far, as when the agent takes one message at a time.
async fn play<'a>(
    run: &'a VariantRun<'a>,
    spec: TrialSpec<'a>,
    capture: &Path,
    turn: &Mutex<()>,
    has_failed_to_stall: &Cell<bool>,
) -> Result<Option<Stalled<'a>>, Problem> {
    let turn = turn.lock().await;
    if has_failed_to_stall.get() {
        return Ok(None);
    }
    let injector = Arc::new(spec.call.injector(spec.fault));
    run.trial_taps
        .begin(&spec.untouched.title, Some(injector.clone()));
    let mut attempt = new_attempt(
        run,
        spec.untouched.case,
        capture,
        false,
        Checks::None,
        Some(spec.turn()),
    )?;
    let mut playing = Box::pin(attempt.play());
    tokio::select! {
        biased;
        () = injector.injection() => {}
        _ = &mut playing => {
            has_failed_to_stall.set(true);
            return Ok(None);
        }
    }
    let stalled_at = wall_clock_time(Instant::now());
    drop(turn);
    let failures = playing.await;
    Ok(Some(Stalled {
        attempt,
        failures,
        stalled_at,
    }))
}

fn stall_ended_at(trial: &PlayedTrial) -> Option<Timestamp> {
    let stalled = trial.runs.iter().find(|run| run.injected.is_some())?;
    stalled.details.summary.as_ref()?.ended
}

/// The calls that came after the last stall began, and may be of any trial.
struct LateCalls {
    are_none: bool,
    /// There were more tool calls than the trials that recovered still had to make.
    may_repeat_a_tool: bool,
}

impl LateCalls {
    fn of(
        calls: &[TappedCall],
        trials: &[(TrialSpec<'_>, PathBuf)],
        played: &[PlayedTrial],
    ) -> Self {
        let tool_calls = |runs: &[Run]| {
            let ran_a_tool = |run: &&Run| {
                run.injected.is_none()
                    && run
                        .request
                        .as_ref()
                        .is_some_and(|asked| asked.tool_call.is_some())
            };
            runs.iter().filter(ran_a_tool).count()
        };
        let still_due = |((spec, _), trial): (&(TrialSpec<'_>, PathBuf), &PlayedTrial)| match trial
            .verdict
            .outcome
        {
            Outcome::Recovered => tool_calls(&spec.untouched.turns[spec.turn()])
                .saturating_sub(tool_calls(&trial.runs)),
            _ => 0,
        };
        let due: usize = trials.iter().zip(played).map(still_due).sum();
        let late_tool_calls = calls
            .iter()
            .filter(|call| ReadRequest::new(&call.request).kind() == CallKind::Tool);
        Self {
            are_none: !calls.iter().any(|call| does_work(&call.request)),
            may_repeat_a_tool: late_tool_calls.count() > due,
        }
    }

    /// Returns whether a trial's verdict holds whichever of these calls were its own.
    fn cannot_change_verdict(&self, spec: TrialSpec<'_>, trial: &PlayedTrial) -> bool {
        let Some(top) = trial.runs.first() else {
            return false;
        };
        let is_plain_to_see = has_the_same_reply(top, &spec.untouched.turns[spec.turn()][0])
            || top.state.as_deref() == Some("failed");
        match trial.verdict.outcome {
            Outcome::Hung => true,
            Outcome::Crashed | Outcome::Skipped => false,
            _ => self.are_none || (is_plain_to_see && !self.may_repeat_a_tool),
        }
    }
}
