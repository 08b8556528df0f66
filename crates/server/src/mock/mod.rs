//! An agent that needs no model: it streams a built-in reply, healthy or with faults planted in it.

mod edits;
mod faults;
mod performance;
mod routes;
mod script;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::protocol::Protocol;
pub use faults::{FAULTS, Fault};
use script::Script;

use crate::Server;

pub const EXAMPLE_PROMPT: &str = "What is the capital of Norway?";
pub const MAX_CHUNKS: u32 = 1_000_000;

#[derive(Clone, Debug)]
pub struct Config {
    pub name: String,
    /// In order of preference.
    pub protocols: Vec<Protocol>,
    pub streams: bool,
    pub token: Option<String>,
    /// `None` is the built-in sentence, a word to a chunk.
    pub chunks: Option<u32>,
    /// Before each chunk.
    pub delay: Duration,
    pub faults: Vec<&'static Fault>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: "a2alab mock".to_owned(),
            protocols: Protocol::all().collect(),
            streams: true,
            token: None,
            chunks: None,
            delay: Duration::ZERO,
            faults: Vec::new(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the fault {} exists only on {}", .0.rule, .0.scope.described())]
pub struct Inapplicable(&'static Fault);

#[derive(Debug)]
pub struct Mock {
    config: Config,
    script: Arc<Script>,
}

impl Mock {
    /// Offers only the protocols on which every fault can occur.
    pub fn new(mut config: Config) -> Result<Self, Inapplicable> {
        // Most faults need a few chunks to show in.
        let fewest = if config.faults.is_empty() { 1 } else { faults::FEWEST_CHUNKS };
        let mut script = Script::built_in(config.chunks.map(|chunks| chunks.max(fewest)), config.delay);
        for fault in &config.faults {
            config.protocols.retain(|protocol| fault.scope.includes(*protocol));
            if config.protocols.is_empty() {
                return Err(Inapplicable(fault));
            }
            (fault.plant)(&mut script);
        }
        Ok(Self { config, script: Arc::new(script) })
    }

    pub async fn listen(self, host: &str, port: u16) -> io::Result<Server> {
        Server::start(host, port, routes::router(self)).await
    }
}

#[cfg(test)]
mod tests;
