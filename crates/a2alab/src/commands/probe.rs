//! The `probe` command.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use a2alab_check::rules::{Rule, UnknownRule};
use a2alab_probe::{Probe, PushReceiver};
use a2alab_report::text;
use a2alab_runner::{CaptureFile, Exit, Problem, signals};
use clap::Args;

use crate::args::{InvalidValue, JudgingArgs, OutputArgs, TargetArgs, only_for_a2a};
use crate::console::print_problem;
use crate::live::note_saved;
use crate::output::TextReport;
use crate::workflows::probe::ProbePlan;

/// Test what one stream cannot show: auth, bad requests, cancel, resubscribe and more
///
/// It uses your own prompt, says first how many messages it will send, and cancels the tasks that
/// it leaves running. A broken MUST fails, and a broken SHOULD warns. The rules judge the replies
/// too. A prompt that takes a few seconds lets it test cancel and resubscribe.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab probe 8000 -m \"Count slowly to twenty\"
  a2alab probe 8000 --dry-run
  a2alab probe 8000 --save probes.jsonl --allow last-chunk-missing
  a2alab probe 8000 --only cancel,resubscribe --transport rest -o probes.xml")]
#[command(mut_args(only_for_a2a))]
pub struct ProbeCommand {
    /// The prompt [default: an example from the card, or a greeting]
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,

    /// Run only these probes (repeatable)
    #[arg(long, value_name = "PROBE", value_parser = Probe::find, value_delimiter = ',')]
    only: Vec<&'static Probe>,

    /// Leave out these probes, or silence these rules (repeatable)
    #[arg(long, visible_alias = "allow", value_name = "PROBE|RULE", value_parser = Exemption::parse, value_delimiter = ',')]
    skip: Vec<Exemption>,

    /// Keep a capture of every exchange, for `check`
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    save: Option<PathBuf>,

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

    #[command(flatten)]
    rules: JudgingArgs,
}

/// One value of `--skip`. It is both a probe and a rule if they share the name.
#[derive(Clone, Copy)]
struct Exemption {
    probe: Option<&'static Probe>,
    rule: Option<&'static Rule>,
}

impl Exemption {
    fn parse(id: &str) -> Result<Self, InvalidValue> {
        match (Probe::find(id), Rule::find(id)) {
            (Err(no_probe), Err(no_rule)) => {
                let is_like_a_rule = !matches!(no_rule, UnknownRule::Missing(_));
                if is_like_a_rule && no_probe.closest().is_none() {
                    Err(InvalidValue::new(no_rule))
                } else {
                    Err(InvalidValue::new(no_probe))
                }
            }
            (probe, rule) => Ok(Self {
                probe: probe.ok(),
                rule: rule.ok(),
            }),
        }
    }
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
        let plan = self.plan(texts.pop())?;
        let outputs = self.output.resolve()?;
        if plan.probes.is_empty() {
            return Err(Problem::new(
                "no probe is left to run",
                "check --only and --skip",
            ));
        }
        let mut capture = self.save.as_deref().map(CaptureFile::create).transpose()?;
        let mut console = outputs.progress_console();
        let (report, exit) = signals::block_on(1, async |interrupt| {
            plan.run(settings, &mut console, capture.as_mut(), &interrupt)
                .await
        })?;
        if !report.probes.is_empty() && !self.dry_run {
            console.write(&text::probe::summary(
                &report,
                console.view(self.output.verbose),
            ));
        }
        if let Some(failure) = &report.error {
            print_problem(&Problem::from(failure));
        }
        let exit = exit.max(Exit::passed_if(report.passed()));
        let saved = capture.map(CaptureFile::finish).transpose();
        if let Ok(Some(capture)) = &saved {
            note_saved(capture);
        }
        let problems = saved.err().into_iter().chain(console.finish().err());
        Ok(outputs.conclude(report, exit, problems, TextReport::AlreadyPrinted))
    }

    fn plan(&self, message: Option<String>) -> Result<ProbePlan, Problem> {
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
        let skipped: Vec<_> = self.skip.iter().filter_map(|named| named.probe).collect();
        let allowed: Vec<_> = self.skip.iter().filter_map(|named| named.rule).collect();
        Ok(ProbePlan {
            message,
            push,
            options: self.rules.options(&allowed)?,
            dry_run: self.dry_run,
            verbose: self.output.verbose,
            ..ProbePlan::of(&self.only, &skipped)
        })
    }
}
