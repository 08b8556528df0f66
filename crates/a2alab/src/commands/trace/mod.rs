//! The `trace` command.

mod tapped;

use std::path::PathBuf;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_check::calls::{CallJudge, judge_finished};
use a2alab_check::report::{Report, Run};
use a2alab_client::{Connection, Prompt};
use a2alab_http::Settings;
use a2alab_report::{Format, RunEntry, RunList, text};
use a2alab_runner::{AgentLookup, CaptureFile, Exit, Problem, Tracer, parse_address, signals};
use clap::Args;
use tapped::TappedAgent;

use crate::args::{
    AgentArg, ConnectionArgs, MessageArgs, OtlpArgs, OutputArgs, StartArgs, VerdictArgs,
    finish_export,
};
use crate::live;
use crate::live::{LiveTracer, Screen};
use crate::output::TextReport;
use crate::talk::ApprovalArgs;

/// Stream messages to an agent, and say what is wrong with the replies
///
/// Shows each event as it arrives, then the answer that a user ends up with, the timings and the
/// findings. The version and binding come from the agent's card. Each message starts a new
/// conversation unless --context-id is given.
///
/// With --start it runs the agent itself, and also shows the calls that the agent makes to its
/// model, its tools and other agents.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab trace 8000 \"What can you do?\"
  a2alab trace https://agent.example.com -m Hello --token \"$TOKEN\" --save run.jsonl
  a2alab trace 8000 \"When does the ferry leave?\" --start \"python agent.py\" --tap MCP_URL
  a2alab trace http://localhost:3000/api/chat Hello --protocol ai-sdk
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
    start: StartArgs,

    #[command(flatten)]
    connection: ConnectionArgs,

    #[command(flatten)]
    verdict: VerdictArgs,

    #[command(flatten)]
    approvals: ApprovalArgs,

    #[command(flatten)]
    otlp: OtlpArgs,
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
        let mut settings = self.connection.settings(parse_address(&address)?)?;
        let texts: Vec<_> = words.into_iter().chain(self.messages.texts()?).collect();
        let template = self.messages.template()?;
        let outputs = self.output.resolve()?;
        let options = self.verdict.options(true)?;
        let exporter = self.otlp.exporter()?;
        let launch = self.start.launch()?;
        let capture = self.save.as_deref().map(CaptureFile::create).transpose()?;

        signals::block_on(1, async |interrupt| {
            let mut agent = None;
            if let Some(launch) = launch {
                let starting = TappedAgent::start(launch, &mut settings);
                agent = Some(interrupt.or_interrupted(starting).await?);
            }
            let console = outputs.progress_console();
            let is_only_output = capture.is_none()
                && exporter.is_none()
                && !outputs.writes_files()
                && outputs.stdout == Format::Text;
            let mut screen = Screen::new(console, outputs.verbose, self.raw)
                .stopping_when_closed(is_only_output);
            let shared_options = Arc::new(options.clone());
            let mut live_tracer = LiveTracer {
                tracer: Tracer::new(options, capture, interrupt),
                keeps_timeline: outputs.shows_events(),
                approvals: self.approvals,
            };
            let mut session = TraceSession {
                live_tracer: &mut live_tracer,
                screen: &mut screen,
                prints_verdicts: outputs.stdout == Format::Text,
                judge: agent
                    .is_none()
                    .then(|| CallJudge::new(shared_options.clone())),
                runs: Vec::new(),
            };
            session.trace(settings, &texts, &template).await?;
            let own_count = session.runs.len();
            if let Some(agent) = agent {
                session
                    .add_tapped_calls(agent, &shared_options, outputs.verbose)
                    .await;
            }
            let runs = session.runs;
            let (own_runs, tapped_runs) = runs.split_at(own_count);
            if screen.should_stop() {
                return screen.finish().map(|()| Exit::Passed);
            }
            // The codes from 3 up are about the agent, so a tapped call counts only by its verdict.
            let exit = own_runs
                .iter()
                .map(Exit::of_live)
                .chain(tapped_runs.iter().map(Exit::of_saved))
                .max()
                .unwrap_or(Exit::Interrupted)
                .max(live_tracer.tracer.interrupt().exit());
            if outputs.stdout == Format::Text {
                screen.write(&text::summary(&RunList::new(&runs), screen.view()));
            }
            let saved = live_tracer.tracer.finish();
            if let Ok(Some(capture)) = &saved {
                live::note_saved(capture);
            }
            let problems = saved.err().into_iter().chain(screen.finish().err());
            let problems = problems.chain(finish_export(exporter, &runs));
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
    /// Judges each run as it ends. With taps there is none, since all calls are judged at the end.
    judge: Option<CallJudge>,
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
            let earlier = self
                .runs
                .last_mut()
                .and_then(|run| run.details.earlier_turn.take());
            let prompt = template.with_text(&text).in_its_conversation(earlier);
            self.send(&agent, prompt).await;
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

    /// Keeps a run for the report, and prints its verdict if that can be given yet.
    fn add_run(&mut self, mut run: Run) {
        if let Some(judge) = &mut self.judge {
            judge.add(self.runs.len() as u64 + 1, &mut run);
            print_verdict(&RunEntry::alone(&run), self.prints_verdicts, self.screen);
        }
        self.runs.push(run);
    }

    /// Stops the agent, adds the calls that it made, and judges all calls together.
    async fn add_tapped_calls(
        &mut self,
        agent: TappedAgent,
        options: &Arc<Options>,
        verbose: bool,
    ) {
        let own_count = self.runs.len();
        let stopped = agent.stop().await;
        for call in &stopped.calls {
            self.live_tracer.tracer.save_tapped(call.records());
            self.runs.push(call.judge(options));
        }
        judge_finished(&mut self.runs, jiff::Timestamp::now(), options);

        let list = RunList::new(&self.runs);
        let view = self.screen.view();
        for entry in &list.entries {
            if entry.index >= own_count {
                if self.prints_verdicts {
                    self.screen
                        .write(&format!("\n{}", text::entry_report(entry, view)));
                }
                continue;
            }
            if let Some(message) = entry
                .message()
                .filter(|_| self.prints_verdicts && own_count > 1)
            {
                let heading = text::message_heading(message, view);
                self.screen.write(&format!("{}\n", heading.trim_end()));
            }
            print_verdict(entry, self.prints_verdicts, self.screen);
        }
        if self.prints_verdicts {
            self.screen.write(&text::unjoined_calls(&list, view));
        }
        // The agent's output helps where its own code is to blame.
        let is_to_blame = |run: &Run| run.error.is_some() || run.state.as_deref() == Some("failed");
        stopped.print_notes(verbose || self.runs[..own_count].iter().any(is_to_blame));
    }
}

/// Prints a run's error, and with `in_full` its verdict before that.
fn print_verdict(entry: &RunEntry<'_>, in_full: bool, screen: &mut Screen) {
    let run = entry.run;
    if in_full && (run.http_status.is_some() || entry.trace.is_some()) {
        screen.write(&text::entry_verdict(entry, screen.view()));
        screen.write(&text::inner_calls(entry, screen.view()));
    }
    if !screen.should_stop() {
        live::print_failure(run);
    }
}
