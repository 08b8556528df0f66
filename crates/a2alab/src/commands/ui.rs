//! The `ui` command.

use std::path::PathBuf;

use a2alab_dashboard::{Dashboard, DashboardOptions};
use a2alab_proxy::SharedRecording;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem, file, parse_address, signals};
use a2alab_services::AgentLaunch;
use clap::Args;

use crate::args::{ConnectionArgs, RuleArgs, StartArgs, announce_url};
use crate::console::{Console, note};
use crate::watch::{CallReporter, watch_calls};

pub type ListenArgs = crate::args::ListenArgs<8220>;

/// Serve a dashboard: chat with an agent, replay streams, and compare them
///
/// Once it is ready it prints `listening on URL`. The URL holds a token that is new at each launch.
/// Credentials given here go only to the agent of --url, and never reach the page.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab ui --url 8000              # chat with the agent on localhost:8000
  a2alab ui --url 8000 --save runs  # and keep each run as a capture
  a2alab ui old.jsonl new.jsonl     # replay two captures, and compare them
  a2alab ui captures/               # follow what `proxy --save captures/` records
  a2alab ui chaos.json              # look through the grid of `chaos -o chaos.json`
  a2alab ui --url 8000 --start \"python agent.py\" --tap MCP_URL")]
#[command(mut_arg("start", |flag| flag.requires("url")))]
pub struct UiCommand {
    /// Saved traffic, a folder of it, or a JSON report of `chaos`; each is followed as it changes
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Connect to this agent at once
    #[arg(
        long,
        visible_short_alias = 'a',
        visible_alias = "agent-card",
        value_name = "AGENT"
    )]
    url: Option<String>,

    /// Save each run of a chat in this folder, with the calls that it caused; `ui DIR` opens them again
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

    #[command(flatten)]
    listen: ListenArgs,

    #[command(flatten)]
    start: StartArgs,

    #[command(flatten)]
    connection: ConnectionArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

impl UiCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let settings = self
            .connection
            .settings(parse_address(self.url.as_deref().unwrap_or("localhost"))?)?;
        if self.url.is_none()
            && (settings.credentials.are_given() || self.connection.has_endpoint())
        {
            note(
                "credentials and --endpoint are for the agent of --url alone, so they are not used",
            );
        }
        if let Some(folder) = &self.save {
            file::prepare_folder(folder)?;
        }
        // How the agent of --url is spoken to says nothing of one that the page connects.
        let mut reach = settings.clone();
        if self.url.is_some() {
            reach.protocol = None;
            reach.model = None;
            reach.version = None;
            reach.binding = None;
            reach.stream = None;
        }
        let config = DashboardOptions {
            options: self.rules.options()?,
            paths: self.paths,
            save: self.save,
            agent: self.url.is_some().then_some(settings),
            reach: Some(reach),
            with_demo: false,
        };
        match self.start.launch()? {
            Some(agent) => serve_with_agent(config, agent, &self.listen),
            None => serve_dashboard(config, &self.listen),
        }
    }
}

/// Serves the dashboard until it is interrupted.
pub fn serve_dashboard(config: DashboardOptions, listen: &ListenArgs) -> Result<Exit, Problem> {
    signals::block_on(a2alab_dashboard::WORKERS, async |interrupt| {
        let _dashboard = start_dashboard(config, listen, &interrupt).await?;
        interrupt.wait().await;
        Ok(Exit::Passed)
    })
}

/// Starts the agent and serves the dashboard, which follows the captures of the tapped calls.
fn serve_with_agent(
    mut config: DashboardOptions,
    agent: AgentLaunch,
    listen: &ListenArgs,
) -> Result<Exit, Problem> {
    let captures = tempfile::TempDir::with_prefix("a2alab-calls-")
        .map_err(|error| Problem::cannot_write(&std::env::temp_dir(), &error))?;
    let folder = config.save.as_deref().unwrap_or(captures.path()).to_owned();
    if !config.paths.contains(&folder) {
        config.paths.push(folder.clone());
    }
    let options = config.options.clone();
    signals::block_on(a2alab_dashboard::WORKERS, async |interrupt| {
        let (recording, record_loop) = SharedRecording::new();
        let settings = config.agent.as_mut().expect("--start requires --url");
        let starting = agent.start(settings, &recording, &[]);
        let agent = interrupt.or_interrupted(starting).await?;
        let _dashboard = start_dashboard(config, listen, &interrupt).await?;
        let reporter = CallReporter::new(options, Some(folder), Console::stdout().view(false));
        watch_calls(&recording, record_loop, reporter, Some(agent), &interrupt).await
    })
}

async fn start_dashboard(
    config: DashboardOptions,
    listen: &ListenArgs,
    interrupt: &Interrupt,
) -> Result<Dashboard, Problem> {
    let address = listen.address();
    let starting = a2alab_dashboard::start(config, &address, interrupt);
    let dashboard = interrupt.or_interrupted(starting).await?;
    announce_url(&dashboard.url);
    note("open that address in a browser; Ctrl-C stops everything");
    Ok(dashboard)
}
