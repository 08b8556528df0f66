//! Writes a card that clients of every offered version can read.

use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::request::REST_PREFIX;

/// What an agent says of itself, and holds its callers to.
#[derive(Clone, Debug)]
pub struct Offer {
    pub name: String,
    pub description: String,
    pub skills: Vec<Skill>,
    /// Entries for `capabilities.extensions`.
    pub extensions: Vec<Value>,
    /// In order of preference.
    pub protocols: Vec<A2aVariant>,
    /// Only the extended card lists them.
    pub hidden_skills: Vec<Skill>,
    /// Fields that replace the card's own.
    pub overrides: Map<String, Value>,
    pub streams: bool,
    pub pushes: bool,
    pub token: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Skill {
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub examples: Vec<String>,
}

impl Offer {
    pub(super) fn extended_card(&self, authority: &str) -> Option<Value> {
        let skills = [&self.skills[..], &self.hidden_skills].concat();
        (!self.hidden_skills.is_empty()).then(|| {
            Self {
                skills,
                ..self.clone()
            }
            .card(authority)
        })
    }

    /// With 1.0 and an older version on offer, the fields of both stand side by side.
    pub fn card(&self, authority: &str) -> Value {
        let url = |binding| match binding {
            Binding::JsonRpc => format!("http://{authority}/"),
            Binding::Rest => format!("http://{authority}{REST_PREFIX}"),
            Binding::Grpc => authority.to_owned(),
        };
        let mut card = json!({
            "name": self.name,
            "description": self.description,
            "version": env!("CARGO_PKG_VERSION"),
            "capabilities": {"streaming": self.streams, "pushNotifications": self.pushes},
            "defaultInputModes": ["text/plain", "application/json", "*/*"],
            "defaultOutputModes": ["text/plain"],
            "skills": self.skills,
        });
        if !self.extensions.is_empty() {
            card["capabilities"]["extensions"] = json!(self.extensions);
        }
        if self
            .protocols
            .iter()
            .any(|protocol| protocol.version == Version::V10)
        {
            let interfaces = self.protocols.iter().map(|A2aVariant { version, binding }| {
                json!({"url": url(*binding), "protocolBinding": binding.card_name(), "protocolVersion": version.name()})
            });
            card["supportedInterfaces"] = interfaces.collect();
            if !self.hidden_skills.is_empty() {
                card["capabilities"]["extendedAgentCard"] = json!(true);
            }
            if self.token.is_some() {
                card["securitySchemes"]["bearer"]["httpAuthSecurityScheme"] =
                    json!({"scheme": "bearer"});
                card["securityRequirements"] = json!([{"schemes": {"bearer": {"list": []}}}]);
            }
        }
        if let Some(first) = self
            .protocols
            .iter()
            .find(|protocol| protocol.version != Version::V10)
        {
            let same_version = self
                .protocols
                .iter()
                .filter(|protocol| protocol.version == first.version);
            if !self.hidden_skills.is_empty() {
                card["supportsAuthenticatedExtendedCard"] = json!(true);
            }
            card["url"] = json!(url(first.binding));
            card["protocolVersion"] = json!(if first.version == Version::V03 {
                "0.3.0"
            } else {
                "0.2.6"
            });
            card["preferredTransport"] = json!(first.binding.card_name());
            card["additionalInterfaces"] =
                same_version.map(|protocol| json!({"url": url(protocol.binding), "transport": protocol.binding.card_name()})).collect();
            if self.token.is_some() {
                card["securitySchemes"]["bearer"]["type"] = json!("http");
                card["securitySchemes"]["bearer"]["scheme"] = json!("bearer");
                card["security"] = json!([{"bearer": []}]);
            }
        }
        self.overrides
            .iter()
            .for_each(|(key, value)| card[key] = value.clone());
        card
    }
}
