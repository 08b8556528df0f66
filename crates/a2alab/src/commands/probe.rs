//! The `probe` command.

use std::net::{Ipv4Addr, SocketAddr};

use a2alab_probe::PushReceiver;
use a2alab_report::text;
use a2alab_runner::{Exit, Problem, signals};
use clap::Args;

use crate::args::{OutputArgs, TargetArgs};
use crate::console::print_problem;
use crate::output::TextReport;
use crate::workflows::probe::ProbePlan;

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
pub struct ProbeCommand {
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

    /// Where the receiver listens; implies --push [default: a free port on 127.0.0.1]
    #[arg(long, value_name = "IP:PORT")]
    push_listen: Option<SocketAddr>,

    /// The URL at which the agent reaches the receiver, such as a tunnel's; implies --push
    #[arg(long, value_name = "URL")]
    push_url: Option<url::Url>,

    #[command(flatten)]
    target: TargetArgs,

    /// The prompt, as with -m
    #[arg(value_name = "MESSAGE")]
    text: Option<String>,

    #[command(flatten)]
    output: OutputArgs,
}

impl ProbeCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let (settings, mut texts) = self.target.resolve(self.text.clone())?;
        texts.extend(self.message.clone());
        if texts.len() > 1 {
            return Err(Problem::new(
                "the probes use one prompt",
                "give it once, in quotes",
            ));
        }
        let plan = self.plan(texts.pop());
        let outputs = self.output.resolve()?;
        if plan.probes.is_empty() {
            return Err(Problem::new(
                "no probe is left to run",
                "check --only and --skip",
            ));
        }
        let mut console = outputs.progress_console();
        let (mut report, exit) = signals::block_on(1, async |interrupt| {
            plan.run(settings, &mut console, &interrupt).await
        })?;
        report.denies_warnings = self.deny.is_some();
        if !report.probes.is_empty() && !self.dry_run {
            console.write(&text::probe::summary(&report));
        }
        if let Some(failure) = &report.error {
            print_problem(&Problem::from(failure));
        }
        let exit = exit.max(Exit::passed_if(report.passed()));
        let problem = console.finish().err();
        Ok(outputs.conclude(report, exit, problem, TextReport::AlreadyPrinted))
    }

    fn plan(&self, message: Option<String>) -> ProbePlan {
        let wants_push = self.push
            || self.push_url.is_some()
            || self.push_listen.is_some()
            || self.only.iter().any(|probe| probe.id == "push");
        let listen = self.push_listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        let push = wants_push.then(|| PushReceiver {
            host: listen.ip().to_string(),
            port: listen.port(),
            url: self.push_url.as_ref().map(ToString::to_string),
        });
        ProbePlan {
            message,
            push,
            dry_run: self.dry_run,
            verbose: self.output.verbose,
            ..ProbePlan::of(&self.only, &self.skip)
        }
    }
}
