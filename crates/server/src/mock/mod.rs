//! An agent that needs no model: it streams a built-in reply, healthy or with faults planted in it.

mod edits;
mod faults;
mod nova;
mod performance;
mod running;
mod script;
mod shaker;
mod tasks;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::dialect::{Dialect, Speech};
use a2alab_wire::protocol::Protocol;
pub use faults::{FAULTS, Fault};
use script::Script;
use tasks::Tasks;

use crate::Server;
use crate::a2a::{Offer, Service, Skill};

pub const EXAMPLE_PROMPT: &str = "What is the capital of Norway?";
pub const MAX_CHUNKS: u32 = 1_000_000;

#[derive(Clone, Debug)]
pub struct Config {
    pub name: String,
    /// In order of preference.
    pub protocols: Vec<Protocol>,
    /// In place of A2A.
    pub dialect: Option<Dialect>,
    /// The tools that Nova asks to call before each reply.
    pub tools: Vec<String>,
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
            dialect: None,
            tools: Vec::new(),
            streams: true,
            token: None,
            chunks: None,
            delay: Duration::ZERO,
            faults: Vec::new(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Inapplicable {
    #[error("the fault {} exists only on {}", .0.rule, .0.scope.described())]
    Fault(&'static Fault),
    #[error("only the Nova dialect has tool calls that wait")]
    ToolCalls,
}

#[derive(Debug)]
pub struct Mock {
    config: Config,
    script: Arc<Script>,
}

impl Mock {
    /// Offers only the protocols on which every fault can occur.
    pub fn new(mut config: Config) -> Result<Self, Inapplicable> {
        if !config.tools.is_empty() && config.dialect != Some(Dialect::Nova) {
            return Err(Inapplicable::ToolCalls);
        }
        // Most faults need a few chunks to show in.
        let fewest = if config.faults.is_empty() { 1 } else { faults::FEWEST_CHUNKS };
        let mut script = Script::built_in(config.chunks.map(|chunks| chunks.max(fewest)), config.delay);
        for fault in &config.faults {
            config.protocols.retain(|protocol| fault.scope.includes(Speech::A2a(*protocol)));
            let misfits = |dialect| !fault.scope.includes(Speech::Dialect(dialect));
            if config.protocols.is_empty() || config.dialect.is_some_and(misfits) {
                return Err(Inapplicable::Fault(fault));
            }
            (fault.plant)(&mut script);
        }
        Ok(Self { config, script: Arc::new(script) })
    }

    pub async fn listen(self, host: &str, port: u16) -> io::Result<Server> {
        let Config { name, protocols, dialect, tools, streams, token, .. } = self.config;
        let description = "Streams a fixed reply, whatever it is asked.".to_owned();
        let skill = Skill {
            id: "chat".to_owned(),
            name: "Chat".to_owned(),
            description: description.clone(),
            tags: vec!["test".to_owned()],
            examples: vec![EXAMPLE_PROMPT.to_owned()],
        };
        let offer = Offer { name, description, skills: vec![skill], protocols, streams, token };
        let tasks = Tasks::new(self.script);
        let router = match dialect {
            Some(Dialect::Nova) => nova::router(offer.token, tools, tasks),
            Some(Dialect::Shaker) => shaker::router(offer, tasks),
            None => Service::new(offer, Arc::new(tasks)).into_router(),
        };
        Server::start(host, port, router).await
    }
}

#[cfg(test)]
mod tests;
