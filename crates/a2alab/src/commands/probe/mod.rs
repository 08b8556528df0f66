mod plan;

use std::net::{Ipv4Addr, SocketAddr};

use a2alab_probe::{Outcome, PushReceiver};
use a2alab_report::{Format, text};
use a2alab_runner::{Exit, Problem, signals};
use clap::Args;
pub use plan::Plan;

use crate::args::{OutputArgs, TargetArgs};
use crate::console::{Console, print_problem};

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

impl Probe {
    pub fn run(self) -> Result<Exit, Problem> {
        let (settings, mut texts) = self.target.resolve(self.text.clone())?;
        texts.extend(self.message.clone());
        if texts.len() > 1 {
            return Err(Problem::new(
                "the probes use one prompt",
                "give it once, in quotes",
            ));
        }
        let (plan, outputs) = (self.plan(texts.pop()), self.output.resolve(None)?);
        if plan.probes.is_empty() {
            return Err(Problem::new(
                "no probe is left to run",
                "check --only and --skip",
            ));
        }
        let mut console = if outputs.stdout == Format::Text {
            Console::stdout()
        } else {
            Console::stderr()
        };
        let (report, exit) = signals::block_on(1, async |interrupt| {
            plan.run(settings, &mut console, &interrupt).await
        })?;
        if !report.probes.is_empty() && !self.dry_run {
            console.write(&text::probe::summary(&report));
        }
        report
            .error
            .iter()
            .for_each(|failure| print_problem(&Problem::new(&failure.message, &failure.help)));
        let is_denied = self.deny.is_some() && report.count(Outcome::Warn) > 0;
        let exit = exit.max(if report.passed() && !is_denied {
            Exit::Passed
        } else {
            Exit::Failed
        });
        outputs
            .write_all_but_text(&report)
            .and(console.finish())
            .map(|()| exit)
    }

    fn plan(&self, message: Option<String>) -> Plan {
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
        let (dry_run, verbose) = (self.dry_run, self.output.verbose);
        Plan {
            message,
            push,
            dry_run,
            verbose,
            ..Plan::of(&self.only, &self.skip)
        }
    }
}
