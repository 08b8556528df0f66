//! Writes a card that clients of every offered version can read.

use a2alab_wire::protocol::{Binding, Protocol, Version};
use serde_json::{Value, json};

use crate::request::REST_PREFIX;

pub(crate) struct CardSpec<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub example: &'a str,
    /// In order of preference.
    pub protocols: &'a [Protocol],
    pub streams: bool,
    pub needs_token: bool,
}

impl CardSpec<'_> {
    /// With 1.0 and an older version on offer, the fields of both stand side by side.
    pub fn to_json(&self, origin: &str) -> Value {
        let url = |binding| format!("{origin}{}", if binding == Binding::Rest { REST_PREFIX } else { "/" });
        let mut card = json!({
            "name": self.name,
            "description": self.description,
            "version": env!("CARGO_PKG_VERSION"),
            "capabilities": {"streaming": self.streams},
            "defaultInputModes": ["text/plain"],
            "defaultOutputModes": ["text/plain"],
            "skills": [{"id": "chat", "name": "Chat", "description": self.description, "tags": ["test"], "examples": [self.example]}],
        });
        if self.protocols.iter().any(|protocol| protocol.version == Version::V10) {
            let interfaces = self.protocols.iter().map(|Protocol { version, binding }| {
                json!({"url": url(*binding), "protocolBinding": binding.card_name(), "protocolVersion": version.name()})
            });
            card["supportedInterfaces"] = interfaces.collect();
            if self.needs_token {
                card["securitySchemes"]["bearer"]["httpAuthSecurityScheme"] = json!({"scheme": "bearer"});
                card["securityRequirements"] = json!([{"schemes": {"bearer": {"list": []}}}]);
            }
        }
        if let Some(first) = self.protocols.iter().find(|protocol| protocol.version != Version::V10) {
            let same_version = self.protocols.iter().filter(|protocol| protocol.version == first.version);
            card["url"] = json!(url(first.binding));
            card["protocolVersion"] = json!(if first.version == Version::V03 { "0.3.0" } else { "0.2.6" });
            card["preferredTransport"] = json!(first.binding.card_name());
            card["additionalInterfaces"] =
                same_version.map(|protocol| json!({"url": url(protocol.binding), "transport": protocol.binding.card_name()})).collect();
            if self.needs_token {
                card["securitySchemes"]["bearer"]["type"] = json!("http");
                card["securitySchemes"]["bearer"]["scheme"] = json!("bearer");
                card["security"] = json!([{"bearer": []}]);
            }
        }
        card
    }
}
