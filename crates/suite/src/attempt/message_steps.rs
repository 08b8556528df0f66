//! Plays the steps `send` and `get_task`.

use a2alab_check::EarlierArtifact;
use a2alab_check::report::{Run, Severity};
use a2alab_check::rules::{conversations, delivery, protocol};
use a2alab_client::{Connection, Prompt};
use a2alab_wire::a2a::request::A2aRequest;
use a2alab_wire::a2a::types::Part;
use a2alab_wire::decoder::Event;

use super::{CaseAttempt, Checks, StepResult, require_none, step_error};
use crate::expectations::{self, ObservedReply};
use crate::file::{CaseStep, Expect, Located, Template};
use crate::report::{Mismatch, quoted};

/// The most metadata values that are kept of one reply, which bounds the memory of a long stream.
const MAX_METADATA: usize = 10_000;

/// The most bytes of a reply's timeline that are kept for the report.
const MAX_TIMELINE_SIZE: usize = 4 * a2alab_wire::MIB;

impl CaseAttempt<'_> {
    /// Sends a request and reads the whole reply.
    ///
    /// `earlier_artifacts` holds the artifacts that the task had before this turn.
    async fn exchange(
        &mut self,
        agent: &Connection,
        request: A2aRequest,
        earlier_artifacts: &[EarlierArtifact],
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

    pub(super) async fn send(&mut self, text: &Template, step: &Located<CaseStep>) -> StepResult {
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
                earlier_artifacts = last.reader.artifacts_left();
            } else {
                prompt.ids.task = None;
            }
        }
        let request = A2aRequest::Send(prompt.into_outgoing(agent.waiting(step.stream)));
        let reply = self.exchange(&agent, request, &earlier_artifacts).await;

        let mismatches = self.check_reply(step, &reply, text.line);
        self.runs.push(reply.run.clone());
        self.last_reply = Some(reply);
        require_none(mismatches)
    }

    pub(super) async fn get_task(&mut self, step: &Located<CaseStep>) -> StepResult {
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
}

fn describe_task(run: &Run) -> String {
    let state = run.state.as_deref().unwrap_or("no task");
    format!("{state}, with {}", quoted(&run.answer))
}
