//! The `demo` command.

use std::time::Duration;

use a2alab_check::Options;
use a2alab_client::Prompt;
use a2alab_dashboard::DashboardOptions;
use a2alab_http::Settings;
use a2alab_mock::{EXAMPLE_PROMPT, MockConfig, RuleFault};
use a2alab_report::style::{BOLD, HEADING};
use a2alab_report::text;
use a2alab_runner::{AgentLookup, Exit, Problem, Tracer, parse_address, signals};
use clap::Args;

use super::ui;
use crate::console::Console;
use crate::live;
use crate::live::{LiveTracer, Screen};

/// Trace a healthy and a faulty built-in agent; needs no set-up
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
            let mut live_tracer = LiveTracer::new(Tracer::new(options, None, interrupt), false);
            for (
                number,
                DemoAgent {
                    title,
                    name,
                    faults,
                },
            ) in (1..).zip(AGENTS)
            {
                screen.write(&format!("{HEADING}{number}. {title}{HEADING:#}\n\n"));
                let faults = faults
                    .iter()
                    .filter_map(|rule| RuleFault::for_rule(rule))
                    .collect();
                let config = MockConfig {
                    name: name.to_owned(),
                    delay: Duration::from_millis(60),
                    faults,
                    ..MockConfig::default()
                };
                let server = crate::Mock::start(config).await?;
                let settings = Settings::new(parse_address(&server.url())?);
                let run = match live_tracer.connect(settings).await? {
                    AgentLookup::Found(agent) => {
                        screen.show_agent(&agent);
                        live_tracer
                            .send(&agent, Prompt::of_text(EXAMPLE_PROMPT), &mut screen)
                            .await
                    }
                    AgentLookup::Failed(run) => *run,
                    AgentLookup::Interrupted => return Ok(Exit::Interrupted),
                };
                if run.error.is_some() {
                    live::print_failure(&run);
                    return Ok(Exit::of_live(&run));
                }
                screen.write(&(text::verdict(&run, screen.view()) + "\n"));
            }
            screen.write(&format!(
                "{HEADING}Next{HEADING:#}\n  {BOLD}a2alab trace 8000 \"Hello\"{BOLD:#}   watch your own agent on localhost:8000\n  \
                 {BOLD}a2alab demo --ui{BOLD:#}            see two agents talk, in your browser\n  \
                 {BOLD}a2alab explain{BOLD:#}              list everything that is checked\n"
            ));
            screen.finish().map(|()| Exit::Passed)
        })
    }
}
