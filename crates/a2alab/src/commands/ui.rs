//! The `ui` command.

use std::path::PathBuf;

use a2alab_dashboard::DashboardOptions;
use a2alab_runner::{Exit, Problem, parse_address, signals};
use clap::Args;

use crate::args::{ConnectionArgs, RuleArgs, announce_url};
use crate::console::note;

pub type ListenArgs = crate::args::ListenArgs<8220>;

/// Serve a dashboard: chat with an agent, replay streams, and compare them
///
/// Once it is ready it prints `listening on URL`. The URL holds a token that is new at each launch.
/// Credentials given here go only to the agent of --url, and never reach the page.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab ui --url 8000              # chat with the agent on localhost:8000
  a2alab ui old.jsonl new.jsonl     # replay two captures, and compare them
  a2alab ui captures/               # follow what `proxy --save captures/` records")]
pub struct UiCommand {
    /// Saved traffic, or a folder of it; both are followed as they grow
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

    #[command(flatten)]
    listen: ListenArgs,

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
        let launch = DashboardOptions {
            options: self.rules.options()?,
            paths: self.paths,
            agent: self.url.is_some().then(|| settings.clone()),
            reach: Some(settings),
            with_demo: false,
        };
        serve_dashboard(launch, &self.listen)
    }
}

/// Serves the dashboard until it is interrupted.
pub fn serve_dashboard(launch: DashboardOptions, listen: &ListenArgs) -> Result<Exit, Problem> {
    signals::block_on(a2alab_dashboard::WORKERS, async |interrupt| {
        let address = listen.address();
        let starting = a2alab_dashboard::start(launch, &address, &interrupt);
        let dashboard = interrupt.or_interrupted(starting).await?;
        announce_url(&dashboard.url);
        note("open that address in a browser; Ctrl-C stops everything");
        interrupt.wait().await;
        Ok(Exit::Passed)
    })
}
