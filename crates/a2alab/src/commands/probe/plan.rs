//! Runs the probes, once the flags or a tool's arguments have chosen them.

use a2alab_capture::Ending;
use a2alab_check::count_of;
use a2alab_check::report::Failure;
use a2alab_client::Prompt;
use a2alab_http::Settings;
use a2alab_probe::{Bench, Probe, ProbeReport, PushReceiver};
use a2alab_report::text;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem};

use crate::console::{Console, note};
use crate::talk;

pub struct Plan {
    pub probes: Vec<&'static Probe>,
    pub message: Option<String>,
    pub push: Option<PushReceiver>,
    pub dry_run: bool,
    pub verbose: bool,
}

impl Plan {
    /// An empty `only` means all.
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
            dry_run: false,
            verbose: false,
        }
    }

    pub async fn run(
        &self,
        settings: Settings,
        console: &mut Console,
        interrupt: &Interrupt,
    ) -> Result<(ProbeReport, Exit), Problem> {
        let mut report = ProbeReport::new(settings.address.to_string(), None);
        let (bench, obstacle) = match interrupt.unless(self.set_up(settings, console)).await {
            Ok(ready) => ready,
            Err(Problem {
                message,
                help,
                exit,
                ..
            }) if exit > Exit::Usage => {
                report.error = Some(Failure {
                    kind: exit.as_ending(),
                    message,
                    help,
                });
                return Ok((report, exit));
            }
            Err(problem) => return Err(problem),
        };
        let (probes, view) = (&self.probes, console.view(self.verbose));
        report = ProbeReport::new(report.source, Some(bench.protocol()));
        report.error = obstacle;
        if report.error.is_none() {
            note(&format!(
                "sending up to {}, each of which the agent may bill",
                count_of(bench.budget(probes), "message")
            ));
        }
        for probe in probes {
            let is_stopped = report.error.as_ref().is_some_and(|it| {
                it.kind != Ending::CredentialsRefused || probe.id != "auth-required"
            });
            let probed = match () {
                () if self.dry_run => bench.skipped(probe, probe.summary),
                () if is_stopped => bench.skipped(probe, "it could not be run"),
                () => interrupt
                    .unless(async { Ok(bench.run(probe).await) })
                    .await
                    .unwrap_or_else(|Problem { message, help, .. }| {
                        report.error = Some(Failure {
                            kind: Ending::Interrupted,
                            message,
                            help,
                        });
                        bench.skipped(probe, "it was interrupted")
                    }),
            };
            if !is_stopped {
                console.write(&text::probe::line(&probed, view));
            }
            report.probes.push(probed);
        }
        for id in bench.clean_up().await {
            note(&format!(
                "the task {id} could not be canceled, and may still be running"
            ));
        }
        report.messages_sent = bench.messages_sent();
        let exit = report
            .error
            .as_ref()
            .map_or(Exit::Passed, |failure| Exit::of_ending(failure.kind));
        Ok((report, exit))
    }

    async fn set_up(
        &self,
        settings: Settings,
        console: &mut Console,
    ) -> Result<(Bench, Option<Failure>), Problem> {
        let agent = talk::connect(settings).await?.client;
        let protocol = agent.speech().a2a().ok_or_else(|| {
            Problem::new(
                format_args!("{} is not A2A, and the probes test A2A", agent.speech()),
                "`a2alab trace` judges its replies",
            )
        })?;
        console.write(&(text::agent_heading(&agent) + "\n"));
        let prompt = Prompt::of_text(
            &a2alab_runner::texts_or_example(self.message.as_slice(), &agent).concat(),
        );
        Ok(Bench::new(agent, protocol, prompt, self.push.clone()).await)
    }
}
