//! What the host says of itself.

use a2alab_server::{AgentProfile, DeclaredSkill};
use a2alab_wire::a2a::{A2aVariant, extension};
use serde_json::json;

use crate::Config;

const NAME: &str = "a2alab host";
const DESCRIPTION: &str =
    "Answers with a language model, and may call tools and other agents to do so.";

pub(crate) fn offer(config: &Config, token: Option<String>) -> AgentProfile {
    let description = config
        .description
        .as_ref()
        .map_or(DESCRIPTION, |text| &text.0)
        .to_owned();
    let plain = |id: &str| DeclaredSkill {
        id: id.to_owned(),
        name: id.to_owned(),
        description: description.clone(),
        tags: vec![id.to_owned()],
        examples: Vec::new(),
    };
    let configured = config.skills.iter().map(|skill| {
        let plain = plain(&skill.id.0);
        DeclaredSkill {
            name: skill.name.clone().map_or(plain.name, |text| text.0),
            description: skill
                .description
                .clone()
                .map_or(plain.description, |text| text.0),
            tags: if skill.tags.is_empty() {
                plain.tags
            } else {
                skill.tags.clone()
            },
            examples: skill.examples.clone(),
            id: plain.id,
        }
    });
    let skills = if config.skills.is_empty() {
        vec![plain("chat")]
    } else {
        configured.collect()
    };
    let purpose =
        "Tool calls that wait for approval, and a conversation that can be read and reset.";
    AgentProfile {
        name: config.name.as_ref().map_or(NAME, |text| &text.0).to_owned(),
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
