//! An agent that needs no model. It plays a script, replays saved traffic, or streams a built-in
//! reply that can have faults planted in it.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod config;
mod dialect;
mod faults;
mod file;
pub mod journal;
mod misbehaviours;
mod nova;
mod replay;
mod running;
mod script;
mod shaker;
mod tasks;
#[cfg(test)]
mod tests;
mod turn;

use std::io;
use std::sync::Arc;

use a2alab_http::{ListenAddress, Server};
use a2alab_server::A2aService;
use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::protocols::Protocol;
use axum::routing::get;
use axum::{Json, Router};
pub use config::{EXAMPLE_PROMPT, MAX_CHUNKS, MockConfig, MockConfigError};
pub use dialect::Dialect;
pub use faults::RuleFault;
pub use file::MockScript;
use file::{MessageCondition, ScriptedReply};
pub use journal::AgentJournal;
pub use misbehaviours::Misbehaviour;
pub use replay::Replay;
use script::TurnScript;
use tasks::MockTasks;

/// A mock agent that is ready to listen.
#[derive(Debug)]
pub struct MockAgent {
    config: MockConfig,
    replies: Vec<ScriptedReply>,
    journal: AgentJournal,
}

impl MockAgent {
    /// Checks the settings. The agent offers only the protocols in which every fault can occur.
    pub fn new(mut config: MockConfig) -> Result<Self, MockConfigError> {
        if config.protocols.is_empty() {
            return Err(MockConfigError::OldGrpc);
        }
        if !config.tools.is_empty() && config.dialect != Some(Dialect::Nova) {
            return Err(MockConfigError::ToolCalls);
        }
        config.adapt_to_misbehaviours()?;
        let replies = match &config.script {
            Some(script) => script.compile(config.delay),
            None => vec![built_in_reply(&mut config)?],
        };
        Ok(Self {
            config,
            replies,
            journal: AgentJournal::default(),
        })
    }

    pub fn journal(&self) -> AgentJournal {
        self.journal.clone()
    }

    pub async fn listen(self, address: &ListenAddress) -> io::Result<Server> {
        let Self {
            config,
            replies,
            journal,
        } = self;
        let profile = config.profile();
        let tasks = MockTasks::new(replies, journal.clone());
        let token = profile.token.clone();
        let mut router = match config.dialect {
            Some(Dialect::Nova) => nova::router(profile.token, config.tools, tasks),
            Some(Dialect::Shaker) => shaker::router(profile, tasks),
            None => {
                let journal = Router::new().route(
                    "/journal",
                    get(move || std::future::ready(Json(journal.snapshot()))),
                );
                A2aService::new(profile, Arc::new(tasks))
                    .into_router()
                    .merge(a2alab_http::serve::guarded(journal, token.clone()))
            }
        };
        for misbehaviour in &config.misbehaviours {
            router = misbehaviour.wrap(router, token.as_deref());
        }
        Server::start(address, router).await
    }
}

/// Plants the faults in the built-in reply, and removes the protocols that cannot have them.
fn built_in_reply(config: &mut MockConfig) -> Result<ScriptedReply, MockConfigError> {
    let fewest = if config.faults.is_empty() {
        1
    } else {
        faults::FEWEST_CHUNKS
    };
    let chunks = config.chunks.map(|chunks| chunks.max(fewest));
    let mut script = TurnScript::built_in(chunks, config.delay);
    for fault in &config.faults {
        config
            .protocols
            .retain(|protocol| fault.scope.includes(Protocol::A2a(*protocol)));
        (fault.plant)(&mut script);
        config
            .protocols
            .retain(|protocol| *protocol != A2aVariant::GRPC || !script.depends_on_http());
        let misfits = |dialect: Dialect| !fault.scope.includes(dialect.protocol());
        if config.protocols.is_empty() || config.dialect.is_some_and(misfits) {
            return Err(MockConfigError::Fault(fault));
        }
    }
    Ok(ScriptedReply {
        when: MessageCondition::default(),
        turns: vec![Arc::new(script)],
    })
}
