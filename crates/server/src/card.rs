//! Writes a card that clients of every offered version can read.

use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::request::REST_PREFIX;

/// What an agent declares in its card. The server refuses calls that go beyond it.
#[derive(Clone, Debug)]
pub struct AgentProfile {
    pub name: String,
    pub description: String,
    pub skills: Vec<DeclaredSkill>,
    /// Entries for `capabilities.extensions`.
    pub extensions: Vec<Value>,
    /// The versions and bindings that are served, in order of preference.
    pub protocols: Vec<A2aVariant>,
    /// Skills that only the extended card lists.
    pub hidden_skills: Vec<DeclaredSkill>,
    /// Fields that replace the card's own.
    pub overrides: Map<String, Value>,
    pub streams: bool,
    pub pushes: bool,
    /// The bearer token that callers need.
    pub token: Option<String>,
}

/// A skill, as a card lists it.
#[derive(Clone, Debug, Serialize)]
pub struct DeclaredSkill {
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub examples: Vec<String>,
}

impl AgentProfile {
    /// Writes the card with the hidden skills in it, if there are any.
    pub(super) fn extended_card(&self, authority: &str) -> Option<Value> {
        if self.hidden_skills.is_empty() {
            return None;
        }
        let mut extended = self.clone();
        extended.skills.extend_from_slice(&self.hidden_skills);
        Some(extended.card(authority))
    }

    /// Writes the card that offers only gRPC.
    pub(super) fn grpc_card(&self, authority: &str) -> Value {
        let only_grpc = Self {
            protocols: vec![A2aVariant::GRPC],
            ..self.clone()
        };
        only_grpc.card(authority)
    }

    /// Writes the card for a client that reached the agent at `authority`. If 1.0 and an older
    /// version are both served, it has the fields of both.
    pub fn card(&self, authority: &str) -> Value {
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
            self.add_fields_of_1_0(&mut card, authority);
        }
        let older = self
            .protocols
            .iter()
            .find(|protocol| protocol.version != Version::V10);
        if let Some(preferred) = older {
            self.add_fields_before_1_0(&mut card, authority, *preferred);
        }
        for (key, value) in &self.overrides {
            card[key] = value.clone();
        }
        card
    }

    fn add_fields_of_1_0(&self, card: &mut Value, authority: &str) {
        let interfaces = self.protocols.iter().map(|protocol| {
            json!({
                "url": self.url(authority, protocol.binding),
                "protocolBinding": protocol.binding.card_name(),
                "protocolVersion": protocol.version.name(),
            })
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

    fn add_fields_before_1_0(&self, card: &mut Value, authority: &str, preferred: A2aVariant) {
        if !self.hidden_skills.is_empty() {
            card["supportsAuthenticatedExtendedCard"] = json!(true);
        }
        let version = if preferred.version == Version::V03 {
            "0.3.0"
        } else {
            "0.2.6"
        };
        let same_version = self
            .protocols
            .iter()
            .filter(|protocol| protocol.version == preferred.version);
        let interfaces = same_version.map(|protocol| {
            json!({
                "url": self.url(authority, protocol.binding),
                "transport": protocol.binding.card_name(),
            })
        });
        card["url"] = json!(self.url(authority, preferred.binding));
        card["protocolVersion"] = json!(version);
        card["preferredTransport"] = json!(preferred.binding.card_name());
        card["additionalInterfaces"] = interfaces.collect();
        if self.token.is_some() {
            card["securitySchemes"]["bearer"]["type"] = json!("http");
            card["securitySchemes"]["bearer"]["scheme"] = json!("bearer");
            card["security"] = json!([{"bearer": []}]);
        }
    }

    /// Returns a binding's address.
    ///
    /// Clients disagree on that of gRPC. The official SDKs hand it to a gRPC channel, which takes
    /// only `host:port`. Google ADK refuses a whole card unless every address is a URL, as A2A 1.0.1
    /// has it. So it is a URL beside other bindings, and bare in a card that has only gRPC.
    fn url(&self, authority: &str, binding: Binding) -> String {
        match binding {
            Binding::JsonRpc => format!("http://{authority}/"),
            Binding::Rest => format!("http://{authority}{REST_PREFIX}"),
            Binding::Grpc if self.protocols == [A2aVariant::GRPC] => authority.to_owned(),
            Binding::Grpc => format!("http://{authority}"),
        }
    }
}
