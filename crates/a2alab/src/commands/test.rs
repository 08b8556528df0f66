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
use a2alab_suite::{LoadedSuite, SuiteOverrides, SuiteRunner, baseline_names, require_compared};
use clap::Args;

use crate::args::{
    ClientArgs, InvalidValue, OtlpArgs, OutputArgs, RuleArgs, finish_export, slower_limit,
};
use crate::console::{Console, note};
use crate::output::{TextReport, step_summary};

pub const DEFAULT_SUITE: &str = "a2alab.yaml";
/// In a folder, the suites are the files whose names end like this.
const SUITE_ENDINGS: [&str; 3] = [DEFAULT_SUITE, ".suite.yaml", ".suite.yml"];

/// Run suites that start your agent, fake its model, and check every reply
///
/// A suite is a YAML file of services and cases. `a2alab init` writes one to start from.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab test
  a2alab test tests/ --filter weather --keep
  a2alab test --baseline main --jobs 4 -o results.xml")]
pub struct TestCommand {
    /// Suite files, or folders of *.suite.yaml files
    #[arg(value_name = "SUITE", default_value = DEFAULT_SUITE)]
    suites: Vec<PathBuf>,

    /// Run only the cases whose name or variant contains this (repeatable)
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,

    /// Run this many cases at once
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,

    /// Play every case this many times, whatever the suite says
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU32>,

    /// Set one of the suite's variables (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    var: Vec<(String, String)>,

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

fn variable(text: &str) -> Result<(String, String), InvalidValue> {
    let Some((name, value)) = text.split_once('=') else {
        return Err(InvalidValue::new("give NAME=VALUE"));
    };
    Ok((name.to_owned(), value.to_owned()))
}

/// Fails if no suite uses the variable `name`. A misspelt `--var` would otherwise leave the default
/// in force, and test the wrong thing.
fn require_used(name: &str, plans: &[LoadedSuite]) -> Result<(), Problem> {
    let used = || plans.iter().flat_map(LoadedSuite::used_variables);
    if used().any(|variable| variable == name) {
        return Ok(());
    }
    let help = match a2alab_check::yaml::closest(name, used()) {
        Some(closest) => format!("did you mean `{closest}`?"),
        None => "leave that --var out".to_owned(),
    };
    Err(Problem::new(
        format_args!("no suite uses ${{{name}}}"),
        help,
    ))
}

impl TestCommand {
    pub fn run(self, files: &FilePlan) -> Result<Exit, Problem> {
        let mut paths = Vec::new();
        for path in &self.suites {
            paths.extend(suites_in(path)?);
        }
        let plans = self.read_suites(&paths, files)?;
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
        let work = tempfile::Builder::new().prefix("a2alab-").tempdir();
        let work = work.map_err(|error| Problem::cannot_write(&std::env::temp_dir(), &error))?;
        let mut console = outputs.progress_console();
        let ran = signals::block_on(1, async |interrupt| {
            let report = self
                .run_all(
                    &plans,
                    work.path(),
                    exporter.as_ref(),
                    &mut console,
                    &interrupt,
                )
                .await?;
            Ok((report, interrupt.is_set()))
        });
        let export_problem = finish_export(exporter, &[]);
        let (mut report, was_interrupted) = ran?;

        report.passed = !was_interrupted
            && report.count(CaseOutcome::Fail) + report.count(CaseOutcome::Skip) == 0;
        let mut problems = Vec::new();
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
        console.write(&text::suite::summary(&report));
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

    /// Reads the suites, and adds the files that they use to `files`.
    fn read_suites(
        &self,
        paths: &[PathBuf],
        files: &FilePlan,
    ) -> Result<Vec<LoadedSuite>, Problem> {
        let overrides = SuiteOverrides {
            vars: &self.var,
            options: self.rules.options()?,
            has_conventions: self.rules.names_conventions(),
            note,
        };
        let mut plans = Vec::new();
        for path in paths {
            files.reads(path);
            let suite = LoadedSuite::read(path, &overrides)?;
            suite.plan_inputs(files);
            self.plan_baselines(&suite, files);
            plans.push(suite);
        }
        for (name, _) in &self.var {
            require_used(name, &plans)?;
        }
        Ok(plans)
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

    /// Runs each variant of each suite in a folder of its own under `work`.
    async fn run_all(
        &self,
        plans: &[LoadedSuite],
        work: &Path,
        exporter: Option<&Exporter>,
        console: &mut Console,
        interrupt: &signals::Interrupt,
    ) -> Result<TestReport, Problem> {
        let export = |runs: &[Run], title: &str, mask: &Mask| {
            if let Some(exporter) = exporter {
                exporter.offer(runs, Some(SuiteCase { title, mask }));
            }
        };
        let runner = SuiteRunner {
            reach: self.client.settings(parse_address("localhost")?)?,
            filter: &self.filter,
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
        let variants = plans.iter().flat_map(|plan| {
            plan.variants()
                .into_iter()
                .map(move |variant| (plan, variant))
        });
        let chosen =
            variants.filter(|(plan, variant)| !runner.selected_cases(plan, variant).is_empty());
        for (number, (plan, variant)) in (1_u32..).zip(chosen) {
            let folder = work.join(number.to_string());
            std::fs::create_dir(&folder).map_err(|error| Problem::cannot_write(&folder, &error))?;
            let ran = runner.run(plan, &variant, &folder, |result| {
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
        if report.cases.is_empty() {
            return Err(Problem::new(
                "no case matches --filter",
                "it is looked for in each case's name and variant",
            ));
        }
        Ok(report)
    }
}

/// Lists the suites in a folder, sorted by name. Any other path is returned as it is.
fn suites_in(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    let Ok(entries) = path.read_dir() else {
        if path == Path::new(DEFAULT_SUITE) && !path.exists() {
            return Err(Problem::new(
                format_args!("there is no {DEFAULT_SUITE} here"),
                "`a2alab init` writes one; or name a suite",
            ));
        }
        return Ok(vec![path.to_owned()]);
    };
    let is_suite = |path: &PathBuf| {
        SUITE_ENDINGS
            .iter()
            .any(|ending| path.to_string_lossy().ends_with(ending))
    };
    let mut found: Vec<_> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(is_suite)
        .collect();
    found.sort();
    if found.is_empty() {
        return Err(Problem::new(
            format_args!("{} holds no suite", path.display()),
            "name the files, or end their names in .suite.yaml",
        ));
    }
    Ok(found)
}
