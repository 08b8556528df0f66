//! The `AGENT` argument of a command that talks to an agent.

use a2alab_http::{Address, Settings};
use a2alab_runner::{Problem, parse_address};
use clap::Args;

use super::agent::RouteArgs;

/// The agent's address, given as the first argument or with `--url`.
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

/// The agent's address, and the flags that say how to reach it.
#[derive(Args)]
pub struct TargetArgs {
    #[command(flatten)]
    agent: AgentArg,

    #[command(flatten)]
    route: RouteArgs,
}

impl AgentArg {
    /// Returns the agent's address and the positional arguments after it. With `--url`, what clap
    /// took for `AGENT` is really the first of those.
    pub fn split_from(&self, words: impl IntoIterator<Item = String>) -> (String, Vec<String>) {
        let mut words = self
            .url
            .clone()
            .into_iter()
            .chain(self.agent.clone())
            .chain(words);
        (words.next().unwrap_or_default(), words.collect())
    }

    /// The agent's address, for a command that has no other positional argument.
    pub fn address(&self) -> Result<String, Problem> {
        let (agent, rest) = self.split_from([]);
        if !rest.is_empty() {
            return Err(Problem::new(
                "the agent is given twice",
                "give either AGENT or --url",
            ));
        }
        Ok(agent)
    }

    pub fn is_given(&self) -> bool {
        self.agent.is_some() || self.url.is_some()
    }
}

impl TargetArgs {
    /// Returns the connection's settings, and the positional arguments after the agent.
    pub fn resolve(
        &self,
        words: impl IntoIterator<Item = String>,
    ) -> Result<(Settings, Vec<String>), Problem> {
        let (agent, words) = self.agent.split_from(words);
        Ok((self.route.settings(parse_address(&agent)?)?, words))
    }

    /// Returns all positional arguments, for a command whose first one need not be an address.
    pub fn words(&self, rest: impl IntoIterator<Item = String>) -> Vec<String> {
        let (first, mut words) = self.agent.split_from(rest);
        words.insert(0, first);
        words
    }

    /// Returns the settings that the flags give for `address`.
    pub fn settings_for(&self, address: Address) -> Result<Settings, Problem> {
        self.route.settings(address)
    }

    pub fn settings(&self) -> Result<Settings, Problem> {
        self.route.settings(parse_address(&self.agent.address()?)?)
    }

    /// Returns the connection's settings and the one id that follows the agent. `kind` says what it
    /// is the id of.
    pub fn with_id(&self, id: Option<String>, kind: &str) -> Result<(Settings, String), Problem> {
        let (settings, words) = self.resolve(id)?;
        let [id] = words.try_into().map_err(|_| {
            Problem::new(
                format_args!("the id of one {kind} is needed"),
                "give it after the agent's address",
            )
        })?;
        Ok((settings, id))
    }
}
