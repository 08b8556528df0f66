//! An agent that needs no model: it streams a built-in reply, healthy or with faults planted in it.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod dialect;
mod edits;
mod faults;
mod file;
pub mod journal;
mod misbehaviours;
mod nova;
mod performance;
mod replay;
mod running;
mod script;
mod shaker;
mod tasks;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use a2alab_http::Server;
use a2alab_server::{A2aService, AgentProfile, DeclaredSkill};
use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::protocols::Protocol;
use axum::routing::get;
use axum::{Json, Router};
pub use dialect::Dialect;
pub use faults::{FAULTS, RuleFault};
pub use file::MockScript;
pub use journal::AgentJournal;
pub use misbehaviours::Misbehaviour;
pub use replay::Replay;
use script::{Scene, Script};
use tasks::Tasks;

pub const EXAMPLE_PROMPT: &str = "What is the capital of Norway?";
/// Slow enough for a probe to find a task under way.
const CATCHABLE_DELAY: Duration = Duration::from_millis(60);
pub const MAX_CHUNKS: u32 = 1_000_000;

#[derive(Clone, Debug)]
pub struct MockConfig {
    pub name: String,
    /// In order of preference.
    pub protocols: Vec<A2aVariant>,
    /// In place of A2A.
    pub dialect: Option<Dialect>,
    /// The tools that Nova asks to call before each reply.
    pub tools: Vec<String>,
    pub streams: bool,
    pub token: Option<String>,
    /// In place of the built-in reply.
    pub script: Option<MockScript>,
    /// `None` is the built-in sentence, a word to a chunk.
    pub chunks: Option<u32>,
    /// Before each chunk.
    pub delay: Duration,
    pub faults: Vec<&'static RuleFault>,
    pub misbehaviours: Vec<Misbehaviour>,
}

impl Default for MockConfig {
    fn default() -> Self {
        Self {
            name: "a2alab mock".to_owned(),
            protocols: A2aVariant::all().collect(),
            dialect: None,
            tools: Vec::new(),
            streams: true,
            token: None,
            script: None,
            chunks: None,
            delay: Duration::ZERO,
            faults: Vec::new(),
            misbehaviours: Vec::new(),
        }
    }
}

impl MockConfig {
    fn profile(&self) -> AgentProfile {
        let script = self.script.as_ref();
        let description = if script.is_some() {
            "Plays a script."
        } else {
            "Streams a fixed reply, whatever it is asked."
        };
        let skill = DeclaredSkill {
            id: "chat".to_owned(),
            name: "Chat".to_owned(),
            description: description.to_owned(),
            tags: vec!["test".to_owned()],
            examples: script.map_or(vec![EXAMPLE_PROMPT.to_owned()], MockScript::examples),
        };
        let token = self.token.clone().or_else(|| script?.token.clone());
        let hidden = DeclaredSkill {
            id: "members-only".to_owned(),
            name: "Members only".to_owned(),
            ..skill.clone()
        };
        let overrides = script.map(|script| script.card.clone()).unwrap_or_default();
        let claims = |name| {
            overrides
                .get("capabilities")
                .is_none_or(|capabilities| capabilities[name] == true)
        };
        AgentProfile {
            name: self.name.clone(),
            description: description.to_owned(),
            skills: vec![skill],
            hidden_skills: token.iter().map(|_| hidden.clone()).collect(),
            protocols: self.protocols.clone(),
            extensions: Vec::new(),
            streams: self.streams && claims("streaming"),
            pushes: claims("pushNotifications"),
            overrides,
            token,
        }
    }

    fn suit_misbehaviours(&mut self) -> Result<(), MockConfigError> {
        if self.misbehaviours.is_empty() {
            return Ok(());
        }
        let has = |misbehaviour| self.misbehaviours.contains(&misbehaviour);
        // The first two are 1.0 over JSON-RPC and over HTTP+JSON.
        let needed: Vec<_> = A2aVariant::all()
            .take(if has(Misbehaviour::BindingsAgree) {
                2
            } else {
                1
            })
            .collect();
        if self.dialect.is_some()
            || !needed
                .iter()
                .all(|protocol| self.protocols.contains(protocol))
        {
            return Err(MockConfigError::Misbehaviour);
        }
        if has(Misbehaviour::AuthRequired) {
            self.token
                .get_or_insert_with(|| uuid::Uuid::new_v4().to_string());
        }
        (self.protocols, self.delay) = (needed, self.delay.max(CATCHABLE_DELAY));
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum MockConfigError {
    #[error("the fault {} exists only on {}, and on gRPC only if it is no fault of SSE or JSON", .0.rule, .0.scope.described())]
    RuleFault(&'static RuleFault),
    #[error("only the Nova dialect has tool calls that wait")]
    ToolCalls,
    #[error("gRPC is served only in A2A 1.0")]
    OldGrpc,
    #[error("the mock misbehaves only in A2A 1.0 over JSON-RPC")]
    Misbehaviour,
}

#[derive(Debug)]
pub struct MockAgent {
    config: MockConfig,
    scenes: Vec<Scene>,
    journal: AgentJournal,
}

impl MockAgent {
    /// Offers only the protocols on which every fault can occur.
    pub fn new(mut config: MockConfig) -> Result<Self, MockConfigError> {
        if config.protocols.is_empty() {
            return Err(MockConfigError::OldGrpc);
        }
        if !config.tools.is_empty() && config.dialect != Some(Dialect::Nova) {
            return Err(MockConfigError::ToolCalls);
        }
        config.suit_misbehaviours()?;
        if let Some(file) = &config.script {
            return Ok(Self {
                scenes: file.scenes(config.delay),
                config,
                journal: AgentJournal::default(),
            });
        }
        // Most faults need a few chunks to show in.
        let fewest = if config.faults.is_empty() {
            1
        } else {
            faults::FEWEST_CHUNKS
        };
        let mut script =
            Script::built_in(config.chunks.map(|chunks| chunks.max(fewest)), config.delay);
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
                return Err(MockConfigError::RuleFault(fault));
            }
        }
        let scenes = vec![Scene {
            when: file::When::default(),
            turns: vec![Arc::new(script)],
        }];
        Ok(Self {
            config,
            scenes,
            journal: AgentJournal::default(),
        })
    }

    pub fn journal(&self) -> AgentJournal {
        self.journal.clone()
    }

    pub async fn listen(self, host: &str, port: u16) -> io::Result<Server> {
        let Self {
            config,
            scenes,
            journal,
        } = self;
        let (profile, tasks) = (config.profile(), Tasks::new(scenes, journal.clone()));
        let token = profile.token.clone();
        let router = match config.dialect {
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
        let router = config
            .misbehaviours
            .iter()
            .fold(router, |router, how| how.wrap(router, token.as_deref()));
        Server::start(host, port, router).await
    }
}

#[cfg(test)]
mod tests;
