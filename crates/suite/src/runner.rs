//! Runs one variant of a suite: starts its services, and plays its cases side by side.

use std::path::Path;
use std::time::Instant;

use a2alab_capture::mask::Mask;
use a2alab_check::compare::SlowerLimit;
use a2alab_check::report::{Millis, Run};
use a2alab_http::Settings;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem};
use futures_util::{StreamExt, stream};

use crate::attempt::CaseAttempt;
use crate::baseline::{self, PassedCapture};
use crate::chaos::play_with_injection;
use crate::file::{Case, Located};
use crate::loaded::LoadedSuite;
use crate::report::{CaseOutcome, CaseResult, Mismatch};
use crate::services::Services;
use crate::variant_run::{Variant, VariantRun, new_result};

/// Takes the joined calls of a step, the title of its case, and the mask of the suite's secrets.
type CallSink<'a> = dyn Fn(&[Run], &str, &Mask) + 'a;

/// Runs suites with the command line's settings.
pub struct SuiteRunner<'a> {
    /// How agents are reached. Each suite supplies its own address.
    pub reach: Settings,
    /// If this is not empty, a case runs only if its title contains one of these.
    pub filter: &'a [String],
    /// How many cases run at once.
    pub jobs: usize,
    /// How often every case is played, in place of its own `repeat`.
    pub repeat: Option<u32>,
    /// Whether the captures of attempts that pass are kept too.
    pub keeps_all: bool,
    /// The folder of captures to compare the cases with.
    pub baseline: Option<&'a Path>,
    /// The folder in which to save the capture of each case that passes.
    pub save_baseline: Option<&'a Path>,
    pub max_slower: &'a [SlowerLimit],
    pub on_calls: &'a CallSink<'a>,
    pub interrupt: Interrupt,
}

impl SuiteRunner<'_> {
    /// Runs one variant, and passes each case's result to `report` in the suite's order.
    ///
    /// The homes, logs and captures go into `folder`, which no other variant may use.
    pub async fn run(
        &self,
        variant: Variant<'_>,
        folder: &Path,
        mut report: impl FnMut(CaseResult),
    ) -> Result<(), Problem> {
        let cases = variant.suite.selected_cases(variant.matrix, self.filter);
        let has_trials = cases.iter().any(|case| case.inject.is_some());
        let run =
            VariantRun::prepare(variant, folder, &self.reach, has_trials, &self.interrupt).await?;
        let failed = |name: &str, failures: Vec<Mismatch>| {
            let mut result = new_result(run.suite, run.variant, name, failures.first()?.line);
            result.outcome = CaseOutcome::Fail;
            result.failures = failures;
            Some(run.finish_result(result))
        };
        if let Some(result) = failed("start the services", run.start().await) {
            run.recordings.end_case(&result.title(), false);
            report(result);
        }
        let mut results = stream::iter(cases)
            .map(|case| self.run_case(&run, case))
            .buffered(self.jobs);
        while let Some(result) = results.next().await {
            report(run.finish_result(result?));
        }
        drop(results);
        if let Some(result) = failed("calls after the last case", run.recordings.take_misses()) {
            report(result);
        }
        run.stop().await;
        Ok(())
    }

    /// Plays a case, beside others if it can be.
    async fn run_case(
        &self,
        run: &VariantRun<'_>,
        case: &Located<Case>,
    ) -> Result<CaseResult, Problem> {
        let title = run.variant.title(&case.name);
        if self.jobs > 1 && !must_run_alone(case) && !run.recordings.needs_to_be_alone(&title) {
            let _shared = run.services_lock.read().await;
            let miss_count = run.recordings.miss_count();
            let result = self.repeat_case(run, case, false).await?;
            // Only a run by itself shows whether a request with no reply was this case's.
            if run.recordings.miss_count() == miss_count && !result.has_a_script_gap {
                return Ok(result);
            }
        }
        let _exclusive = run.services_lock.write().await;
        if self.jobs > 1 {
            run.recordings.take_misses();
        }
        self.repeat_case(run, case, true).await
    }

    /// Plays a case as often as it is to be repeated, and decides its outcome.
    async fn repeat_case(
        &self,
        run: &VariantRun<'_>,
        case: &Located<Case>,
        is_alone: bool,
    ) -> Result<CaseResult, Problem> {
        let mut result = new_result(run.suite, run.variant, &case.name, case.line);
        let started = Instant::now();
        let repeat = self.repeat.or(case.repeat.map(Into::into)).unwrap_or(1);
        let mut first_pass = None;
        run.recordings.begin_case(&result.title());
        while result.attempts < repeat && run.services.are_up() && !self.interrupt.is_set() {
            let pass = self.run_attempt(run, case, is_alone, &mut result).await?;
            first_pass = first_pass.or(pass);
        }
        result.duration = Millis(started.elapsed());
        result.known_failure.clone_from(&case.known_failure);
        if result.attempts > 0 && !self.interrupt.is_set() {
            decide_outcome(&mut result, case, repeat, &run.services);
        }
        let has_passed = matches!(
            result.outcome,
            CaseOutcome::Pass | CaseOutcome::KnownFailure
        );
        run.recordings.end_case(&result.title(), has_passed);
        if let Some(folder) = self.save_baseline
            && let Some(pass) = first_pass
            && result.outcome == CaseOutcome::Pass
            && let Err(problem) =
                pass.save_as(&folder.join(baseline_name(run.suite, &result.title())))
        {
            let actual = format!("{}; {}", problem.message, problem.help);
            let mismatch = Mismatch::new(case.line, "the baseline", "to be saved", actual);
            result.failures = vec![mismatch.with_exit(problem.exit)];
            result.outcome = CaseOutcome::Fail;
        }
        Ok(result)
    }

    /// Plays a case once, and adds what happened to `result`. Returns the capture if the attempt
    /// sent a message and passed.
    async fn run_attempt(
        &self,
        run: &VariantRun<'_>,
        case: &Located<Case>,
        is_alone: bool,
        result: &mut CaseResult,
    ) -> Result<Option<PassedCapture>, Problem> {
        result.attempts += 1;
        let title = result.title();
        let stem = run.suite.capture_stem(&title);
        let capture = run.folder.join(format!("{stem}.{}.jsonl", result.attempts));
        let on_calls = |runs: &[Run]| (self.on_calls)(runs, &title, &run.mask);
        // A tap cannot tell which of several cases a call belongs to.
        let mut attempt = CaseAttempt::new(run, case, &capture, is_alone, &on_calls)?;
        let step_failures = match &case.inject {
            Some(injection) => play_with_injection(run, case, injection, &mut attempt).await?,
            None => attempt.play().await,
        };
        // A gap in a recording or a script comes first, since it is the likely cause of the rest.
        let mut failures = if is_alone {
            run.recordings.take_misses()
        } else {
            Vec::new()
        };
        result.has_a_miss |= !failures.is_empty();
        let uncovered = attempt.uncovered_requests();
        result.has_a_script_gap |= !uncovered.is_empty();
        failures.extend(uncovered);
        failures.extend(step_failures);

        if let Some(folder) = self.baseline
            && failures.is_empty()
        {
            let saved = folder.join(baseline_name(run.suite, &title));
            let changes = baseline::compare(
                &saved,
                &attempt.runs,
                attempt.options(),
                self.max_slower,
                case.line,
            );
            failures = changes.regressions;
            attempt.notes.extend(changes.notes);
            result.baseline_coverage = changes.coverage;
        }

        attempt.notes.retain(|note| !result.notes.contains(note));
        result.notes.append(&mut attempt.notes);
        let has_passed = failures.is_empty();
        if has_passed {
            result.passes += 1;
        }
        let has_replies = !attempt.runs.is_empty();
        let last_reply = attempt.runs.pop().filter(|_| !has_passed);
        let written = attempt.finish();
        let pass = (has_passed && has_replies).then(|| PassedCapture::open(&capture, written));
        // The result shows the first attempt that failed.
        if result.failures.is_empty() && (self.keeps_all || !has_passed) {
            result.failures = failures;
            result.last_reply = last_reply.map(Box::new);
            result.capture = Some(capture.display().to_string());
        } else if !self.keeps_all {
            _ = std::fs::remove_file(&capture);
        }
        Ok(pass)
    }
}

/// Returns whether a case changes a service or a tap, or asks what a service has received.
fn must_run_alone(case: &Case) -> bool {
    let mut steps = case.steps.iter();
    case.inject.is_some() || steps.any(|step| step.restart.is_some() || step.received.is_some())
}

/// Sets the outcome of a case that was to be played `repeat` times, and was played at least once.
fn decide_outcome(
    result: &mut CaseResult,
    case: &Located<Case>,
    repeat: u32,
    services: &Services<'_>,
) {
    let required_rate = case.pass_rate.map_or(1.0, |rate| rate.0);
    let has_passed = result.passes > 0
        && f64::from(result.passes) / f64::from(repeat) >= required_rate
        && !result.has_a_miss;
    // `known_failure` excuses failed expectations, but not a dead service, an unreachable agent or
    // a request with no recording.
    let is_excusable = services.are_up()
        && !result.has_a_miss
        && result
            .failures
            .iter()
            .all(|failure| failure.exit == Exit::Failed);
    let is_known_failure = case.known_failure.is_some();

    result.outcome = if has_passed && is_known_failure {
        result.failures = vec![Mismatch::new(
            case.line,
            "the known failure",
            "to fail",
            "it passes: remove `known_failure`",
        )];
        CaseOutcome::Fail
    } else if has_passed {
        CaseOutcome::Pass
    } else if is_known_failure && is_excusable {
        CaseOutcome::KnownFailure
    } else if result.failures.is_empty() {
        CaseOutcome::Skip
    } else {
        CaseOutcome::Fail
    };
}

/// Names the file of each case and variant of `suite` in a baseline.
pub fn baseline_names(suite: &LoadedSuite) -> Vec<String> {
    let mut names = Vec::new();
    for variant in suite.variants() {
        for case in &suite.file.cases {
            names.push(baseline_name(suite, &variant.title(&case.name)));
        }
    }
    names
}

fn baseline_name(suite: &LoadedSuite, title: &str) -> String {
    format!("{}.jsonl", suite.capture_stem(title))
}
