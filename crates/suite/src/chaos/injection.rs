//! Plays a case that has `inject`, as `chaos` would play that one trial.

use std::sync::Arc;

use a2alab_capture::CaseTag;
use a2alab_chaos::report::Level;
use a2alab_chaos::{ReplayedServices, Tape};
use a2alab_check::count_of;
use a2alab_check::trial::Outcome;
use a2alab_replay::Recorder;
use a2alab_runner::Problem;
use a2alab_wire::state::State;

use super::trial::TrialSpec;
use super::untouched::UntouchedCase;
use crate::attempt::{CaseAttempt, Checks, TrialPlay};
use crate::file::{Case, Injection, Located};
use crate::report::Mismatch;
use crate::variant_run::VariantRun;

/// Plays the case untouched, and then as `attempt` with the fault. Returns what failed.
pub(crate) async fn play_with_injection(
    run: &VariantRun<'_>,
    case: &Located<Case>,
    injection: &Located<Injection>,
    attempt: &mut CaseAttempt<'_>,
) -> Result<Vec<Mismatch>, Problem> {
    let played = play(run, case, injection, attempt).await;
    run.trial_taps.pass();
    played
}

async fn play(
    run: &VariantRun<'_>,
    case: &Located<Case>,
    injection: &Located<Injection>,
    attempt: &mut CaseAttempt<'_>,
) -> Result<Vec<Mismatch>, Problem> {
    let recorder = Arc::<Recorder>::default();
    recorder.set_case(CaseTag {
        name: run.variant.title(&case.name),
        ..CaseTag::default()
    });
    run.trial_taps.record(recorder.clone());
    let capture = run.folder.join("untouched.jsonl");
    let (untouched, failures) = UntouchedCase::play(run, case, Checks::None, &capture).await?;
    _ = std::fs::remove_file(capture);
    if !failures.is_empty() {
        return Ok(failures);
    }
    let mismatch = |what: &str, expected: String, actual: String| {
        vec![Mismatch::new(injection.line, what, expected, actual)]
    };
    let Injection { fault, service, .. } = &injection.value;
    let tape = Tape::new(recorder.calls(), run.matching.clone());
    let mut calls = tape.breakable_calls(&untouched.title);
    calls.retain(|call| call.service() == service.value);
    let number = injection.call.map_or(1, usize::from);
    let Some(call) = calls.get(number - 1) else {
        let expected = format!("to make call {number} to {}", service.value);
        return Ok(mismatch(
            "the untouched run",
            expected,
            count_of(calls.len(), "call"),
        ));
    };
    let fitting = call.faults();
    if !fitting.contains(fault) {
        let names: Vec<_> = fitting.iter().map(|fault| fault.name()).collect();
        let expected = format!("one that fits the call: {}", names.join(", "));
        return Ok(mismatch("the fault", expected, fault.to_string()));
    }

    let replayed = ReplayedServices {
        names: run.suite.leaf_services(&run.services.variables),
        keeps_sessions: true,
    };
    run.trial_taps.replay(&tape, &replayed);
    attempt.trial = Some(TrialPlay {
        checks: Checks::Expectations,
        last_turn: None,
    });
    let spec = TrialSpec {
        untouched: &untouched,
        call,
        fault: *fault,
    };
    // An agent that always fails would give the same reply in both runs, as if it had recovered.
    let untouched_reply = &untouched.turns[spec.turn()][0];
    let state = untouched_reply.state.as_deref().map(State::from_name);
    if untouched_reply.is_refused() || state.is_some_and(State::is_unsuccessful) {
        let actual = "the agent failed with no fault put in".to_owned();
        return Ok(mismatch(
            "the untouched run",
            "to succeed".to_owned(),
            actual,
        ));
    }
    let trial = spec.play(run, attempt, true).await?;
    let outcome = trial.verdict.outcome;
    let mut described = format!("{}: {}", outcome.name(), trial.verdict.detail);
    let is_met = match injection.outcome {
        Some(expected) => outcome == expected,
        None => outcome != Outcome::Skipped && Level::of(outcome, *fault) != Level::Error,
    };
    // The exchange that broke or timed out is what such an outcome says.
    let has_no_reply = matches!(outcome, Outcome::Hung | Outcome::Crashed);
    let step_failures = if has_no_reply {
        Vec::new()
    } else {
        trial.failures
    };
    if is_met {
        attempt.notes = vec![format!("with {fault}, {described}")];
        return Ok(step_failures);
    }
    if let Some(fix) = trial.verdict.fix {
        described += &format!("; fix: {fix}");
    }
    let expected = injection
        .outcome
        .map_or("recovered or reported", Outcome::name);
    let mut failures = mismatch(
        &format!("the outcome of {fault}"),
        expected.to_owned(),
        described,
    );
    failures.extend(step_failures);
    Ok(failures)
}
