//! What the user set up for the tools, and what an address from a model is entitled to.

use std::path::PathBuf;

use a2alab_check::Options;
use a2alab_http::{Address, Credentials, Settings};
use a2alab_runner::{Exit, Problem, parse_address};
use indexmap::IndexMap;

pub struct Desk {
    /// As the flags give them. The address in them is a placeholder.
    pub settings: Settings,
    pub peers: IndexMap<String, Address>,
    pub peers_only: bool,
    pub options: Options,
    pub captures: Option<PathBuf>,
}

impl Desk {
    /// `agent` is a model's word, so only a peer gets the user's credentials and headers.
    pub fn reach(&self, agent: &str) -> Result<Settings, Problem> {
        let address = self
            .peers
            .get(agent)
            .cloned()
            .map_or_else(|| parse_address(agent), Ok)?;
        // Compared as shown, which is all that the model is told of a URL with a credential in it.
        let is_same = |peer: &&Address| {
            peer.to_string().trim_end_matches('/') == address.to_string().trim_end_matches('/')
        };
        match self
            .peers
            .get(agent)
            .or_else(|| self.peers.values().find(is_same))
        {
            Some(peer) => Ok(Settings {
                address: peer.clone(),
                ..self.settings.clone()
            }),
            None if self.peers_only => Err(Problem::new(
                format_args!("{address} is no peer, and the user allows only those"),
                format_args!("name one of: {}", self.peer_names()),
            )),
            None => Ok(Settings {
                address,
                credentials: Credentials::default(),
                ..self.settings.clone()
            }),
        }
    }

    /// What the model should know of the peers.
    pub fn introduction(&self) -> String {
        match self.peer_names() {
            none if none.is_empty() => none,
            names => format!(" These names can be given in place of an agent's URL: {names}."),
        }
    }

    fn peer_names(&self) -> String {
        self.peers.keys().cloned().collect::<Vec<_>>().join(", ")
    }
}

/// A model cannot pass `--token`, and must not be led to ask for one.
pub fn for_a_model(problem: Problem) -> Problem {
    let help = "only peers get credentials: the user can start `a2alab mcp` with --peer NAME=AGENT and --token";
    match problem.exit {
        Exit::CredentialsRefused => Problem {
            help: help.to_owned(),
            ..problem
        },
        _ => problem,
    }
}
