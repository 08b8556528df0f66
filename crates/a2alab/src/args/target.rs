//! The AGENT of a command that talks to one.

use a2alab_client::Settings;
use clap::Args;

use super::agent::RouteArgs;
use super::parse_address;
use crate::api::Agent;
use crate::exit::Exit;
use crate::problem::Problem;
use crate::{signals, talk};

#[derive(Args)]
pub struct TargetArgs {
    /// A base URL, an endpoint, a card's URL, host:port, or a port on localhost
    #[arg(required_unless_present = "url")]
    agent: Option<String>,

    /// The agent, in place of AGENT
    #[arg(long, visible_short_alias = 'a', visible_alias = "agent-card", value_name = "AGENT")]
    url: Option<String>,

    #[command(flatten)]
    route: RouteArgs,
}

impl TargetArgs {
    /// With `--url`, what clap took for AGENT is the first of the `words` after it.
    pub fn resolve(
        &self,
        words: impl IntoIterator<Item = String>,
    ) -> Result<(Settings, Vec<String>), Problem> {
        let mut words = self.url.clone().into_iter().chain(self.agent.clone()).chain(words);
        Ok((self.route.settings(parse_address(&words.next().unwrap_or_default())?)?, words.collect()))
    }

    /// For a command with no other argument.
    pub fn settings(&self) -> Result<Settings, Problem> {
        match self.resolve([])? {
            (settings, rest) if rest.is_empty() => Ok(settings),
            _ => Err(Problem::new("the agent is given twice", "give either AGENT or --url")),
        }
    }

    /// For a command that takes the id of a `thing`.
    pub fn with_id(&self, id: Option<String>, thing: &str) -> Result<(Settings, String), Problem> {
        let (settings, words) = self.resolve(id)?;
        let [id] = words.try_into().map_err(|_| {
            Problem::new(format_args!("the id of one {thing} is needed"), "give it after the agent's address")
        })?;
        Ok((settings, id))
    }
}

/// Connects and does `work`, unless Ctrl-C comes first.
pub fn with_agent(
    settings: Settings,
    work: impl AsyncFnOnce(Agent) -> Result<Exit, Problem>,
) -> Result<Exit, Problem> {
    signals::block_on(1, async |interrupt| {
        interrupt.unless(async { work(talk::connect(settings).await?).await }).await
    })
}
