use std::path::PathBuf;

use a2alab_check::report::{Report, Run};
use a2alab_client::Prompt;
use a2alab_http::Settings;
use a2alab_report::{Format, text};
use a2alab_runner::{CaptureFile, Exit, Lookup, Problem, Tracer, parse_address, signals};
use clap::Args;

use crate::args::{AgentArg, ConnectionArgs, MessageArgs, OutputArgs, VerdictArgs};
use crate::console::Console;
use crate::live;
use crate::live::{Screen, Watcher};
use crate::output::Outputs;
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
pub struct Trace {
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

impl Trace {
    pub fn run(self) -> Result<Exit, Problem> {
        let (address, words) = self.agent.before(self.texts);
        if address.contains('.') && std::path::Path::new(&address).is_file() {
            return Err(Problem::new(
                format_args!("{address} is a file, not an agent"),
                "`a2alab check` judges saved traffic",
            ));
        }
        let settings = self.connection.settings(parse_address(&address)?)?;
        let texts: Vec<_> = words.into_iter().chain(self.messages.texts()?).collect();
        let template = self.messages.template()?;
        let outputs = self.output.resolve(self.save.as_deref())?;
        let options = self.verdict.options(true)?;
        let capture = self.save.as_deref().map(CaptureFile::create).transpose()?;

        signals::block_on(1, async |interrupt| {
            // The timeline is part of the text report. Beside any other format it is progress.
            let console = if outputs.stdout == Format::Text {
                Console::stdout()
            } else {
                Console::stderr()
            };
            let is_only_output =
                capture.is_none() && !outputs.writes_files() && outputs.stdout == Format::Text;
            let mut screen = Screen::new(console, outputs.verbose, self.raw)
                .ending_with_its_reader(is_only_output);
            let mut watcher = Watcher {
                tracer: Tracer::new(options, capture, interrupt),
                keeps_timeline: outputs.shows_events(),
                approvals: self.approvals,
            };
            let runs = trace(
                &mut watcher,
                &mut screen,
                settings,
                (&texts, &template),
                &outputs,
            )
            .await?;
            if screen.is_abandoned() {
                return screen.finish().map(|()| Exit::Passed);
            }
            let exit = runs
                .iter()
                .map(Exit::of_live)
                .max()
                .unwrap_or(Exit::Interrupted);
            let report = Report::new(runs);
            let written = if outputs.stdout == Format::Text {
                screen.write(&text::summary(&report.runs, screen.view()));
                outputs.write_files(&report)
            } else {
                outputs.write(&report)
            };
            let saved = watcher
                .tracer
                .finish()
                .map(|path| path.inspect(|path| live::note_saved(path)));
            written.and(saved).and(screen.finish()).map(|()| exit)
        })
    }
}

async fn trace(
    watcher: &mut Watcher,
    screen: &mut Screen,
    settings: Settings,
    (texts, template): (&[String], &Prompt),
    outputs: &Outputs,
) -> Result<Vec<Run>, Problem> {
    let mut runs = Vec::new();
    let mut conclude = |run: Run, screen: &mut Screen| {
        if outputs.stdout == Format::Text && run.http_status.is_some() {
            screen.write(&text::verdict(&run, screen.view()));
        }
        if !screen.is_abandoned() {
            live::print_failure(&run);
        }
        runs.push(run);
    };
    match watcher.connect(settings).await? {
        Lookup::Interrupted => {}
        Lookup::Failed(run) => conclude(*run, screen),
        Lookup::Found(agent) => {
            a2alab_client::api::require_parts(&template.parts, agent.speech())?;
            screen.introduce(&agent);
            for text in a2alab_runner::texts_or_example(texts, &agent) {
                let mut next = Some(template.with_text(&text));
                while let Some(prompt) = next.take() {
                    let run = watcher.send(&agent, prompt, screen).await;
                    let waiting = run
                        .task_id
                        .clone()
                        .filter(|_| run.state.as_deref() == Some("input-required"));
                    conclude(run, screen);
                    if let Some(task) = waiting {
                        next = watcher.decisions(&agent, task).await;
                    }
                }
                if watcher.tracer.interrupt().is_set() || screen.is_abandoned() {
                    break;
                }
            }
        }
    }
    Ok(runs)
}
