//! Runs one variant of a suite: starts its services, and plays its cases side by side.

use std::path::Path;
use std::time::{Duration, Instant};

use a2alab_capture::mask::Mask;
use a2alab_check::compare::SlowerLimit;
use a2alab_check::report::{Millis, Run};
use a2alab_http::Settings;
use a2alab_proxy::Recording;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{CaptureFile, Exit, Problem, parse_address};
use a2alab_services::{CallLog, Taps};
use futures_util::{StreamExt, stream};
use tokio::sync::RwLock;

use crate::attempt::CaseAttempt;
use crate::baseline::{self, PassedCapture};
use crate::file::{Case, Located};
use crate::inner_calls::InnerCalls;
use crate::loaded::LoadedSuite;
use crate::matrix::MatrixVariant;
use crate::report::{CaseOutcome, CaseResult, Mismatch};
use crate::secrets;
use crate::services::Services;
use crate::variant_run::{VariantRun, new_result};

/// How long to wait after a failure to see whether a service has crashed.
const CRASH_WAIT: Duration = Duration::from_millis(50);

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
    /// Lists the cases of a variant that match the filter.
    pub fn selected_cases<'s>(
        &self,
        suite: &'s LoadedSuite,
        variant: &MatrixVariant,
    ) -> Vec<&'s Located<Case>> {
        let matches_filter = |case: &&Located<Case>| {
            let title = new_result(suite, variant, &case.name, case.line)
                .title()
                .to_lowercase();
            let is_in_title = |word: &String| title.contains(&word.to_lowercase());
            self.filter.is_empty() || self.filter.iter().any(is_in_title)
        };
        suite.file.cases.iter().filter(matches_filter).collect()
    }

    /// Runs one variant, and passes each case's result to `report` in the suite's order.
    ///
    /// The homes, logs and captures go into `folder`, which no other variant may use.
    pub async fn run(
        &self,
        suite: &LoadedSuite,
        variant: &MatrixVariant,
        folder: &Path,
        mut report: impl FnMut(CaseResult),
    ) -> Result<(), Problem> {
        let cases = self.selected_cases(suite, variant);
        let variables = suite.variables(variant);
        let secrets = secrets::collect(suite, &variables, &self.reach.credentials);
        let (recording, record_loop) = Recording::new();
        let call_log = CallLog::start(&recording, record_loop);
        let mut services =
            Services::prepare(suite, variables, folder, &secrets.mask, &recording).await?;
        let mut settings = self.agent_settings(suite, variant, &services)?;
        settings.credentials.known_to_agent = secrets.of_environment;
        services
            .open_taps(Taps::new(&recording, &settings).keeping_grpc())
            .await?;
        if services.has_tap(|_, _| true) {
            let name = suite.agent_service(&services.variables).unwrap_or("agent");
            settings.service = Some(recording.service(name));
        }
        let run = VariantRun {
            suite,
            variant,
            services: &services,
            call_log: &call_log,
            folder,
            settings,
            mask: secrets.mask,
            services_lock: RwLock::new(()),
        };
        let started = tokio::select! {
            biased;
            () = self.interrupt.wait() => Ok(()),
            started = services.start_all() => started,
        };
        if let Err(mismatch) = started {
            let mut result = new_result(suite, variant, "start the services", mismatch.line);
            result.outcome = CaseOutcome::Fail;
            result.failures = vec![mismatch];
            report(run.finish_result(result));
        }
        let mut results = stream::iter(cases)
            .map(|case| self.run_case(&run, case))
            .buffered(self.jobs);
        while let Some(result) = results.next().await {
            report(run.finish_result(result?));
        }
        drop(results);
        tokio::select! {
            biased;
            () = self.interrupt.wait() => {}
            () = services.stop() => {}
        }
        Ok(())
    }

    /// Adds the suite's address and token, and the variant's protocol, to the command line's.
    fn agent_settings(
        &self,
        suite: &LoadedSuite,
        variant: &MatrixVariant,
        services: &Services<'_>,
    ) -> Result<Settings, Problem> {
        let line = suite.file.agent.as_ref().map_or(1, |agent| agent.line);
        let address = services
            .agent_address()
            .map_err(|error| suite.error_at(line, error))?;
        let address =
            parse_address(&address).map_err(|problem| suite.error_at(line, problem.message))?;
        let mut settings = Settings {
            address,
            version: variant.version.or(self.reach.version),
            binding: variant.binding,
            ..self.reach.clone()
        };
        if let Some(token) = &suite.file.token
            && let Ok(token) = services.variables.fill(token)
        {
            settings.credentials.token = Some(token);
        }
        Ok(settings)
    }

    /// Plays a case as often as it is to be repeated, and decides its outcome.
    async fn run_case(
        &self,
        run: &VariantRun<'_>,
        case: &Located<Case>,
    ) -> Result<CaseResult, Problem> {
        let _exclusive;
        let _shared;
        if must_run_alone(case) {
            _exclusive = run.services_lock.write().await;
        } else {
            _shared = run.services_lock.read().await;
        }

        let mut result = new_result(run.suite, run.variant, &case.name, case.line);
        let started = Instant::now();
        let repeat = self.repeat.or(case.repeat.map(Into::into)).unwrap_or(1);
        let mut first_pass = None;
        while result.attempts < repeat && run.services.are_up() && !self.interrupt.is_set() {
            let pass = self.run_attempt(run, case, &mut result).await?;
            first_pass = first_pass.or(pass);
        }
        result.duration = Millis(started.elapsed());
        result.known_failure.clone_from(&case.known_failure);
        if result.attempts > 0 && !self.interrupt.is_set() {
            decide_outcome(&mut result, case, repeat, run.services);
        }
        if let Some(folder) = self.save_baseline
            && let Some(pass) = first_pass
            && result.outcome == CaseOutcome::Pass
            && let Err(problem) = pass.save_as(&folder.join(baseline_name(&result)))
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
        result: &mut CaseResult,
    ) -> Result<Option<PassedCapture>, Problem> {
        result.attempts += 1;
        let mut options = run.suite.options.clone();
        for name in &case.allow.0 {
            if let Ok(rule) = run.suite.find_rule(name) {
                options.allow.push(rule);
            }
        }
        let stem = capture_stem(result);
        let capture = run.folder.join(format!("{stem}.{}.jsonl", result.attempts));
        // A tap cannot tell which of several cases a call belongs to.
        let is_alone = self.jobs == 1 || must_run_alone(case);
        run.call_log.clear().await;
        let title = result.title();
        let on_calls = |runs: &[Run]| (self.on_calls)(runs, &title, &run.mask);
        let mut attempt = CaseAttempt::new(
            run,
            &on_calls,
            InnerCalls::new(is_alone.then_some(run.call_log)),
            options.clone(),
            CaptureFile::create(&capture)?,
            self.interrupt.clone(),
        );
        let step_failures = self.play(&mut attempt, case, run.services).await;
        // A gap in a model's script comes first, since it is the likely cause of the rest.
        let mut failures = attempt.uncovered_requests();
        failures.extend(step_failures);

        if let Some(folder) = self.baseline
            && failures.is_empty()
        {
            let saved = folder.join(baseline_name(result));
            let changes =
                baseline::compare(&saved, &attempt.runs, &options, self.max_slower, case.line);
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
        let written = attempt.finish();
        let pass = (has_passed && has_replies).then(|| PassedCapture::open(&capture, written));
        // The result shows the first attempt that failed.
        if result.failures.is_empty() && (self.keeps_all || !has_passed) {
            result.failures = failures;
            result.capture = Some(capture.display().to_string());
        } else if !self.keeps_all {
            _ = std::fs::remove_file(&capture);
        }
        Ok(pass)
    }

    /// Plays the steps until they end, a service exits or the user interrupts. Returns what failed.
    async fn play(
        &self,
        attempt: &mut CaseAttempt<'_>,
        case: &Case,
        services: &Services<'_>,
    ) -> Vec<Mismatch> {
        let played = tokio::select! {
            biased;
            () = self.interrupt.wait() => return Vec::new(),
            played = attempt.play(case) => played,
            exit = services.wait_for_exit() => return vec![exit],
        };
        let Err(mut failures) = played else {
            return Vec::new();
        };
        // A crash shows first as a broken connection.
        if let Ok(exit) = tokio::time::timeout(CRASH_WAIT, services.wait_for_exit()).await {
            failures.push(exit);
        }
        failures
    }
}

/// Returns whether a case changes a service, or asks what one has received.
fn must_run_alone(case: &Case) -> bool {
    let mut steps = case.steps.iter();
    steps.any(|step| step.restart.is_some() || step.received.is_some())
}

/// Sets the outcome of a case that was to be played `repeat` times, and was played at least once.
fn decide_outcome(
    result: &mut CaseResult,
    case: &Located<Case>,
    repeat: u32,
    services: &Services<'_>,
) {
    let required_rate = case.pass_rate.map_or(1.0, |rate| rate.0);
    let has_passed =
        result.passes > 0 && f64::from(result.passes) / f64::from(repeat) >= required_rate;
    // `known_failure` excuses failed expectations, but not a dead service or an unreachable agent.
    let is_excusable = services.are_up()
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
            names.push(baseline_name(&new_result(
                suite, &variant, &case.name, case.line,
            )));
        }
    }
    names
}

fn baseline_name(result: &CaseResult) -> String {
    format!("{}.jsonl", capture_stem(result))
}

/// Names a case's capture files. The name is readable, unique, and the same in every run.
fn capture_stem(result: &CaseResult) -> String {
    let suite_name = Path::new(&result.suite).file_stem().unwrap_or_default();
    let title = format!("{} {}", suite_name.to_string_lossy(), result.title());
    let words: Vec<_> = title
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let slug = words.join("-").to_lowercase();
    let mut checksum = flate2::Crc::new();
    checksum.update(title.as_bytes());
    format!("{slug:.80}-{:08x}", checksum.sum())
}
