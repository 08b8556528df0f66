//! What the model may call: the config's scripted tools, and the skills of peers.

mod local;
pub(crate) mod names;
pub(crate) mod peer;

use std::sync::Arc;

use futures_util::future;
pub(crate) use names::{LONGEST_NAME, is_name_character};
use peer::{Link, Peer, PeerCall};
use serde_json::{Value, json};

use crate::config::LocalTool;
use crate::work::Call;
use crate::{Config, Notes, clipped};

pub(crate) struct Toolbox {
    local: Vec<Tool>,
    peers: Vec<Arc<Peer>>,
    greatest_depth: u32,
}

#[derive(Clone)]
pub(crate) struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
    action: Action,
}

#[derive(Clone)]
enum Action {
    Local(Arc<LocalTool>),
    Skill(Arc<Peer>, String),
}

/// On whose behalf a tool is called.
#[derive(Clone)]
pub(crate) struct Caller {
    pub context: String,
    pub depth: u32,
}

impl Toolbox {
    pub async fn connect(
        config: &Config,
        links: Vec<(String, Box<dyn Link>)>,
        notes: &Notes,
    ) -> Self {
        let peers = links
            .into_iter()
            .map(|(name, link)| Peer::connect(name, link, notes.clone()));
        Self {
            local: local::tools(config),
            peers: future::join_all(peers).await,
            greatest_depth: config.limits.depth(),
        }
    }

    pub fn offered(&self) -> Vec<Tool> {
        let mut tools = self.local.clone();
        for (peer, skill) in self
            .peers
            .iter()
            .flat_map(|peer| peer.skills().into_iter().map(move |it| (peer, it)))
        {
            let properties = json!({
                "prompt": {"type": "string", "description": "What to ask the agent"},
                "taskId": {"type": "string", "description": "Only to answer a task that asked for input"},
            });
            tools.push(Tool {
                name: names::of_skill(&peer.name, &skill.id, |name| {
                    tools.iter().any(|tool| tool.name == name)
                }),
                description: format!("Asks the agent {}. {}", peer.name, skill.description),
                parameters: json!({"type": "object", "properties": properties, "required": ["prompt"]}),
                action: Action::Skill(peer.clone(), skill.id),
            });
        }
        tools
    }

    pub fn peer_states(&self) -> Value {
        self.peers.iter().map(|peer| peer.state()).collect()
    }

    fn find(&self, name: &str) -> Result<Action, String> {
        let tool = self.offered().into_iter().find(|tool| tool.name == name);
        tool.map(|tool| tool.action)
            .ok_or_else(|| format!("there is no tool named {}", clipped(name)))
    }

    pub fn check(&self, call: &Call) -> Result<(), String> {
        self.find(&call.tool).and(call.read_arguments()).map(drop)
    }

    pub async fn run(
        &self,
        call: &Call,
        Caller { context, depth }: Caller,
    ) -> Result<String, String> {
        let arguments = call.read_arguments()?;
        let text = |key| {
            arguments
                .get(key)
                .and_then(Value::as_str)
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
        };
        match self.find(&call.tool)? {
            Action::Local(tool) => local::run(&tool, &arguments).await,
            Action::Skill(peer, _) if depth >= self.greatest_depth => {
                Err(peer.refuse(self.greatest_depth))
            }
            Action::Skill(peer, skill) => {
                let prompt = text("prompt").ok_or("the argument `prompt` is missing")?;
                let operation_id = call.operation_id.clone();
                peer.call(PeerCall {
                    operation_id,
                    skill,
                    prompt,
                    task: text("taskId"),
                    context,
                    depth: depth + 1,
                })
                .await
            }
        }
    }
}
