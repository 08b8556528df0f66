//! The `demo` command.

mod sub_agent;
mod system;

use std::sync::Arc;
use std::time::Duration;

use a2alab_check::Options;
use a2alab_check::report::Run;
use a2alab_client::Prompt;
use a2alab_dashboard::DashboardOptions;
use a2alab_http::Settings;
use a2alab_mock::{EXAMPLE_PROMPT, MockConfig, RuleFault};
use a2alab_report::style::{BOLD, HEADING};
use a2alab_report::{RunList, text};
use a2alab_runner::{AgentLookup, Exit, Problem, Tracer, parse_address, signals};
use clap::Args;

use self::system::{DemoSystem, QUESTION};
use super::ui;
use crate::console::Console;
use crate::live;
use crate::live::{LiveTracer, Screen};

/// Trace built-in agents, and follow a fault through a system of them; needs no set-up
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  a2alab demo\n  a2alab demo --ui")]
#[command(mut_arg("host", |arg| arg.requires("ui")), mut_arg("port", |arg| arg.requires("ui")))]
#[command(mut_arg("allow_host", |arg| arg.requires("ui")))]
pub struct DemoCommand {
    /// Run two agents that talk to each other, and show them in the dashboard
    #[arg(long)]
    ui: bool,

    #[command(flatten)]
    listen: ui::ListenArgs,
}

/// One of the mock agents that the demo traces.
struct DemoAgent {
    title: &'static str,
    name: &'static str,
    /// The ids of the rules that it breaks.
    faults: &'static [&'static str],
}

const SYSTEM_TITLE: &str =
    "A whole system, whose answer looks fine. It lacks the one sentence that matters";

const AGENTS: [DemoAgent; 2] = [
    DemoAgent {
        title: "A healthy agent",
        name: "Healthy agent",
        faults: &[],
    },
    DemoAgent {
        title: "An agent whose every event is valid A2A, and whose users still complain",
        name: "Faulty agent",
        faults: &["duplicate-answer", "marker-leak", "buffered-stream"],
    },
];

impl DemoCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        if self.ui {
            return ui::serve_dashboard(
                DashboardOptions {
                    with_demo: true,
                    ..DashboardOptions::default()
                },
                &self.listen,
            );
        }
        signals::block_on(1, async |interrupt| {
            let mut screen = Screen::new(Console::stdout(), false, false);
            let options = Options {
                keep_timeline: true,
                ..Options::default()
            };
            let shared_options = Arc::new(options.clone());
            let mut tracer = LiveTracer::new(Tracer::new(options, None, interrupt), false);
            for (number, agent) in (1..).zip(AGENTS) {
                screen.write(&heading(number, agent.title));
                let server = crate::Mock::start(agent.config()).await?;
                let settings = Settings::new(parse_address(&server.url())?);
                match trace(&mut tracer, settings, EXAMPLE_PROMPT, &mut screen).await? {
                    Ok(run) => screen.write(&(text::verdict(&run, screen.view()) + "\n")),
                    Err(exit) => return Ok(exit),
                }
            }

            screen.write(&heading(AGENTS.len() + 1, SYSTEM_TITLE));
            let system = DemoSystem::start().await?;
            let runs = match trace(&mut tracer, system.front.clone(), QUESTION, &mut screen).await?
            {
                Ok(run) => system.finish(run, &shared_options).await,
                Err(exit) => return Ok(exit),
            };
            for entry in &RunList::new(&runs).entries {
                screen.write(&(text::entry_verdict(entry, screen.view()) + "\n"));
            }
            screen.write(&format!(
                "{HEADING}Next{HEADING:#}\n  {BOLD}a2alab trace 8000 \"Hello\"{BOLD:#}   watch your own agent on localhost:8000\n  \
                 {BOLD}  … --start \"python agent.py\"{BOLD:#} start it, and follow its calls too\n  \
                 {BOLD}a2alab demo --ui{BOLD:#}            see two agents talk, in your browser\n  \
                 {BOLD}a2alab explain{BOLD:#}              list everything that is checked\n"
            ));
            screen.finish().map(|()| Exit::Passed)
        })
    }
}

impl DemoAgent {
    fn config(&self) -> MockConfig {
        let faults = self.faults.iter();
        MockConfig {
            name: self.name.to_owned(),
            delay: Duration::from_millis(60),
            faults: faults
                .filter_map(|rule| RuleFault::for_rule(rule))
                .collect(),
            ..MockConfig::default()
        }
    }
}

fn heading(number: usize, title: &str) -> String {
    format!("{HEADING}{number}. {title}{HEADING:#}\n\n")
}

/// Shows the stream of one message. Returns its run, or the exit code if it could not finish.
async fn trace(
    tracer: &mut LiveTracer,
    settings: Settings,
    message: &str,
    screen: &mut Screen,
) -> Result<Result<Run, Exit>, Problem> {
    let run = match tracer.connect(settings).await? {
        AgentLookup::Found(agent) => {
            screen.show_agent(&agent);
            tracer.send(&agent, Prompt::of_text(message), screen).await
        }
        AgentLookup::Failed(run) => *run,
        AgentLookup::Interrupted => return Ok(Err(Exit::Interrupted)),
    };
    if run.error.is_some() {
        live::print_failure(&run);
        return Ok(Err(Exit::of_live(&run)));
    }
    Ok(Ok(run))
}
