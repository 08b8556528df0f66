//! The `test` command.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use a2alab_capture::mask::Mask;
use a2alab_check::compare::SlowerLimit;
use a2alab_check::report::Run;
use a2alab_otlp::{Exporter, SuiteCase};
use a2alab_report::{TestDocument, text};
use a2alab_runner::{Exit, FilePlan, Problem, file, parse_address, signals};
use a2alab_suite::report::{CaseOutcome, TestReport};
use a2alab_suite::{
    LoadedSuite, SuiteRecordings, SuiteRunner, Variant, baseline_names, require_compared,
};
use clap::Args;

use crate::args::{
    ClientArgs, DEFAULT_SUITE, OtlpArgs, OutputArgs, RuleArgs, SuiteArgs, finish_export,
    slower_limit,
};
use crate::console::Console;
use crate::output::{TextReport, step_summary};

/// Run suites that start your agent, fake or replay its model, and check every reply
///
/// A suite is a YAML file of services and cases. `a2alab init` writes one to start from.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab test
  a2alab test --record
  a2alab test tests/ --filter weather --keep
  a2alab test --baseline main --jobs 4 -o results.xml")]
pub struct TestCommand {
    /// Suite files, or folders of *.suite.yaml files
    #[arg(value_name = "SUITE", default_value = DEFAULT_SUITE)]
    suites: Vec<PathBuf>,

    /// Call the real services, and fill the folder of each that has a `recording`
    ///
    /// The cases then run one at a time. If a call fails, no folder is changed.
    #[arg(long)]
    record: bool,

    #[command(flatten)]
    cases: SuiteArgs,

    /// Run this many cases at once
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,

    /// Play every case this many times, whatever the suite says
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU32>,

    /// Keep every home, log and capture, and not just the logs and captures of failures
    #[arg(long)]
    keep: bool,

    /// Save the capture of each case that passes in this folder, for --baseline
    #[arg(long, value_name = "DIR")]
    save_baseline: Option<PathBuf>,

    /// Fail a case that has a warning which it did not have in this baseline
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,

    /// Also fail one that is this much slower, such as first-content=20% or total=2s (repeatable)
    #[arg(long, value_name = "METRIC=LIMIT", requires = "baseline", value_parser = slower_limit, value_delimiter = ',')]
    max_slower: Vec<SlowerLimit>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    client: ClientArgs,

    #[command(flatten)]
    rules: RuleArgs,

    #[command(flatten)]
    otlp: OtlpArgs,
}

impl TestCommand {
    pub fn run(self, files: &FilePlan) -> Result<Exit, Problem> {
        let suites = self.cases.read(&self.suites, &self.rules, files)?;
        for suite in &suites {
            self.plan_baselines(suite, files);
        }
        if self.record && !suites.iter().any(LoadedSuite::has_recordings) {
            return Err(Problem::new(
                "there is nothing to record",
                "give a service that has a `url` a `recording` too; `a2alab init --start CMD` writes such a suite",
            ));
        }
        files.check()?;
        let mut outputs = self.output.resolve()?;
        outputs.step_summary = step_summary();
        let exporter = self.otlp.exporter()?;
        if let Some(folder) = &self.save_baseline {
            file::prepare_folder(folder)?;
        }
        if let Some(folder) = &self.baseline
            && let Err(error) = folder.read_dir()
        {
            return Err(Problem::cannot_read(folder, &error));
        }
        let work = file::temporary_folder()?;
        let mut console = outputs.progress_console();
        let ran = signals::block_on(1, async |interrupt| {
            let (report, problems) = self
                .run_all(
                    &suites,
                    work.path(),
                    exporter.as_ref(),
                    &mut console,
                    &interrupt,
                )
                .await?;
            Ok((report, problems, interrupt.is_set()))
        });
        let export_problem = finish_export(exporter, &[]);
        let (mut report, mut problems, was_interrupted) = ran?;

        report.passed = !was_interrupted
            && problems.is_empty()
            && report.count(CaseOutcome::Fail) + report.count(CaseOutcome::Skip) == 0;
        if report.passed
            && let Some(folder) = &self.baseline
        {
            problems.extend(require_compared(&report, folder, &self.max_slower).err());
            report.passed = problems.is_empty();
        }
        let has_files_to_keep = report
            .cases
            .iter()
            .any(|case| case.capture.is_some() || !case.logs.is_empty());
        if self.keep || has_files_to_keep {
            report.kept = Some(work.keep().display().to_string());
        }
        console.write(&text::suite::summary(
            &report,
            console.view(self.output.verbose),
        ));
        let exit = if was_interrupted {
            Exit::Interrupted
        } else {
            report.exit()
        };
        let document = TestDocument::of_kind("test", report);
        problems.extend(export_problem);
        problems.extend(console.finish().err());
        Ok(outputs.conclude(document, exit, problems, TextReport::AlreadyPrinted))
    }

    fn plan_baselines(&self, suite: &LoadedSuite, files: &FilePlan) {
        for name in baseline_names(suite) {
            // One folder may serve both flags, since a case is compared before it is saved.
            if let Some(folder) = &self.save_baseline {
                files.writes(&folder.join(name), "--save-baseline");
            } else if let Some(folder) = &self.baseline {
                files.reads(&folder.join(name));
            }
        }
    }

    /// Runs each variant of each suite in a folder of its own under `work`. Also returns what
    /// kept recordings from being stored.
    async fn run_all(
        &self,
        suites: &[LoadedSuite],
        work: &Path,
        exporter: Option<&Exporter>,
        console: &mut Console,
        interrupt: &signals::Interrupt,
    ) -> Result<(TestReport, Vec<Problem>), Problem> {
        let export = |runs: &[Run], title: &str, mask: &Mask| {
            if let Some(exporter) = exporter {
                exporter.offer(runs, Some(SuiteCase { title, mask }));
            }
        };
        let runner = SuiteRunner {
            reach: self.client.settings(parse_address("localhost")?)?,
            filter: &self.cases.filter,
            jobs: self.jobs.get(),
            repeat: self.repeat.map(Into::into),
            keeps_all: self.keep,
            baseline: self.baseline.as_deref(),
            save_baseline: self.save_baseline.as_deref(),
            max_slower: &self.max_slower,
            on_calls: &export,
            interrupt: interrupt.clone(),
        };
        let mut report = TestReport::default();
        let view = console.view(self.output.verbose);
        let mut problems = Vec::new();
        let mut folders = (1_u32..).map(|number| work.join(number.to_string()));
        for suite in suites {
            let recordings = SuiteRecordings::new(self.record);
            let mut variants = suite.variants();
            variants.retain(|variant| !suite.selected_cases(variant, runner.filter).is_empty());
            for (matrix, folder) in variants.iter().zip(&mut folders) {
                let variant = Variant {
                    suite,
                    matrix,
                    recordings: &recordings,
                };
                let ran = runner.run(variant, &folder, |result| {
                    let is_new_suite = report
                        .cases
                        .last()
                        .is_none_or(|last| last.suite != result.suite);
                    console.write(&text::suite::case(&result, is_new_suite, view));
                    report.cases.push(result);
                });
                ran.await?;
                if !self.keep {
                    _ = std::fs::remove_dir_all(folder.join("homes"));
                }
            }
            if !interrupt.is_set() {
                match recordings.finish(self.cases.takes_every_case(suite)) {
                    Ok(finished) => report.recordings.extend(finished),
                    Err(problem) => problems.push(problem),
                }
            }
        }
        if report.cases.is_empty() {
            return Err(Problem::new(
                "no case matches --filter",
                "it is looked for in each case's name and variant",
            ));
        }
        Ok((report, problems))
    }
}
