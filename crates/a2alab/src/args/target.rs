//! The AGENT of a command that talks to one.

use a2alab_http::Settings;
use a2alab_runner::{Problem, parse_address};
use clap::Args;

use super::agent::RouteArgs;

#[derive(Args)]
pub struct AgentArg {
    /// A base URL, an endpoint, a card's URL, host:port, or a port on localhost
    #[arg(required_unless_present = "url")]
    agent: Option<String>,

    /// The agent, in place of AGENT
    #[arg(
        long,
        visible_short_alias = 'a',
        visible_alias = "agent-card",
        value_name = "AGENT"
    )]
    url: Option<String>,
}

#[derive(Args)]
pub struct TargetArgs {
    #[command(flatten)]
    agent: AgentArg,

    #[command(flatten)]
    route: RouteArgs,
}

impl AgentArg {
    /// With `--url`, what clap took for AGENT is the first of the `words` after it.
    pub fn before(&self, words: impl IntoIterator<Item = String>) -> (String, Vec<String>) {
        let mut words = self
            .url
            .clone()
            .into_iter()
            .chain(self.agent.clone())
            .chain(words);
        (words.next().unwrap_or_default(), words.collect())
    }

    /// For a command with no other argument.
    pub fn alone(&self) -> Result<String, Problem> {
        match self.before([]) {
            (agent, rest) if rest.is_empty() => Ok(agent),
            _ => Err(Problem::new(
                "the agent is given twice",
                "give either AGENT or --url",
            )),
        }
    }

    pub fn is_given(&self) -> bool {
        self.agent.is_some() || self.url.is_some()
    }
}

impl TargetArgs {
    pub fn resolve(
        &self,
        words: impl IntoIterator<Item = String>,
    ) -> Result<(Settings, Vec<String>), Problem> {
        let (agent, words) = self.agent.before(words);
        Ok((self.route.settings(parse_address(&agent)?)?, words))
    }

    pub fn settings(&self) -> Result<Settings, Problem> {
        self.route.settings(parse_address(&self.agent.alone()?)?)
    }

    /// For a command that takes the id of a `thing`.
    pub fn with_id(&self, id: Option<String>, thing: &str) -> Result<(Settings, String), Problem> {
        let (settings, words) = self.resolve(id)?;
        let [id] = words.try_into().map_err(|_| {
            Problem::new(
                format_args!("the id of one {thing} is needed"),
                "give it after the agent's address",
            )
        })?;
        Ok((settings, id))
    }
}
