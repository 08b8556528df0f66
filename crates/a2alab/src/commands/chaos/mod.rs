//! The `chaos` command.

mod progress;
mod repeat;

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use a2alab_chaos::Fault;
use a2alab_chaos::report::ChaosReport;
use a2alab_http::Settings;
use a2alab_report::ChaosDocument;
use a2alab_runner::{Exit, FilePlan, Problem, file, parse_address, signals};
use a2alab_services::{AgentLaunch, refuse_if_listening};
use a2alab_suite::written::{StartedServices, Usage, literal, quoted};
use a2alab_suite::{ChaosRunner, LoadedSuite, SuiteRecordings, TrialSelection, Variant};
use clap::Args;
use indexmap::IndexSet;
use progress::Progress;
use repeat::RepeatCommand;

use crate::args::{
    ClientArgs, DEFAULT_SUITE, IgnoreArgs, OutputArgs, RuleArgs, StartArgs, SuiteArgs, fault_parser,
};
use crate::output::{TextReport, step_summary};

/// Break each call that your agent makes, and see what its users get
///
/// Each case runs once untouched. Then, for each of its calls to a model, a tool or a peer, it runs
/// again with each fault that fits. Those trials replay the untouched run's tapped calls, so they
/// cost no tokens. Tools that no tap sees, such as those in the agent's own process, run every time.
///
/// The cases are those of suites, or with --start the messages that you give.
#[derive(Args)]
#[command(
    after_help = "\
Examples:
  a2alab chaos
  a2alab chaos tests/ --service model --fault partial-eof -o chaos.html
  a2alab chaos 8000 -m \"When does the ferry leave?\" --start \"python agent.py\" --tap MCP_URL",
    mut_arg("timeout", |flag| flag.default_value("30s").help("Call a turn hung if it has not ended after this long")),
)]
pub struct ChaosCommand {
    /// Suite files or folders [default: a2alab.yaml]; with --start, the agent's address
    #[arg(value_name = "SUITE|AGENT")]
    targets: Vec<String>,

    /// With --start: a message to send (repeatable)
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Vec<String>,

    /// With --start: a file of messages to send, one on each line
    #[arg(long, value_name = "FILE")]
    messages_file: Option<PathBuf>,

    /// Try only this fault (repeatable)
    #[arg(long, value_parser = fault_parser(), value_delimiter = ',')]
    fault: Vec<Fault>,

    /// Break only the calls to this service (repeatable)
    #[arg(long, value_name = "NAME")]
    service: Vec<String>,

    /// Break only the Nth call that a case makes to a service
    #[arg(long, value_name = "N")]
    call: Option<NonZeroUsize>,

    #[command(flatten)]
    cases: SuiteArgs,

    /// Run trials on this many copies of a suite's services at once
    ///
    /// The copies have their own ports and homes, but share any other file. Stalls are waited out
    /// together even with one copy.
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,

    /// Keep every capture, and not just those of trials with an error or a warning
    #[arg(long)]
    keep: bool,

    #[command(flatten)]
    ignore: IgnoreArgs,

    #[command(flatten)]
    start: StartArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    client: ClientArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

impl ChaosCommand {
    pub fn run(self, files: &FilePlan) -> Result<Exit, Problem> {
        let mut outputs = self.output.resolve()?;
        outputs.step_summary = step_summary();
        let launch = self.start.launch()?;
        let agent = launch.as_ref().and(self.targets.first());
        let reach = self
            .client
            .settings(parse_address(agent.map_or("localhost", String::as_str))?)?;
        let suites = match &launch {
            Some(launch) => vec![self.suite_of_messages(launch, &reach)?],
            None => self.cases.read(&self.suite_paths()?, &self.rules, files)?,
        };
        files.check()?;
        let work = file::temporary_folder()?;
        let repeat = RepeatCommand::of_this_process(agent.cloned());

        let (mut report, exit, mut problem) = signals::block_on(1, async |interrupt| {
            if launch.is_some() {
                refuse_if_listening(&reach.address).await?;
            }
            let progress = RefCell::new(Progress::new(outputs.progress_console()));
            let runner = ChaosRunner {
                reach,
                selection: TrialSelection {
                    filter: &self.cases.filter,
                    faults: &self.fault,
                    services: &self.service,
                    call: self.call.map(Into::into),
                },
                jobs: self.jobs.get(),
                keeps_all: self.keep,
                command_for: &|trial| repeat.of_trial(trial),
                on_event: &|event| progress.borrow_mut().show(event),
                interrupt,
            };
            Ok(run_suites(&runner, &suites, work.path()).await)
        })?;
        if let Some(problem) = problem.take_if(|_| report.trials.is_empty()) {
            return Err(problem);
        }
        let has_captures = report.trials.iter().any(|trial| trial.capture.is_some());
        if has_captures || report.cases.iter().any(|case| case.failure.is_some()) {
            report.kept = Some(work.keep().display().to_string());
        }
        let document = ChaosDocument::of_kind("chaos", report);
        Ok(outputs.conclude(document, exit, problem, TextReport::Whole))
    }

    fn suite_paths(&self) -> Result<Vec<PathBuf>, Problem> {
        let is_an_address = |target: &String| {
            !Path::new(target).exists() && (target.contains(':') || target.parse::<u16>().is_ok())
        };
        if !self.message.is_empty()
            || self.messages_file.is_some()
            || self.targets.iter().any(is_an_address)
        {
            return Err(Problem::new(
                "the calls of an agent that already runs cannot be broken",
                "add --start CMD, so that it starts behind taps; or name a suite",
            ));
        }
        if self.ignore.are_given() {
            return Err(Problem::new(
                "--ignore is for an agent that --start runs",
                "in a suite, give its service `ignore`",
            ));
        }
        let mut paths: Vec<_> = self.targets.iter().map(PathBuf::from).collect();
        if paths.is_empty() {
            paths.push(DEFAULT_SUITE.into());
        }
        Ok(paths)
    }

    /// Makes a suite that starts the agent, and has a case for each message.
    fn suite_of_messages(
        &self,
        launch: &AgentLaunch,
        reach: &Settings,
    ) -> Result<LoadedSuite, Problem> {
        let mut messages: IndexSet<_> = self
            .targets
            .iter()
            .skip(1)
            .chain(&self.message)
            .cloned()
            .collect();
        if let Some(path) = &self.messages_file {
            messages.extend(file::messages(path)?);
        }
        let names_an_agent = self
            .targets
            .first()
            .is_some_and(|agent| !file::is_yaml(agent.as_ref()));
        if !names_an_agent || messages.is_empty() {
            return Err(Problem::new(
                "--start needs the agent's address and a message",
                "as in: a2alab chaos 8000 -m Hello --start \"python agent.py\"",
            ));
        }
        let services = StartedServices {
            launch,
            address: Some(&reach.address),
            usage: Usage::Once {
                ignore: &self.ignore.as_yaml()?,
                ready_timeout: reach.wait,
            },
        };
        let mut yaml = services.yaml()? + "cases:\n";
        for message in &messages {
            yaml += &format!(
                "  - {{name: {}, send: {}}}\n",
                quoted(&a2alab_check::masked(message)),
                literal(message)
            );
        }
        LoadedSuite::of_text(
            yaml,
            &reach.address.to_string(),
            &self.cases.overrides(&self.rules)?,
        )
    }
}

async fn run_suites(
    runner: &ChaosRunner<'_>,
    suites: &[LoadedSuite],
    work: &Path,
) -> (ChaosReport, Exit, Option<Problem>) {
    let parts: Vec<_> = suites
        .iter()
        .map(|suite| (suite, suite.variants(), SuiteRecordings::new(false)))
        .collect();
    let mut variants = Vec::new();
    for (suite, matrices, recordings) in &parts {
        variants.extend(matrices.iter().map(|matrix| Variant {
            suite,
            matrix,
            recordings,
        }));
    }
    runner.run(&variants, work).await
}
