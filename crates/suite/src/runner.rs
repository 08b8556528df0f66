//! Runs suites: each variant's services, and its cases side by side.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use a2alab_capture::mask::Mask;
use a2alab_check::compare::SlowerLimit;
use a2alab_check::report::Millis;
use a2alab_http::Settings;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{CaptureFile, Exit, Problem, parse_address};
use futures_util::{StreamExt, stream};
use tokio::sync::RwLock;

use super::attempt::Attempt;
use super::baseline;
use super::file::{At, Case};
use super::plan::{Plan, Variant};
use super::report::{CaseOutcome, CaseResult, Mismatch};
use super::services::Services;

pub struct Runner<'a> {
    /// How agents are reached. Each suite supplies its own address.
    pub reach: Settings,
    pub filter: &'a [String],
    pub jobs: usize,
    pub repeat: Option<u32>,
    pub keeps_all: bool,
    pub baseline: Option<&'a Path>,
    pub save_baseline: Option<&'a Path>,
    pub max_slower: &'a [SlowerLimit],
    pub interrupt: Interrupt,
}

/// One variant of one suite, under way.
struct Stage<'a> {
    plan: &'a Plan,
    variant: &'a Variant,
    services: &'a Services<'a>,
    folder: &'a Path,
    settings: Settings,
    /// A case that restarts a service or reads a journal has to be alone.
    turn: RwLock<()>,
}

impl Runner<'_> {
    pub fn chosen<'p>(&self, plan: &'p Plan, variant: &Variant) -> Vec<&'p At<Case>> {
        let is_chosen = |title: String| {
            self.filter.is_empty()
                || self
                    .filter
                    .iter()
                    .any(|word| title.contains(&word.to_lowercase()))
        };
        let title = |case: &Case| blank(plan, variant, &case.name, 0).title().to_lowercase();
        plan.suite
            .cases
            .iter()
            .filter(|case| is_chosen(title(case)))
            .collect()
    }

    /// `folder` is this variant's own.
    pub async fn run(
        &self,
        plan: &Plan,
        variant: &Variant,
        folder: &Path,
        mut report: impl FnMut(CaseResult),
    ) -> Result<(), Problem> {
        let cases = self.chosen(plan, variant);
        let services = Services::prepare(plan, plan.variables(variant), folder)
            .map_err(|error| Problem::cannot_write(folder, &error))?;
        let stage = Stage {
            plan,
            variant,
            services: &services,
            folder,
            settings: self.settings(plan, variant, &services)?,
            turn: RwLock::new(()),
        };
        let started = tokio::select! {
            biased;
            () = self.interrupt.wait() => Ok(()),
            started = services.start_all() => started,
        };
        if let Err(mismatch) = started {
            let mut result = blank(plan, variant, "start the services", mismatch.line);
            (result.outcome, result.failures) = (CaseOutcome::Fail, vec![mismatch]);
            report(stage.finished(result));
        }
        let mut results = stream::iter(cases)
            .map(|case| self.run_case(&stage, case))
            .buffered(self.jobs);
        while let Some(result) = results.next().await {
            report(stage.finished(result?));
        }
        drop(results);
        tokio::select! {
            biased;
            () = self.interrupt.wait() => {}
            () = services.stop() => {}
        }
        Ok(())
    }

    fn settings(
        &self,
        plan: &Plan,
        variant: &Variant,
        services: &Services<'_>,
    ) -> Result<Settings, Problem> {
        let line = plan.suite.agent.as_ref().map_or(1, |agent| agent.line);
        let address = services.agent().map_err(|why| plan.mistake(line, why))?;
        let address =
            parse_address(&address).map_err(|problem| plan.mistake(line, problem.message))?;
        let mut settings = Settings {
            address,
            ..self.reach.clone()
        };
        (settings.version, settings.binding) =
            (variant.version.or(settings.version), variant.binding);
        let token = plan
            .suite
            .token
            .as_ref()
            .and_then(|token| services.variables.fill(token).ok());
        settings.credentials.token = token.or(settings.credentials.token);
        Ok(settings)
    }

    async fn run_case(&self, stage: &Stage<'_>, case: &At<Case>) -> Result<CaseResult, Problem> {
        let needs_quiet = case
            .steps
            .iter()
            .any(|step| step.restart.is_some() || step.received.is_some());
        let _turn = match needs_quiet {
            true => (Some(stage.turn.write().await), None),
            false => (None, Some(stage.turn.read().await)),
        };
        let (mut result, started) = (
            blank(stage.plan, stage.variant, &case.name, case.line),
            Instant::now(),
        );
        let wanted = self.repeat.or(case.repeat.map(Into::into)).unwrap_or(1);
        while result.attempts < wanted && stage.services.are_up() && !self.interrupt.is_set() {
            self.attempt(stage, case, &mut result).await?;
        }
        result.duration = Millis(started.elapsed());
        result.known_failure.clone_from(&case.known_failure);
        let is_enough = f64::from(result.passes) / f64::from(wanted)
            >= case.pass_rate.map_or(1.0, |rate| rate.0);
        // Only a failed expectation is known. A dead service or an unreachable agent is news.
        let is_as_known = stage.services.are_up()
            && result
                .failures
                .iter()
                .all(|failure| failure.exit == Exit::Failed);
        result.outcome = match (is_enough, &case.known_failure) {
            _ if result.attempts == 0 || self.interrupt.is_set() => CaseOutcome::Skip,
            (true, None) => CaseOutcome::Pass,
            (true, Some(_)) => {
                result.failures = vec![Mismatch::new(
                    case.line,
                    "the known failure",
                    "to fail",
                    "it passes: remove `known_failure`",
                )];
                CaseOutcome::Fail
            }
            (false, Some(_)) if is_as_known => CaseOutcome::KnownFailure,
            (false, _) if result.failures.is_empty() => CaseOutcome::Skip,
            (false, _) => CaseOutcome::Fail,
        };
        Ok(result)
    }

    async fn attempt(
        &self,
        stage: &Stage<'_>,
        case: &At<Case>,
        result: &mut CaseResult,
    ) -> Result<(), Problem> {
        result.attempts += 1;
        let Stage { plan, services, .. } = stage;
        let (name, mut options) = (file_name(result), plan.options.clone());
        options
            .allow
            .extend(case.allow.0.iter().filter_map(|rule| plan.rule(rule).ok()));
        let path = stage
            .folder
            .join(format!("{name}.{}.jsonl", result.attempts));
        let settings = (stage.settings.clone(), options.clone());
        let mut attempt = Attempt::new(
            (plan, services),
            settings,
            CaptureFile::create(&path)?,
            self.interrupt.clone(),
        );
        let outcome = tokio::select! {
            biased;
            () = self.interrupt.wait() => Err(Vec::new()),
            outcome = attempt.play(case) => outcome,
            mismatch = services.death() => Err(vec![mismatch]),
        };
        let mut failures = outcome.err().unwrap_or_default();
        if !failures.is_empty() && failures.iter().all(|it| it.expected != "to keep running") {
            // A crash shows first as a broken connection.
            failures
                .extend(tokio::time::timeout(Duration::from_millis(50), services.death()).await);
        }
        failures.splice(..0, attempt.uncovered());
        let in_baseline = |folder: &Path| folder.join(format!("{name}.jsonl"));
        if let Some(folder) = self.baseline.filter(|_| failures.is_empty()) {
            let (worse, notes) = baseline::compare(
                &in_baseline(folder),
                &attempt.runs,
                &options,
                self.max_slower,
                case.line,
            );
            failures = worse;
            attempt.notes.extend(notes);
        }
        if let Some(saved) = self
            .save_baseline
            .map(in_baseline)
            .filter(|_| result.attempts == 1 && !self.interrupt.is_set())
        {
            std::fs::copy(&path, &saved).map_err(|error| Problem::cannot_write(&saved, &error))?;
        }
        attempt.notes.retain(|note| !result.notes.contains(note));
        result.notes.append(&mut attempt.notes);
        result.passes += u32::from(failures.is_empty());
        if result.failures.is_empty() && (self.keeps_all || !failures.is_empty()) {
            (result.failures, result.capture) = (failures, Some(path.display().to_string()));
        } else if !self.keeps_all {
            _ = std::fs::remove_file(&path);
        }
        Ok(())
    }
}

impl Stage<'_> {
    /// Adds the suite's lines and the logs, and masks credentials everywhere.
    fn finished(&self, mut result: CaseResult) -> CaseResult {
        if result.outcome == CaseOutcome::Fail {
            result.logs = self.services.logs();
        }
        result
            .failures
            .iter_mut()
            .for_each(|failure| failure.source = self.plan.line(failure.line).to_owned());
        let mut secrets = self.services.secrets();
        secrets.extend(
            self.settings
                .credentials
                .token
                .iter()
                .chain(&self.settings.credentials.api_key)
                .cloned(),
        );
        let mask = Mask::from_iter(secrets);
        let failures = result
            .failures
            .iter_mut()
            .flat_map(|it| [&mut it.source, &mut it.expected, &mut it.actual]);
        for text in failures
            .chain(&mut result.notes)
            .chain(result.logs.iter_mut().map(|log| &mut log.tail))
        {
            *text = mask.text(&a2alab_check::masked(text));
        }
        result
    }
}

fn blank(plan: &Plan, variant: &Variant, name: &str, line: u32) -> CaseResult {
    CaseResult {
        suite: plan.path.display().to_string(),
        line,
        name: name.to_owned(),
        variant: variant.label(),
        outcome: CaseOutcome::Skip,
        attempts: 0,
        passes: 0,
        duration: Millis(Duration::ZERO),
        known_failure: None,
        failures: Vec::new(),
        notes: Vec::new(),
        capture: None,
        logs: Vec::new(),
    }
}

/// Readable, the same in every run, and different for every case.
fn file_name(result: &CaseResult) -> String {
    let suite = PathBuf::from(&result.suite);
    let title = format!(
        "{} {}",
        suite.file_stem().unwrap_or_default().to_string_lossy(),
        result.title()
    );
    let words: Vec<_> = title
        .split(|it: char| !it.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let mut checksum = flate2::Crc::new();
    checksum.update(title.as_bytes());
    format!(
        "{:.80}-{:08x}",
        words.join("-").to_lowercase(),
        checksum.sum()
    )
}
