//! Holds what the user configured for the tools, and decides which agents get the credentials.

use std::path::PathBuf;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_client::api::Agent;
use a2alab_http::{Address, Credentials, Settings};
use a2alab_runner::{Exit, Problem, parse_address};
use indexmap::IndexMap;

use crate::talk;

/// What the flags of `a2alab mcp` give to every tool call.
pub struct ToolContext {
    /// The connection settings. Their address is a placeholder: see [`Self::settings_for`].
    pub settings: Settings,
    pub peers: IndexMap<String, Address>,
    pub peers_only: bool,
    pub options: Options,
    /// The folder in which `trace_agent` saves its captures.
    pub captures: Option<PathBuf>,
}

impl ToolContext {
    /// The settings for a connection to `agent`, which is a peer's name or an address.
    ///
    /// `agent` comes from the LLM and is untrusted. The user's credentials and headers are sent
    /// only if it names a configured peer.
    pub fn settings_for(&self, agent: &str) -> Result<Settings, Problem> {
        if let Some(peer) = self.peers.get(agent) {
            return Ok(self.settings_for_peer(peer));
        }
        let address = parse_address(agent)?;
        if let Some(peer) = self
            .peers
            .values()
            .find(|peer| look_the_same(peer, &address))
        {
            return Ok(self.settings_for_peer(peer));
        }
        if self.peers_only {
            return Err(Problem::new(
                format_args!("{address} is no peer, and the user allows only those"),
                format_args!("name one of: {}", self.peer_names()),
            ));
        }
        Ok(Settings {
            address,
            credentials: Credentials::default(),
            ..self.settings.clone()
        })
    }

    /// Connects to an agent whose answers are read under the user's conventions.
    pub async fn connect(&self, settings: Settings) -> Result<Agent, Problem> {
        let agent = talk::connect(settings).await?;
        Ok(agent.with_rules(Arc::new(self.options.clone())))
    }

    fn settings_for_peer(&self, peer: &Address) -> Settings {
        Settings {
            address: peer.clone(),
            ..self.settings.clone()
        }
    }

    /// The sentence of the server's instructions that names the peers. It is empty if there are
    /// none.
    pub fn peer_instructions(&self) -> String {
        if self.peers.is_empty() {
            return String::new();
        }
        let names = self.peer_names();
        format!(" These names can be given in place of an agent's URL: {names}.")
    }

    fn peer_names(&self) -> String {
        self.peers.keys().cloned().collect::<Vec<_>>().join(", ")
    }
}

/// Replaces the help for refused credentials. An LLM cannot pass `--token`, and must not be led to
/// ask the user for one.
pub fn with_mcp_help(problem: Problem) -> Problem {
    let help = "only peers get credentials: the user can start `a2alab mcp` with --peer NAME=AGENT and --token";
    match problem.exit {
        Exit::CredentialsRefused => Problem {
            help: help.to_owned(),
            ..problem
        },
        _ => problem,
    }
}

/// Compares addresses as they are displayed, which is all that the LLM is told of a URL with a
/// credential in it.
fn look_the_same(a: &Address, b: &Address) -> bool {
    a.to_string().trim_end_matches('/') == b.to_string().trim_end_matches('/')
}
