use a2alab_check::count_of;
use a2alab_check::report::Failure;
use a2alab_client::{Prompt, Settings};
use a2alab_probe::{Bench, Outcome, ProbeReport, PushReceiver};
use a2alab_wire::capture::Ending;
use clap::Args;

use crate::args::{OutputArgs, TargetArgs};
use crate::console::{Console, note};
use crate::exit::Exit;
use crate::problem::Problem;
use crate::render::{Format, text};
use crate::signals::{self, Interrupt};
use crate::{live, talk};

/// Test what one stream cannot show: auth, bad requests, cancel, resubscribe and more
///
/// It uses your own prompt, says first how many messages it will send, and cancels the tasks that
/// it leaves running. A broken MUST fails, and a broken SHOULD warns. A prompt that takes a few
/// seconds lets it test cancel and resubscribe.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab probe 8000 -m \"Count slowly to twenty\"
  a2alab probe 8000 --dry-run
  a2alab probe 8000 --only cancel,resubscribe --transport rest -o probes.xml")]
pub struct Probe {
    /// The prompt [default: an example from the card, or a greeting]
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,

    /// Run only these probes (repeatable)
    #[arg(long, value_name = "PROBE", value_parser = a2alab_probe::Probe::find, value_delimiter = ',')]
    only: Vec<&'static a2alab_probe::Probe>,

    /// Leave out these probes (repeatable)
    #[arg(long, visible_alias = "allow", value_name = "PROBE", value_parser = a2alab_probe::Probe::find, value_delimiter = ',')]
    skip: Vec<&'static a2alab_probe::Probe>,

    /// Exit 1 on warnings too
    #[arg(long, value_name = "warnings", value_parser = ["warnings"], hide_possible_values = true)]
    deny: Option<String>,

    /// List the probes and count their messages, but send none
    #[arg(long)]
    dry_run: bool,

    /// Also test push notifications, with a receiver on this machine
    #[arg(long)]
    push: bool,

    /// Where the receiver listens
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    push_listen: std::net::SocketAddr,

    /// The URL at which the agent reaches the receiver, such as a tunnel's
    #[arg(long, value_name = "URL")]
    push_url: Option<url::Url>,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    output: OutputArgs,
}

impl Probe {
    pub fn run(self) -> Result<Exit, Problem> {
        let (settings, outputs) = (self.target.settings()?, self.output.resolve(None)?);
        if self.chosen().is_empty() {
            return Err(Problem::new("no probe is left to run", "check --only and --skip"));
        }
        let mut console = if outputs.stdout == Format::Text { Console::stdout() } else { Console::stderr() };
        let (report, exit) =
            signals::block_on(1, async |interrupt| self.probe(settings, &mut console, &interrupt).await)?;
        if !report.probes.is_empty() && !self.dry_run {
            console.write(&text::probe::summary(&report));
        }
        report.error.iter().for_each(|failure| Problem::new(&failure.message, &failure.help).print());
        let is_denied = self.deny.is_some() && report.count(Outcome::Warn) > 0;
        let exit = exit.max(if report.passed() && !is_denied { Exit::Passed } else { Exit::Failed });
        outputs.write_all_but_text(&report).and(console.finish()).map(|()| exit)
    }

    fn chosen(&self) -> Vec<&'static a2alab_probe::Probe> {
        let is_in = |list: &[&a2alab_probe::Probe], id| list.iter().any(|probe| probe.id == id);
        let is_chosen = |id| (self.only.is_empty() || is_in(&self.only, id)) && !is_in(&self.skip, id);
        a2alab_probe::ALL.iter().filter(|probe| is_chosen(probe.id)).collect()
    }

    async fn probe(
        &self,
        settings: Settings,
        console: &mut Console,
        interrupt: &Interrupt,
    ) -> Result<(ProbeReport, Exit), Problem> {
        let mut report = ProbeReport::new(settings.address.to_string(), None);
        let (bench, obstacle) = match interrupt.unless(self.set_up(settings, console)).await {
            Ok(ready) => ready,
            Err(Problem { message, help, exit }) if exit > Exit::Usage => {
                report.error = Some(Failure { kind: exit.as_ending(), message, help });
                return Ok((report, exit));
            }
            Err(problem) => return Err(problem),
        };
        let (probes, view) = (self.chosen(), console.view(self.output.verbose));
        report = ProbeReport::new(report.source, Some(bench.protocol()));
        report.error = obstacle;
        if report.error.is_none() {
            note(&format!(
                "sending up to {}, each of which the agent may bill",
                count_of(bench.budget(&probes), "message")
            ));
        }
        for probe in probes {
            let is_stopped = report
                .error
                .as_ref()
                .is_some_and(|it| it.kind != Ending::NoToken || probe.id != "auth-required");
            let probed = match () {
                () if self.dry_run => bench.skipped(probe, probe.summary),
                () if is_stopped => bench.skipped(probe, "it could not be run"),
                () => interrupt.unless(async { Ok(bench.run(probe).await) }).await.unwrap_or_else(
                    |Problem { message, help, .. }| {
                        report.error = Some(Failure { kind: Ending::Interrupted, message, help });
                        bench.skipped(probe, "it was interrupted")
                    },
                ),
            };
            if !is_stopped {
                console.write(&text::probe::line(&probed, view));
            }
            report.probes.push(probed);
        }
        for id in bench.clean_up().await {
            note(&format!("the task {id} could not be canceled, and may still be running"));
        }
        report.messages_sent = bench.messages_sent();
        let exit = report.error.as_ref().map_or(Exit::Passed, |failure| Exit::of_ending(failure.kind));
        Ok((report, exit))
    }

    async fn set_up(
        &self,
        settings: Settings,
        console: &mut Console,
    ) -> Result<(Bench, Option<Failure>), Problem> {
        let agent = talk::connect(settings).await?.client;
        let protocol = agent.speech().protocol().ok_or_else(|| {
            Problem::new(
                format_args!("{} is not A2A, and the probes test A2A", agent.speech()),
                "`a2alab trace` judges its replies",
            )
        })?;
        console.write(&(text::agent_heading(&agent) + "\n"));
        let prompt = Prompt::of_text(&live::texts_or_example(self.message.as_slice(), &agent).concat());
        let wants_push =
            self.push || self.push_url.is_some() || self.only.iter().any(|probe| probe.id == "push");
        let push = wants_push.then(|| PushReceiver {
            host: self.push_listen.ip().to_string(),
            port: self.push_listen.port(),
            url: self.push_url.as_ref().map(ToString::to_string),
        });
        Ok(Bench::new(agent, protocol, prompt, push).await)
    }
}
