//! Plays the steps of one case, once.

mod probe_step;
mod service_calls;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2alab_check::Options;
use a2alab_check::calls::CallJudge;
use a2alab_check::report::{Run, Severity};
use a2alab_check::rules::{conversations, delivery, protocol};
use a2alab_check::traces::TraceJudge;
use a2alab_client::{Connection, Prompt};
use a2alab_http::Settings;
use a2alab_runner::{AgentLookup, CaptureFile, Problem, Tracer};
use a2alab_wire::a2a::request::{A2aRequest, Waiting};
use a2alab_wire::a2a::types::Part;
use a2alab_wire::decoder::Event;

use crate::expectations::{self, ObservedReply};
use crate::file::{Case, CaseStep, Expect, Located, StepAction, Template};
use crate::inner_calls::InnerCalls;
use crate::loaded::LoadedSuite;
use crate::report::{Mismatch, quoted};
use crate::services::Services;
use crate::variant_run::VariantRun;

/// The most metadata values that are kept of one reply, which bounds the memory of a long stream.
const MAX_METADATA: usize = 10_000;

/// The most bytes of a reply's timeline that are kept for the report.
const MAX_TIMELINE_SIZE: usize = 4 * a2alab_wire::MIB;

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

/// How an attempt differs that is a trial, or that one is compared with.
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

    /// Sends a request and reads the whole reply.
    ///
    /// `earlier_artifacts` holds the artifact texts that the task had before this turn.
    async fn exchange(
        &mut self,
        agent: &Connection,
        request: A2aRequest,
        earlier_artifacts: &[String],
    ) -> ObservedReply {
        let mut metadata = Vec::new();
        let mut keep_metadata = |event: &Event<'_>| {
            event.each_metadata(|json| {
                if metadata.len() < MAX_METADATA {
                    metadata.push(json.into());
                }
            });
        };
        let mut traced = self.tracer.start(agent, request);
        while traced.next_visiting(&mut keep_metadata).await.is_some() {}
        let mut run = traced.finish().await;
        let reader = traced.exchange.analysis.reader;
        run.details.cut_timeline(MAX_TIMELINE_SIZE);
        self.calls += 1;
        let number = self.calls;
        let inner_runs = self.take_inner_calls().await;
        self.judge.add(number, &mut run);
        let mut runs = vec![run];
        runs.extend(inner_runs);
        self.traces.judge(&mut runs);
        (self.on_calls)(&runs);
        if self.trial.is_some() && runs[0].details.is_message {
            self.turns.push(runs.clone());
        }
        let mut run = runs.remove(0);
        for inner in &runs {
            self.pass_up_findings(inner, Some(&mut run));
        }
        ObservedReply {
            run,
            answer: reader.answer(earlier_artifacts),
            reader,
            metadata,
        }
    }

    /// Notes the reply's warnings, and lists the ways in which it is not as the step expects.
    fn check_reply(&mut self, step: &CaseStep, reply: &ObservedReply, line: u32) -> Vec<Mismatch> {
        for finding in &reply.run.findings {
            if finding.severity == Severity::Warning {
                let message = finding.message_with_evidence();
                self.notes
                    .push(format!("warning[{}]: {message}", finding.rule));
            }
        }
        let default = Expect::default();
        let expect = step.expect.as_ref().unwrap_or(&default);
        let variables = &self.services.variables;
        match (self.checks(), &reply.run.error) {
            (Checks::All, _) => expectations::check(expect, reply, line, variables, true),
            (Checks::Expectations, None) => {
                expectations::check(expect, reply, line, variables, false)
            }
            (_, Some(_)) => expectations::check(&default, reply, line, variables, false),
            (Checks::None, None) => Vec::new(),
        }
    }

    /// Builds the message of a `send` step, with its data, files and metadata.
    fn build_prompt(&self, text: &Template, step: &CaseStep) -> StepResult<Prompt> {
        let mut prompt = Prompt {
            metadata: step.metadata.clone(),
            ..Prompt::of_text(&self.fill(text))
        };
        if let Some(data) = &step.data {
            prompt.parts.push(Part::Data(data.clone()));
        }
        for file in &step.files.0 {
            let mut location = self.fill(file);
            if !location.contains("://") {
                location = self.suite.folder.join(location).display().to_string();
            }
            let part = a2alab_runner::attachment(&location)
                .map_err(|problem| step_error(file.line, "reading the file", problem))?;
            prompt.parts.push(part);
        }
        Ok(prompt)
    }

    async fn send(&mut self, text: &Template, step: &Located<CaseStep>) -> StepResult {
        let agent = self.connect(step.line).await?;
        let mut prompt = self.build_prompt(text, step)?;
        a2alab_client::api::require_parts(&prompt.parts, agent.wire_protocol())
            .map_err(|error| step_error(step.line, "the message", error.into()))?;

        // The message continues the context, and also the task if that waits for input.
        let mut earlier_artifacts = Vec::new();
        if let Some(last) = &self.last_reply {
            prompt.ids = last.reader.ids();
            prompt
                .earlier_turn
                .clone_from(&last.run.details.earlier_turn);
            let state = last.reader.task_state();
            if state.is_some_and(|state| state.is_interrupted()) {
                earlier_artifacts = last.reader.artifact_texts();
            } else {
                prompt.ids.task = None;
            }
        }
        let waiting = if step.stream.unwrap_or(agent.streams()) {
            Waiting::Stream
        } else {
            Waiting::Block
        };
        let request = A2aRequest::Send(prompt.into_outgoing(waiting));
        let reply = self.exchange(&agent, request, &earlier_artifacts).await;

        let mismatches = self.check_reply(step, &reply, text.line);
        self.runs.push(reply.run.clone());
        self.last_reply = Some(reply);
        require_none(mismatches)
    }

    async fn get_task(&mut self, step: &Located<CaseStep>) -> StepResult {
        let task_id = self
            .last_reply
            .as_ref()
            .and_then(|last| last.reader.ids().task)
            .ok_or_else(|| {
                Mismatch::new(
                    step.line,
                    "the case so far",
                    "to have a task",
                    "it has none",
                )
            })?;
        let agent = self.connect(step.line).await?;
        let mut stored = self.exchange(&agent, A2aRequest::Get(task_id), &[]).await;

        // The `send` step has already checked how the task ended, so only these rules apply.
        let rules = [
            &protocol::rpc_error::RULE,
            &delivery::http_status::RULE,
            &protocol::schema::RULE,
            &conversations::history_lost::RULE,
        ];
        stored
            .run
            .findings
            .retain(|finding| rules.iter().any(|rule| finding.is(rule)));
        require_none(self.check_reply(step, &stored, step.line))?;

        if step.expect.is_none()
            && let Some(last) = &self.last_reply
            && (last.run.state != stored.run.state || last.run.answer != stored.run.answer)
        {
            let expected = describe_task(&last.run);
            let actual = describe_task(&stored.run);
            return Err(Mismatch::new(step.line, "the stored task", expected, actual).into());
        }
        Ok(())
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

fn describe_task(run: &Run) -> String {
    let state = run.state.as_deref().unwrap_or("no task");
    format!("{state}, with {}", quoted(&run.answer))
}
