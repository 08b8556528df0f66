//! Runs the probes, once the flags or a tool's arguments have chosen them.

use a2alab_capture::{Ending, Record};
use a2alab_check::report::Failure;
use a2alab_check::{Options, count_of};
use a2alab_client::Prompt;
use a2alab_http::Settings;
use a2alab_probe::{Probe, ProbeContext, ProbeReport, ProbeSettings, PushReceiver};
use a2alab_report::text;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{CaptureFile, Exit, Problem};

use crate::console::{Console, note};
use crate::talk;

/// The probes to run, and how to run them.
pub struct ProbePlan {
    pub probes: Vec<&'static Probe>,
    pub message: Option<String>,
    pub push: Option<PushReceiver>,
    pub options: Options,
    pub dry_run: bool,
    pub verbose: bool,
}

impl ProbePlan {
    /// Plans the probes in `only`, or all if that is empty, except for those in `skip`.
    pub fn of(only: &[&Probe], skip: &[&Probe]) -> Self {
        let is_in = |list: &[&Probe], id| list.iter().any(|probe| probe.id == id);
        let is_chosen = |id| (only.is_empty() || is_in(only, id)) && !is_in(skip, id);
        let probes = a2alab_probe::ALL
            .iter()
            .filter(|probe| is_chosen(probe.id))
            .collect();
        Self {
            probes,
            message: None,
            push: None,
            options: Options::default(),
            dry_run: false,
            verbose: false,
        }
    }

    /// Runs the probes. As each one ends, it prints a line on `console` and saves its exchanges in
    /// `capture`. The exit code says only what kept the probes from running.
    pub async fn run(
        &self,
        settings: Settings,
        console: &mut Console,
        mut capture: Option<&mut CaptureFile>,
        interrupt: &Interrupt,
    ) -> Result<(ProbeReport, Exit), Problem> {
        let source = settings.address.to_string();
        let (context, failure) = match interrupt
            .or_interrupted(self.set_up(settings, console, capture.as_deref_mut()))
            .await
        {
            Ok(ready) => ready,
            Err(problem) if problem.exit > Exit::Usage => {
                let exit = problem.exit;
                let mut report = ProbeReport::new(source, None);
                report.error = Some(failure_of(problem));
                return Ok((report, exit));
            }
            Err(problem) => return Err(problem),
        };
        let mut save_exchanges = || {
            if let Some(capture) = &mut capture {
                for record in context.take_records() {
                    capture.write(&record);
                }
            }
        };
        let view = console.view(self.verbose);
        let mut report = ProbeReport::new(source, Some(context.protocol()));
        report.dry_run = self.dry_run;
        report.error = failure;
        report.denies_warnings = self.options.deny_warnings;
        if report.error.is_none() {
            let messages = count_of(context.budget(&self.probes), "message");
            note(&format!(
                "sending up to {messages}, each of which the agent may bill"
            ));
        }
        for probe in &self.probes {
            let is_blocked = report
                .error
                .as_ref()
                .is_some_and(|failure| blocks(failure, probe));
            let result = if self.dry_run {
                context.skipped(probe, probe.summary)
            } else if is_blocked {
                context.skipped(probe, "it could not be run")
            } else {
                match interrupt
                    .or_interrupted(async { Ok(context.run(probe).await) })
                    .await
                {
                    Ok(result) => result,
                    Err(interrupted) => {
                        report.error = Some(failure_of(interrupted));
                        context.skipped(probe, "it was interrupted")
                    }
                }
            };
            if !is_blocked {
                console.write(&text::probe::line(&result, view));
            }
            report.probes.push(result);
            save_exchanges();
        }
        for id in context.clean_up().await {
            note(&format!(
                "the task {id} could not be canceled, and may still be running"
            ));
        }
        save_exchanges();
        report.findings = context.findings();
        report.messages_sent = context.messages_sent();
        let exit = match &report.error {
            Some(failure) => Exit::of_ending(failure.kind),
            None => Exit::Passed,
        };
        Ok((report, exit))
    }

    /// Connects to the agent. Returns what the probes run on, and the failure that keeps them from
    /// running, if there is one.
    async fn set_up(
        &self,
        settings: Settings,
        console: &mut Console,
        capture: Option<&mut CaptureFile>,
    ) -> Result<(ProbeContext, Option<Failure>), Problem> {
        let agent = talk::connect(settings).await?.client;
        let protocol = agent.wire_protocol().a2a().ok_or_else(|| {
            Problem::new(
                format_args!(
                    "{} is not A2A, and the probes test A2A",
                    agent.wire_protocol()
                ),
                "`a2alab trace` judges its replies",
            )
        })?;
        console.write(&(text::agent_heading(&agent) + "\n"));
        let texts = a2alab_runner::texts_or_example(self.message.as_slice(), &agent);
        let settings = ProbeSettings {
            prompt: Prompt::of_text(&texts.concat()),
            push: self.push.clone(),
            options: self.options.clone(),
            keeps_records: capture.is_some(),
        };
        if let Some((capture, card)) = capture.zip(agent.card.as_ref()) {
            capture.write(&Record::Card(card.json.clone()));
        }
        Ok(ProbeContext::new(agent, protocol, settings).await)
    }
}

/// Whether `failure` keeps `probe` from running. The probe for authentication needs no valid
/// credentials, so it runs even if ours were refused.
fn blocks(failure: &Failure, probe: &Probe) -> bool {
    failure.kind != Ending::CredentialsRefused || probe.id != "auth-required"
}

fn failure_of(problem: Problem) -> Failure {
    Failure {
        kind: problem.exit.as_ending(),
        message: problem.message,
        help: problem.help,
    }
}
