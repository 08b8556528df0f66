//! The settings of a mock agent, and what they make it declare in its card.

use std::time::Duration;

use a2alab_server::{AgentProfile, DeclaredSkill};
use a2alab_wire::a2a::A2aVariant;

use crate::dialect::Dialect;
use crate::faults::RuleFault;
use crate::file::MockScript;
use crate::misbehaviours::Misbehaviour;

pub const EXAMPLE_PROMPT: &str = "What is the capital of Norway?";
/// A delay that is long enough for a probe to find a task under way.
const CATCHABLE_DELAY: Duration = Duration::from_millis(60);
pub const MAX_CHUNKS: u32 = 1_000_000;

/// How a mock agent behaves.
#[derive(Clone, Debug)]
pub struct MockConfig {
    pub name: String,
    /// The versions and bindings to serve, in order of preference.
    pub protocols: Vec<A2aVariant>,
    /// A dialect to serve in place of A2A.
    pub dialect: Option<Dialect>,
    /// The tools that Nova asks to call before each reply.
    pub tools: Vec<String>,
    pub streams: bool,
    pub token: Option<String>,
    /// A script to play in place of the built-in reply.
    pub script: Option<MockScript>,
    /// How many numbered chunks to send in place of the built-in sentence.
    pub chunks: Option<u32>,
    /// The pause before each chunk.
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
    pub(crate) fn profile(&self) -> AgentProfile {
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
            hidden_skills: if token.is_some() {
                vec![hidden]
            } else {
                Vec::new()
            },
            protocols: self.protocols.clone(),
            extensions: Vec::new(),
            streams: self.streams && claims("streaming"),
            pushes: claims("pushNotifications"),
            overrides,
            token,
        }
    }

    /// Narrows the protocols and slows the reply, so that a probe can see each misbehaviour.
    pub(crate) fn adapt_to_misbehaviours(&mut self) -> Result<(), MockConfigError> {
        if self.misbehaviours.is_empty() {
            return Ok(());
        }
        let has = |misbehaviour| self.misbehaviours.contains(&misbehaviour);
        // The first two are 1.0 over JSON-RPC and over HTTP+JSON.
        let count = if has(Misbehaviour::BindingsAgree) {
            2
        } else {
            1
        };
        let needed: Vec<_> = A2aVariant::all().take(count).collect();
        let serves_all = needed
            .iter()
            .all(|protocol| self.protocols.contains(protocol));
        if self.dialect.is_some() || !serves_all {
            return Err(MockConfigError::Misbehaviour);
        }
        if has(Misbehaviour::AuthRequired) {
            self.token
                .get_or_insert_with(|| uuid::Uuid::new_v4().to_string());
        }
        self.protocols = needed;
        self.delay = self.delay.max(CATCHABLE_DELAY);
        Ok(())
    }
}

/// Settings that do not go together.
#[derive(Debug, thiserror::Error)]
pub enum MockConfigError {
    #[error(
        "the fault {} exists only on {}, and on gRPC only if it is no fault of SSE or JSON",
        .0.rule,
        .0.scope.described()
    )]
    Fault(&'static RuleFault),
    #[error("only the Nova dialect has tool calls that wait")]
    ToolCalls,
    #[error("gRPC is served only in A2A 1.0")]
    OldGrpc,
    #[error("the mock misbehaves only in A2A 1.0 over JSON-RPC")]
    Misbehaviour,
}
