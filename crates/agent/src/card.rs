//! Builds the contents of the agent's card from its config.

use a2alab_server::{AgentProfile, DeclaredSkill};
use a2alab_wire::a2a::{A2aVariant, extension};
use serde_json::json;

use crate::config::{AgentConfig, NonBlankText, SkillConfig};

const DEFAULT_NAME: &str = "a2alab host";
const DEFAULT_DESCRIPTION: &str =
    "Answers with a language model, and may call tools and other agents to do so.";

const DEFAULT_SKILL: &str = "chat";

/// Describes the agent to the A2A server, which serves its card.
pub(crate) fn profile(config: &AgentConfig, token: Option<String>) -> AgentProfile {
    let description = text_or(config.description.as_ref(), DEFAULT_DESCRIPTION);
    let mut skills: Vec<_> = config
        .skills
        .iter()
        .map(|skill| configured_skill(skill, &description))
        .collect();
    if skills.is_empty() {
        skills.push(default_skill(&description));
    }
    let purpose =
        "Tool calls that wait for approval, and a conversation that can be read and reset.";
    AgentProfile {
        name: text_or(config.name.as_ref(), DEFAULT_NAME),
        description,
        skills,
        extensions: vec![json!({"uri": extension::URI, "description": purpose})],
        protocols: A2aVariant::all().collect(),
        hidden_skills: Vec::new(),
        overrides: serde_json::Map::new(),
        streams: true,
        pushes: true,
        token,
    }
}

fn configured_skill(skill: &SkillConfig, agent_description: &str) -> DeclaredSkill {
    let id = &skill.id.0;
    let tags = if skill.tags.is_empty() {
        vec![id.clone()]
    } else {
        skill.tags.clone()
    };
    DeclaredSkill {
        id: id.clone(),
        name: text_or(skill.name.as_ref(), id),
        description: text_or(skill.description.as_ref(), agent_description),
        tags,
        examples: skill.examples.clone(),
    }
}

fn default_skill(agent_description: &str) -> DeclaredSkill {
    DeclaredSkill {
        id: DEFAULT_SKILL.to_owned(),
        name: DEFAULT_SKILL.to_owned(),
        description: agent_description.to_owned(),
        tags: vec![DEFAULT_SKILL.to_owned()],
        examples: Vec::new(),
    }
}

fn text_or(text: Option<&NonBlankText>, default: &str) -> String {
    text.map_or(default, |text| &text.0).to_owned()
}
