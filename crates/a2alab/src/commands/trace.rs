//! The `trace` command.

use std::path::PathBuf;
use std::sync::Arc;

use a2alab_check::calls::CallJudge;
use a2alab_check::report::{Report, Run};
use a2alab_client::{Connection, Prompt};
use a2alab_http::Settings;
use a2alab_report::{Format, text};
use a2alab_runner::{AgentLookup, CaptureFile, Exit, Problem, Tracer, parse_address, signals};
use clap::Args;

use crate::args::{AgentArg, ConnectionArgs, MessageArgs, OutputArgs, VerdictArgs};
use crate::live;
use crate::live::{LiveTracer, Screen};
use crate::output::TextReport;
use crate::talk::ApprovalArgs;

/// Stream messages to an agent, and say what is wrong with the replies
///
/// Shows each event as it arrives, then the answer that a user ends up with, the timings and the
/// findings. The version and binding come from the agent's card. Each message starts a new
/// conversation unless --context-id is given.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab trace 8000 \"What can you do?\"
  a2alab trace https://agent.example.com -m Hello --token \"$TOKEN\" --save run.jsonl
  a2alab trace 8000 --wait 30s --deny warnings -o report.json")]
pub struct TraceCommand {
    #[command(flatten)]
    agent: AgentArg,

    /// What to send [default: an example from the card, or a greeting]
    #[arg(value_name = "MESSAGE")]
    texts: Vec<String>,

    /// Keep a capture of every exchange, for `check`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Show the request and the bytes of the response in place of the timeline
    #[arg(long)]
    raw: bool,

    #[command(flatten)]
    messages: MessageArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    connection: ConnectionArgs,

    #[command(flatten)]
    verdict: VerdictArgs,

    #[command(flatten)]
    approvals: ApprovalArgs,
}

impl TraceCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let (address, words) = self.agent.split_from(self.texts);
        if address.contains('.') && std::path::Path::new(&address).is_file() {
            return Err(Problem::new(
                format_args!("{address} is a file, not an agent"),
                "`a2alab check` judges saved traffic",
            ));
        }
        let settings = self.connection.settings(parse_address(&address)?)?;
        let texts: Vec<_> = words.into_iter().chain(self.messages.texts()?).collect();
        let template = self.messages.template()?;
        let outputs = self.output.resolve()?;
        let options = self.verdict.options(true)?;
        let capture = self.save.as_deref().map(CaptureFile::create).transpose()?;

        signals::block_on(1, async |interrupt| {
            let console = outputs.progress_console();
            let is_only_output =
                capture.is_none() && !outputs.writes_files() && outputs.stdout == Format::Text;
            let mut screen = Screen::new(console, outputs.verbose, self.raw)
                .stopping_when_closed(is_only_output);
            let judge = CallJudge::new(Arc::new(options.clone()));
            let mut live_tracer = LiveTracer {
                tracer: Tracer::new(options, capture, interrupt),
                keeps_timeline: outputs.shows_events(),
                approvals: self.approvals,
            };
            let mut session = TraceSession {
                live_tracer: &mut live_tracer,
                screen: &mut screen,
                prints_verdicts: outputs.stdout == Format::Text,
                judge,
                runs: Vec::new(),
            };
            session.trace(settings, &texts, &template).await?;
            let runs = session.runs;
            if screen.should_stop() {
                return screen.finish().map(|()| Exit::Passed);
            }
            let exit = runs
                .iter()
                .map(Exit::of_live)
                .max()
                .unwrap_or(Exit::Interrupted)
                .max(live_tracer.tracer.interrupt().exit());
            if outputs.stdout == Format::Text {
                screen.write(&text::summary(&runs, screen.view()));
            }
            let saved = live_tracer.tracer.finish();
            if let Ok(Some(capture)) = &saved {
                live::note_saved(capture);
            }
            let problems = saved.err().into_iter().chain(screen.finish().err());
            Ok(outputs.conclude(
                Report::new(runs),
                exit,
                problems,
                TextReport::AlreadyPrinted,
            ))
        })
    }
}

/// Traces messages one after another, and collects their runs.
struct TraceSession<'a> {
    live_tracer: &'a mut LiveTracer,
    screen: &'a mut Screen,
    prints_verdicts: bool,
    judge: CallJudge,
    runs: Vec<Run>,
}

impl TraceSession<'_> {
    /// Connects to the agent, and sends each of `texts` with the rest of `template`.
    async fn trace(
        &mut self,
        settings: Settings,
        texts: &[String],
        template: &Prompt,
    ) -> Result<(), Problem> {
        let agent = match self.live_tracer.connect(settings).await? {
            AgentLookup::Found(agent) => agent,
            AgentLookup::Failed(run) => {
                self.add_run(*run);
                return Ok(());
            }
            AgentLookup::Interrupted => return Ok(()),
        };
        a2alab_client::api::require_parts(&template.parts, agent.wire_protocol())?;
        self.screen.show_agent(&agent);
        for text in a2alab_runner::texts_or_example(texts, &agent) {
            self.send(&agent, template.with_text(&text)).await;
            if self.live_tracer.tracer.interrupt().is_set() || self.screen.should_stop() {
                break;
            }
        }
        Ok(())
    }

    /// Sends one message, and then the decisions on any tool calls that its task waits for.
    async fn send(&mut self, agent: &Connection, prompt: Prompt) {
        let mut next = Some(prompt);
        while let Some(prompt) = next.take() {
            let run = self.live_tracer.send(agent, prompt, self.screen).await;
            let waits_for_input = run.state.as_deref() == Some("input-required");
            let task_id = run.task_id.clone();
            self.add_run(run);
            if waits_for_input && let Some(task_id) = task_id {
                next = self.live_tracer.ask_for_decisions(agent, task_id).await;
            }
        }
    }

    /// Prints a run's verdict and its error, and keeps it for the report.
    fn add_run(&mut self, mut run: Run) {
        self.judge.add(self.runs.len() as u64 + 1, &mut run);
        if self.prints_verdicts && run.http_status.is_some() {
            self.screen.write(&text::verdict(&run, self.screen.view()));
        }
        if !self.screen.should_stop() {
            live::print_failure(&run);
        }
        self.runs.push(run);
    }
}
