//! Plays one case once.

use a2alab_check::report::{Run, Severity};
use a2alab_check::rules::{delivery, protocol};
use a2alab_check::{Options, count_of};
use a2alab_client::{Connection, Prompt};
use a2alab_http::Settings;
use a2alab_probe::{Bench, Outcome, Probe};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{CaptureFile, Exit, Lookup, Problem, Tracer};
use a2alab_wire::a2a::request::{A2aRequest, Waiting};
use a2alab_wire::a2a::types::Part;
use a2alab_wire::decoder::Event;

use super::Plan;
use super::expectations::{Judge, Observed, quoted};
use super::file::{Action, At, Case, Expect, Received, Step, Text};
use super::report::Mismatch;
use super::services::Services;

/// Keeps the metadata of a long stream within bounds.
const MAX_METADATA: usize = 10_000;

pub struct Attempt<'a> {
    plan: &'a Plan,
    services: &'a Services<'a>,
    settings: Settings,
    tracer: Tracer,
    agent: Option<Connection>,
    last: Option<Observed>,
    /// How many calls each mock had had when the case began.
    journal_starts: Vec<Option<u64>>,
    pub runs: Vec<Run>,
    pub notes: Vec<String>,
}

type Checked<T = ()> = Result<T, Vec<Mismatch>>;

fn stopped(
    line: u32,
    what: &str,
    Problem {
        message,
        help,
        exit,
        ..
    }: Problem,
) -> Vec<Mismatch> {
    vec![Mismatch::new(line, what, "to work", format!("{message}; {help}")).exiting(exit)]
}

fn unless_any(mismatches: Vec<Mismatch>) -> Checked {
    if mismatches.is_empty() {
        Ok(())
    } else {
        Err(mismatches)
    }
}

impl<'a> Attempt<'a> {
    pub fn new(
        (plan, services): (&'a Plan, &'a Services<'a>),
        (settings, options): (Settings, Options),
        capture: CaptureFile,
        interrupt: Interrupt,
    ) -> Self {
        let (tracer, journal_starts) = (
            Tracer::new(
                Options {
                    keep_task: true,
                    ..options
                },
                Some(capture),
                interrupt,
            ),
            services.journals(|_, it| it.total()),
        );
        Self {
            plan,
            services,
            settings,
            tracer,
            agent: None,
            last: None,
            journal_starts,
            runs: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Stops at the first step that fails, since the later ones build on it.
    pub async fn play(&mut self, case: &Case) -> Checked {
        for step in &case.steps {
            match step
                .action()
                .map_err(|why| vec![Mismatch::new(step.line, "the step", "to be sound", why)])?
            {
                Action::Send(text) => self.send(text, step).await?,
                Action::GetTask => self.get_task(step).await?,
                Action::Restart(name) => {
                    self.agent = None;
                    self.services
                        .restart(name)
                        .await
                        .map_err(|mismatch| vec![mismatch])?;
                    if let Some(index) = self.plan.suite.services.get_index_of(&name.value) {
                        self.journal_starts[index] = Some(0);
                    }
                }
                Action::Probe => self.probe(step).await?,
                Action::Received(received) => self.received(received)?,
            }
        }
        Ok(())
    }

    /// What the mock models were asked since the case began, and had no reply for.
    pub fn uncovered(&self) -> Vec<Mismatch> {
        let all = self
            .services
            .journals(|index, journal| journal.uncovered(self.journal_starts[index].unwrap_or(0)));
        let named = all.into_iter().zip(&self.plan.suite.services).filter_map(
            |(errors, (name, service))| {
                Some(Mismatch::new(
                    service.line,
                    format!("the script of {name}"),
                    "to cover every request",
                    errors?.into_iter().next()?,
                ))
            },
        );
        named.collect()
    }

    fn fill(&self, text: &Text) -> String {
        self.services.variables.fill(text).unwrap_or_default()
    }

    /// The agent under test. It is looked for once, and again after a restart.
    async fn agent(&mut self, line: u32) -> Checked<Connection> {
        if let Some(agent) = &self.agent {
            return Ok(agent.clone());
        }
        let lookup = self.tracer.connect(self.settings.clone()).await;
        let problem = match lookup.map_err(|problem| stopped(line, "connecting", problem))? {
            Lookup::Found(agent) => {
                for notice in &agent.notices {
                    (self.plan.note)(notice);
                }
                return Ok(self.agent.insert(agent).clone());
            }
            Lookup::Failed(run) => Problem::of_run(&run),
            Lookup::Interrupted => Problem::interrupted(),
        };
        Err(vec![
            Mismatch::new(line, "the agent", "to answer", problem.message).exiting(problem.exit),
        ])
    }

    /// `earlier` holds the artifact texts that the task had before this turn.
    async fn observe(
        &mut self,
        agent: &Connection,
        request: A2aRequest,
        earlier: &[String],
    ) -> Observed {
        let mut metadata = Vec::new();
        let mut keep_metadata = |event: &Event<'_>| {
            event.each_metadata(|json| {
                if metadata.len() < MAX_METADATA {
                    metadata.push(json.to_value());
                }
            });
        };
        let mut traced = self.tracer.start(agent, request);
        while traced.next_visiting(&mut keep_metadata).await.is_some() {}
        let run = traced.finish().await;
        let reader = traced.exchange.analysis.reader;
        Observed {
            run,
            answer: reader.answer(earlier),
            reader,
            metadata,
        }
    }

    async fn send(&mut self, text: &Text, step: &At<Step>) -> Checked {
        let agent = self.agent(step.line).await?;
        let mut prompt = Prompt {
            metadata: step.metadata.clone(),
            ..Prompt::of_text(&self.fill(text))
        };
        prompt.parts.extend(step.data.clone().map(Part::Data));
        for file in &step.files.0 {
            let place = self.fill(file);
            let place = if place.contains("://") {
                place
            } else {
                self.plan.folder.join(place).display().to_string()
            };
            prompt.parts.push(
                a2alab_runner::attachment(&place)
                    .map_err(|problem| stopped(file.line, "reading the file", problem))?,
            );
        }
        a2alab_client::api::require_parts(&prompt.parts, agent.speech())
            .map_err(|error| stopped(step.line, "the message", error.into()))?;
        let mut earlier = Vec::new();
        if let Some(Observed { reader: last, .. }) = &self.last {
            prompt.ids = last.ids();
            if last
                .task_state()
                .is_some_and(|state| state.is_interrupted())
            {
                earlier = last.artifact_texts();
            } else {
                prompt.ids.task = None;
            }
        }
        let waiting = if step.stream.unwrap_or(agent.streams()) {
            Waiting::Stream
        } else {
            Waiting::Block
        };
        let seen = self
            .observe(
                &agent,
                A2aRequest::Send(prompt.into_outgoing(waiting)),
                &earlier,
            )
            .await;
        let mismatches = Judge::judge(
            step.expect.as_ref().unwrap_or(&Expect::default()),
            &seen,
            text.line,
            &self.services.variables,
        );
        let warnings = seen
            .run
            .findings
            .iter()
            .filter(|finding| finding.severity == Severity::Warning);
        self.notes.extend(
            warnings.map(|finding| format!("warning[{}]: {}", finding.rule, finding.message)),
        );
        self.runs.push(seen.run.clone());
        self.last = Some(seen);
        unless_any(mismatches)
    }

    async fn get_task(&mut self, step: &At<Step>) -> Checked {
        let id = self.last.as_ref().and_then(|last| last.reader.ids().task);
        let id = id.ok_or_else(|| {
            vec![Mismatch::new(
                step.line,
                "the case so far",
                "to have a task",
                "it has none",
            )]
        })?;
        let agent = self.agent(step.line).await?;
        let mut stored = self.observe(&agent, A2aRequest::Get(id), &[]).await;
        // How the task ended was judged when it did.
        let still_judged = [
            &protocol::rpc_error::RULE,
            &delivery::http_status::RULE,
            &protocol::schema::RULE,
        ];
        stored
            .run
            .findings
            .retain(|finding| still_judged.iter().any(|rule| finding.is(rule)));
        let mut mismatches = Judge::judge(
            step.expect.as_ref().unwrap_or(&Expect::default()),
            &stored,
            step.line,
            &self.services.variables,
        );
        let summary = |it: &Observed| {
            format!(
                "{}, with {}",
                it.run.state.as_deref().unwrap_or("no task"),
                quoted(&it.run.answer)
            )
        };
        if let (Some(last), None, true) = (&self.last, &step.expect, mismatches.is_empty())
            && (&last.run.state, &last.run.answer) != (&stored.run.state, &stored.run.answer)
        {
            mismatches.push(Mismatch::new(
                step.line,
                "the stored task",
                summary(last),
                summary(&stored),
            ));
        }
        unless_any(mismatches)
    }

    async fn probe(&mut self, step: &At<Step>) -> Checked {
        let agent = self.agent(step.line).await?;
        let not_a2a = || {
            vec![Mismatch::new(
                step.line,
                "the agent",
                "to speak A2A",
                agent.speech().to_string(),
            )]
        };
        let protocol = agent.speech().a2a().ok_or_else(not_a2a)?;
        let given: Vec<_> = step.prompt.iter().map(|prompt| self.fill(prompt)).collect();
        let prompt = Prompt::of_text(&a2alab_runner::texts_or_example(&given, &agent).concat());
        let (bench, obstacle) = Bench::new(agent, protocol, prompt, Some(Default::default())).await;
        if let Some(failure) = obstacle {
            return Err(vec![
                Mismatch::new(step.line, "the agent", "to answer", failure.message)
                    .exiting(Exit::of_ending(failure.kind)),
            ]);
        }
        let mut mismatches = Vec::new();
        let is_named = |probe: &&Probe| {
            step.probe
                .0
                .iter()
                .any(|name| name.value == probe.id || name.value == "all")
        };
        for probe in a2alab_probe::ALL.iter().filter(is_named) {
            let probed = bench.run(probe).await;
            match probed.outcome {
                Outcome::Pass => {}
                Outcome::Fail => mismatches.push(Mismatch::new(
                    step.line,
                    format!("the probe {}", probe.id),
                    "to pass",
                    probed.detail,
                )),
                outcome => self
                    .notes
                    .push(format!("{outcome}[{}]: {}", probe.id, probed.detail)),
            }
        }
        bench.clean_up().await;
        unless_any(mismatches)
    }

    fn received(
        &self,
        Received {
            service,
            count,
            contains,
            absent,
        }: &Received,
    ) -> Checked {
        let all = self
            .services
            .journals(|index, journal| journal.received(self.journal_starts[index].unwrap_or(0)));
        let texts = self
            .plan
            .suite
            .services
            .get_index_of(&service.value)
            .and_then(|index| all.into_iter().nth(index)?);
        let what = format!("what {} received", service.value);
        let texts = texts.ok_or_else(|| {
            vec![Mismatch::new(
                service.line,
                &what,
                "a journal",
                "a replay keeps none",
            )]
        })?;
        let (mut mismatches, came) = (Vec::new(), count_of(texts.len(), "request"));
        match count {
            Some(count) if count.value != texts.len() => mismatches.push(Mismatch::new(
                count.line,
                &what,
                count_of(count.value, "request"),
                &came,
            )),
            None if texts.is_empty() => {
                mismatches.push(Mismatch::new(service.line, &what, "a request", &came))
            }
            _ => {}
        }
        for (wanted, should_be_there) in contains
            .0
            .iter()
            .map(|it| (it, true))
            .chain(absent.0.iter().map(|it| (it, false)))
        {
            let filled = self.fill(wanted);
            let holder = texts.iter().find(|text| text.contains(&filled));
            if holder.is_some() != should_be_there {
                let expected = format!(
                    "{} contain {}",
                    if should_be_there { "to" } else { "not to" },
                    quoted(&filled)
                );
                let actual = holder.or(texts.last()).map_or(came.clone(), |text| {
                    format!("{came}, such as {}", quoted(text))
                });
                mismatches.push(Mismatch::new(wanted.line, &what, expected, actual));
            }
        }
        unless_any(mismatches)
    }
}
