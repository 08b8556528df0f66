//! The format of the config file. The doc comments of these types go into its JSON Schema.

mod values;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use a2alab_mock_llm::ModelScript;
use a2alab_wire::values::{FormatVersion, Pause};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
pub(crate) use values::NonBlankText;
pub use values::{ModelUrl, Name};

/// An agent for `a2alab serve`. Every key is optional, and a flag overrides it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "a2alab host config")]
#[schemars(rename = "Config")]
pub struct AgentConfig {
    /// The version of this file format: 1.
    #[serde(rename = "version")]
    #[schemars(with = "Option<u32>")]
    _version: Option<FormatVersion<1>>,
    /// The agent's name, for its card.
    pub(crate) name: Option<NonBlankText>,
    /// What the agent does, for its card.
    pub(crate) description: Option<NonBlankText>,
    /// For its card. By default there is one, `chat`.
    pub(crate) skills: Vec<SkillConfig>,
    /// The system prompt.
    pub(crate) instructions: Option<String>,
    /// The model. By default, the built-in scripted one.
    pub model: ModelConfig,
    /// Scripted tools, by name.
    pub(crate) tools: BTreeMap<Name, LocalTool>,
    /// Agents whose skills become tools, by name.
    pub peers: BTreeMap<Name, PeerConfig>,
    /// Whether each tool call waits for a person's decision.
    pub confirm_tools: bool,
    /// The SQLite database, relative to this file.
    pub db: Option<PathBuf>,
    /// Deletes each task this long after it has finished, such as `30d`. By default none is deleted.
    pub prune_after: Option<Pause>,
    /// Deletes all but this many finished tasks, the oldest first. By default none is deleted.
    pub keep_tasks: Option<u32>,
    /// What ends a task that would go on too long.
    pub limits: LimitsConfig,
}

/// A skill that the agent's card lists.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Skill")]
pub(crate) struct SkillConfig {
    /// Unique within the agent.
    pub id: NonBlankText,
    /// By default the id.
    pub name: Option<NonBlankText>,
    /// By default the agent's.
    pub description: Option<NonBlankText>,
    /// By default the id.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Prompts that the skill can answer.
    #[serde(default)]
    pub examples: Vec<String>,
}

/// The model that the agent calls, or a script that plays it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Model")]
pub struct ModelConfig {
    /// The base URL of an OpenAI-compatible server, which usually ends in `/v1`.
    #[schemars(with = "Option<String>")]
    pub url: Option<ModelUrl>,
    /// The model to ask for.
    pub name: Option<String>,
    /// The environment variable that holds the key; by default `OPENAI_API_KEY`.
    pub api_key_env: Option<String>,
    /// The replies, as for `a2alab mock-llm`. It is used if there is no `url`.
    pub(crate) script: Option<ModelScript>,
}

/// A tool with a fixed result.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LocalTool {
    /// Tells the model when to call it.
    #[serde(default)]
    pub description: String,
    /// A JSON Schema of its arguments; by default any object.
    pub parameters: Option<Map<String, Value>>,
    /// What it returns. `{{city}}` is filled in from the argument `city`.
    pub result: String,
    /// Whether the result is an error.
    #[serde(default)]
    pub fails: bool,
    /// How long it runs.
    pub delay: Option<Pause>,
}

/// Another agent, which the model can call as a tool.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Peer")]
pub struct PeerConfig {
    /// Its base URL, its card's URL, or `host:port`.
    pub url: String,
    /// The environment variable that holds its bearer token.
    pub token_env: Option<String>,
}

/// Leaves out the fields, since the URL may hold a password.
impl std::fmt::Debug for PeerConfig {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Peer").finish_non_exhaustive()
    }
}

/// Limits on a task's time and work, and on what is remembered.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Limits")]
pub struct LimitsConfig {
    /// How long one request to the model or one call to a peer may take; by default 300s.
    pub timeout: Option<Pause>,
    /// How long the model may be silent; by default 60s.
    pub stall: Option<Pause>,
    /// How many times a request may be passed from agent to agent; by default 4.
    pub(crate) depth: Option<u32>,
    /// How often the model may be asked in one task; by default 10.
    pub(crate) rounds: Option<NonZeroU32>,
    /// How many earlier tasks of the conversation the model is shown; by default 50.
    pub(crate) remembered_tasks: Option<u32>,
}

/// These return each limit, or its default if the config does not set it.
impl LimitsConfig {
    pub fn timeout(&self) -> Duration {
        self.timeout
            .map_or(Duration::from_secs(300), |pause| pause.0)
    }

    pub(crate) fn stall(&self) -> Duration {
        self.stall.map_or(Duration::from_secs(60), |pause| pause.0)
    }

    pub(crate) fn depth(&self) -> u32 {
        self.depth.unwrap_or(4)
    }

    pub(crate) fn rounds(&self) -> usize {
        self.rounds.map_or(10, |rounds| rounds.get() as usize)
    }

    pub(crate) fn remembered_tasks(&self) -> u32 {
        self.remembered_tasks.unwrap_or(50)
    }
}
