//! The tools that the model may call: the config's scripted ones, and the skills of peers.

mod local;
mod peer;

use std::sync::Arc;

use futures_util::future;
use local::ScriptedFailure;
use peer::MonitoredPeer;
use serde_json::{Map, Value, json};

use crate::config::{AgentConfig, LocalTool};
use crate::dialogue::{ArgumentsError, RequestedCall};
use crate::notes::OperatorNotes;
use crate::peer::{CallOrigin, PeerCall, PeerClient, PeerError, PeerSkill};
use crate::text::excerpt;
use crate::tool_names::tool_name;

/// Lists the agent's tools for the model, and runs them.
pub(crate) struct Toolbox {
    local: Vec<OfferedTool>,
    peers: Vec<Arc<MonitoredPeer>>,
    /// How many times a request may be passed from agent to agent.
    max_depth: u32,
    notes: OperatorNotes,
}

/// A tool as the model is shown it, and what runs when it is called.
#[derive(Clone)]
pub(crate) struct OfferedTool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
    handler: ToolHandler,
}

#[derive(Clone)]
enum ToolHandler {
    Local(Arc<LocalTool>),
    PeerSkill {
        peer: Arc<MonitoredPeer>,
        skill_id: String,
    },
}

/// Why a tool call failed. The message is sent to the model as the call's result.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolError {
    #[error("there is no tool named {0}")]
    UnknownTool(String),
    #[error(transparent)]
    Arguments(#[from] ArgumentsError),
    #[error("the argument `prompt` is missing")]
    MissingPrompt,
    #[error("the request has reached the depth limit of {0} agents, so they may be in a loop")]
    DepthLimit(u32),
    #[error(transparent)]
    Scripted(#[from] ScriptedFailure),
    #[error(transparent)]
    Peer(#[from] PeerError),
}

impl Toolbox {
    /// Gathers the config's tools, and tries once to read the skills of each peer.
    pub async fn connect(
        config: &AgentConfig,
        peer_clients: Vec<PeerClient>,
        notes: &OperatorNotes,
    ) -> Self {
        let local = local::configured(config)
            .into_iter()
            .map(|(name, tool)| OfferedTool::local(name, tool))
            .collect();
        let connections = peer_clients
            .into_iter()
            .map(|client| MonitoredPeer::connect(client, notes.clone()));
        Self {
            local,
            peers: future::join_all(connections).await,
            max_depth: config.limits.depth(),
            notes: notes.clone(),
        }
    }

    /// Lists the tools that there are now. The list changes as peers come up.
    pub fn offered(&self) -> Vec<OfferedTool> {
        let mut tools = self.local.clone();
        for peer in &self.peers {
            for skill in peer.skills() {
                let is_taken = |name: &str| tools.iter().any(|tool| tool.name == name);
                let name = tool_name(peer.name(), &skill.id, is_taken);
                tools.push(OfferedTool::peer_skill(name, peer, skill));
            }
        }
        tools
    }

    pub fn has_peers(&self) -> bool {
        !self.peers.is_empty()
    }

    /// Returns the client of the peer with this name, if the config still has one.
    pub fn peer(&self, name: &str) -> Option<&PeerClient> {
        let peer = self.peers.iter().find(|peer| peer.name() == name)?;
        Some(&peer.client)
    }

    /// Describes each peer for the health route.
    pub fn peer_health(&self) -> Value {
        self.peers.iter().map(|peer| peer.health()).collect()
    }

    /// Checks that the call's tool exists, and that its arguments are a JSON object.
    pub fn validate(&self, call: &RequestedCall) -> Result<(), ToolError> {
        self.find(&call.tool)?;
        call.read_arguments()?;
        Ok(())
    }

    /// Runs a call, and returns the result for the model.
    pub async fn run(&self, call: &RequestedCall, origin: CallOrigin) -> Result<String, ToolError> {
        let arguments = call.read_arguments()?;
        match self.find(&call.tool)? {
            ToolHandler::Local(tool) => Ok(local::run(&tool, &arguments).await?),
            ToolHandler::PeerSkill { peer, skill_id } => {
                self.check_depth(&peer, origin.depth)?;
                let peer_call = PeerCall {
                    operation_id: call.operation_id.clone(),
                    skill: skill_id,
                    prompt: text_argument(&arguments, "prompt").ok_or(ToolError::MissingPrompt)?,
                    task: text_argument(&arguments, "taskId"),
                    origin,
                };
                Ok(peer.call(peer_call).await?)
            }
        }
    }

    fn find(&self, name: &str) -> Result<ToolHandler, ToolError> {
        match self.offered().into_iter().find(|tool| tool.name == name) {
            Some(tool) => Ok(tool.handler),
            None => Err(ToolError::UnknownTool(excerpt(name).to_owned())),
        }
    }

    /// Refuses to pass on a request that has been through too many agents.
    fn check_depth(&self, peer: &MonitoredPeer, depth: u32) -> Result<(), ToolError> {
        if depth < self.max_depth {
            return Ok(());
        }
        let error = ToolError::DepthLimit(self.max_depth);
        self.notes.add(format!(
            "the peer {} was not called: {error} (limits.depth)",
            peer.name()
        ));
        Err(error)
    }
}

impl OfferedTool {
    fn local(name: String, tool: LocalTool) -> Self {
        let parameters = match &tool.parameters {
            Some(schema) => Value::Object(schema.clone()),
            None => json!({"type": "object", "properties": {}}),
        };
        Self {
            name,
            description: tool.description.clone(),
            parameters,
            handler: ToolHandler::Local(Arc::new(tool)),
        }
    }

    fn peer_skill(name: String, peer: &Arc<MonitoredPeer>, skill: PeerSkill) -> Self {
        let parameters = json!({
            "type": "object",
            "properties": {
                "prompt": {"type": "string", "description": "What to ask the agent"},
                "taskId": {
                    "type": "string",
                    "description": "Only to answer a task that asked for input",
                },
            },
            "required": ["prompt"],
        });
        Self {
            name,
            description: format!("Asks the agent {}. {}", peer.name(), skill.description),
            parameters,
            handler: ToolHandler::PeerSkill {
                peer: peer.clone(),
                skill_id: skill.id,
            },
        }
    }
}

/// Returns an argument if it is a string that is not empty.
fn text_argument(arguments: &Map<String, Value>, name: &str) -> Option<String> {
    let text = arguments.get(name)?.as_str()?;
    (!text.is_empty()).then(|| text.to_owned())
}
