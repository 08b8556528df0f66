//! Plays the steps of one case, once.

mod message_steps;
mod probe_step;
mod service_calls;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::mask::Mask;
use a2alab_check::Options;
use a2alab_check::calls::CallJudge;
use a2alab_check::report::Run;
use a2alab_check::traces::TraceJudge;
use a2alab_client::Connection;
use a2alab_http::Settings;
use a2alab_runner::{AgentLookup, CaptureFile, Problem, Tracer};

use crate::expectations::ObservedReply;
use crate::file::{Case, StepAction, Template};
use crate::inner_calls::InnerCalls;
use crate::loaded::LoadedSuite;
use crate::report::Mismatch;
use crate::services::Services;
use crate::variant_run::VariantRun;

/// How long to wait after a failure to see whether a service has crashed.
const CRASH_WAIT: Duration = Duration::from_millis(50);

/// What an attempt holds the replies to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Checks {
    /// The case's expectations, and every rule.
    #[default]
    All,
    /// Only the expectations. A trial's outcome stands in for the rules.
    Expectations,
    /// Nothing: the messages are only sent.
    None,
}

/// The settings of an attempt that is a trial, or that a trial is compared with.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TrialPlay {
    pub checks: Checks,
    /// The index of the last message to send. By default all are sent.
    pub last_turn: Option<usize>,
}

/// One run through the steps of a case. A case with `repeat` has several attempts.
pub(crate) struct CaseAttempt<'a> {
    suite: &'a LoadedSuite,
    case: &'a Case,
    services: &'a Services<'a>,
    mask: &'a Mask,
    pub trial: Option<TrialPlay>,
    settings: Settings,
    tracer: Tracer,
    options: Arc<Options>,
    judge: CallJudge,
    traces: TraceJudge,
    pub inner_calls: InnerCalls<'a>,
    /// Is shown the calls of each step, once they are judged.
    on_calls: &'a dyn Fn(&[Run]),
    /// How many calls the steps and the services have made.
    calls: u64,
    agent: Option<Connection>,
    /// The reply to the latest `send` step.
    last_reply: Option<ObservedReply>,
    /// For each service, how many requests it had received when the attempt began.
    earlier_requests: Vec<u64>,
    /// The result of each `send` step, for comparing with a baseline.
    pub runs: Vec<Run>,
    /// In a trial, the result of each `send` step, followed by the calls that it caused.
    pub turns: Vec<Vec<Run>>,
    pub notes: Vec<String>,
}

/// The result of a step, or of a part of one. An error holds what was not as expected.
type StepResult<T = ()> = Result<T, Vec<Mismatch>>;

impl<'a> CaseAttempt<'a> {
    /// The calls between services count as this attempt's only if it `is_alone`.
    pub fn new(
        run: &'a VariantRun<'a>,
        case: &'a Case,
        capture: &Path,
        is_alone: bool,
        on_calls: &'a dyn Fn(&[Run]),
    ) -> Result<Self, Problem> {
        let mut options = Options {
            keep_task: true,
            keep_timeline: true,
            ..run.suite.options.clone()
        };
        let allowed = case.allow.0.iter();
        options
            .allow
            .extend(allowed.filter_map(|name| run.suite.find_rule(name).ok()));
        let capture = CaptureFile::create(capture)?;
        let shared_options = Arc::new(options.clone());
        Ok(Self {
            suite: run.suite,
            case,
            services: &run.services,
            mask: &run.mask,
            trial: None,
            settings: run.settings.clone(),
            judge: CallJudge::new(shared_options.clone()),
            traces: TraceJudge::new(shared_options.clone()),
            options: shared_options,
            inner_calls: InnerCalls::new(is_alone.then_some(&run.call_log)),
            on_calls,
            calls: 0,
            tracer: Tracer::new(options, Some(capture), run.interrupt.clone()),
            agent: None,
            last_reply: None,
            earlier_requests: run.services.request_counts(),
            runs: Vec::new(),
            turns: Vec::new(),
            notes: Vec::new(),
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    fn checks(&self) -> Checks {
        self.trial.unwrap_or_default().checks
    }

    /// Plays the steps until they end, a service exits or the user interrupts. Returns what failed.
    pub async fn play(&mut self) -> Vec<Mismatch> {
        let services = self.services;
        let interrupt = self.tracer.interrupt().clone();
        self.inner_calls.clear().await;
        self.earlier_requests = services.request_counts();
        let played = tokio::select! {
            biased;
            () = interrupt.wait() => return Vec::new(),
            played = self.play_steps() => played,
            exit = services.wait_for_exit() => Err(vec![exit]),
        };
        let Err(mut failures) = played else {
            return Vec::new();
        };
        // A crash shows first as a broken connection.
        if let Ok(exit) = tokio::time::timeout(CRASH_WAIT, services.wait_for_exit()).await
            && failures.iter().all(|failure| failure.what != exit.what)
        {
            failures.push(exit);
        }
        failures
    }

    /// Plays the steps in order, and stops at the first that fails, since later ones build on it.
    async fn play_steps(&mut self) -> StepResult {
        let last_turn = self.trial.and_then(|trial| trial.last_turn);
        for step in &self.case.steps {
            if last_turn.is_some_and(|last| self.runs.len() > last) {
                break;
            }
            let action = step.action().map_err(|error| {
                Mismatch::new(step.line, "the step", "to be sound", error.to_string())
            })?;
            match action {
                StepAction::Send(text) => self.send(text, step).await?,
                StepAction::Restart(name) => self.restart(name).await?,
                _ if self.checks() == Checks::None => {}
                StepAction::GetTask => self.get_task(step).await?,
                // The calls that probes cause are no part of the conversation that a trial breaks.
                StepAction::Probe if self.trial.is_some() => {}
                StepAction::Probe => self.probe(step).await?,
                StepAction::Received(check) => self.check_received(check).await?,
            }
        }
        Ok(())
    }

    /// Closes the capture, and fails if it could not be written whole.
    pub fn finish(self) -> Result<(), Problem> {
        self.tracer.finish().map(drop)
    }

    /// Reports, for each mock model, the first request of this attempt that its script lacked.
    pub fn uncovered_requests(&self) -> Vec<Mismatch> {
        let mut mismatches = Vec::new();
        for (index, (name, service)) in self.suite.file.services.iter().enumerate() {
            let Some(journal) = self.services.journal(index) else {
                continue;
            };
            if let Some(error) = journal.first_uncovered(self.earlier_requests[index]) {
                mismatches.push(Mismatch::new(
                    service.line,
                    format!("the script of {name}"),
                    "to cover every request",
                    error,
                ));
            }
        }
        mismatches
    }

    fn fill(&self, template: &Template) -> String {
        self.services.variables.fill_checked(template)
    }

    /// Returns the agent under test. It is discovered once, and again after a restart.
    async fn connect(&mut self, line: u32) -> StepResult<Connection> {
        if let Some(agent) = &self.agent {
            return Ok(agent.clone());
        }
        let lookup = self.tracer.connect(self.settings.clone()).await;
        let problem = match lookup.map_err(|problem| step_error(line, "connecting", problem))? {
            AgentLookup::Found(agent) => {
                for notice in &agent.notices {
                    (self.suite.note)(notice);
                }
                return Ok(self.agent.insert(agent).clone());
            }
            AgentLookup::Failed(run) => Problem::of_run(&run),
            AgentLookup::Interrupted => Problem::interrupted(),
        };
        let mismatch = Mismatch::new(line, "the agent", "to answer", problem.message);
        Err(mismatch.with_exit(problem.exit).into())
    }

    async fn restart(&mut self, service: &str) -> StepResult {
        self.agent = None;
        self.services.restart(service).await?;
        // A mock that restarts begins a new journal.
        if let Some(index) = self.suite.file.services.get_index_of(service) {
            self.earlier_requests[index] = 0;
        }
        Ok(())
    }
}

/// Lets `?` fail a step with a single mismatch.
impl From<Mismatch> for Vec<Mismatch> {
    fn from(mismatch: Mismatch) -> Self {
        vec![mismatch]
    }
}

/// Reports an error that kept a step from running.
fn step_error(line: u32, what: &str, problem: Problem) -> Mismatch {
    let actual = format!("{}; {}", problem.message, problem.help);
    Mismatch::new(line, what, "to work", actual).with_exit(problem.exit)
}

/// Fails the step if there is any mismatch.
fn require_none(mismatches: Vec<Mismatch>) -> StepResult {
    if mismatches.is_empty() {
        Ok(())
    } else {
        Err(mismatches)
    }
}
