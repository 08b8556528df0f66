//! Reads an agent card of any version, however incomplete.

use serde_json::Value;

use crate::a2a::{A2aVariant, Binding, Version};
use crate::protocols;

/// How many of a card's interfaces are read.
const MOST_INTERFACES: usize = 64;
pub const MAX_CARD_SIZE: usize = 4 * crate::MIB;
/// The card's names under `/.well-known/`: the one since 0.3, then the older one.
pub const WELL_KNOWN_NAMES: [&str; 2] = ["agent-card.json", "agent.json"];

/// An agent card, as it was served.
#[derive(Clone, Debug)]
pub struct Card {
    pub json: Value,
}

/// One way to reach the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub url: String,
    /// The version and binding. `None` if we do not speak them.
    pub protocol: Option<A2aVariant>,
    pub tenant: Option<String>,
    /// Where `url` stands in the card.
    pub field: String,
    /// The binding as the card writes it.
    pub binding: String,
    pub stated_version: Option<String>,
}

impl Interface {
    fn is_same_as(&self, other: &Self) -> bool {
        self.url == other.url
            && self.binding == other.binding
            && self.protocol == other.protocol
            && self.tenant == other.tenant
    }
}

impl Card {
    /// Takes JSON as a card. `None` if it has nothing of one, such as an error reply.
    pub fn new(json: Value) -> Option<Self> {
        let keys = [
            "name",
            "url",
            "supportedInterfaces",
            "capabilities",
            "skills",
        ];
        keys.iter()
            .any(|key| json.get(key).is_some())
            .then_some(Self { json })
    }

    pub fn name(&self) -> Option<&str> {
        self.json["name"].as_str()
    }

    pub fn streams(&self) -> bool {
        let capabilities = &self.json["capabilities"];
        capabilities["streaming"] == true
            || items(capabilities).any(|entry| entry == "streaming" || entry["type"] == "streaming")
            || self.implies("streaming")
    }

    /// Whether the card is another protocol's, which offers a capability without listing it.
    pub fn implies(&self, capability: &str) -> bool {
        let driver = protocols::of_card(self).and_then(|(protocol, _)| protocol.driver());
        driver.is_some_and(|driver| driver.implies_capability(self, capability))
    }

    /// The top-level `protocolVersion` of a card in the older shape.
    pub fn stated_version(&self) -> Option<Version> {
        self.json["protocolVersion"].as_str()?.parse().ok()
    }

    /// The first example prompt of any skill.
    pub fn example(&self) -> Option<&str> {
        let examples = items(&self.json["skills"]).flat_map(|skill| items(&skill["examples"]));
        examples
            .filter_map(Value::as_str)
            .find(|example| !example.trim().is_empty())
    }

    /// The ways to reach the agent, in the card's order of preference.
    pub fn interfaces(&self) -> Vec<Interface> {
        let json = &self.json;
        let stated = non_empty(&json["protocolVersion"]);
        // Cards began to state a version in 0.2.5.
        let older = |entry, field, binding_key| interface(entry, field, binding_key, stated, "0.2");
        let listed =
            items(&json["supportedInterfaces"])
                .enumerate()
                .filter_map(|(index, entry)| {
                    let field = format!("supportedInterfaces[{index}].url");
                    interface(
                        entry,
                        field,
                        "protocolBinding",
                        non_empty(&entry["protocolVersion"]),
                        "1.0",
                    )
                });
        let additional =
            items(&json["additionalInterfaces"])
                .enumerate()
                .filter_map(|(index, entry)| {
                    older(
                        entry,
                        format!("additionalInterfaces[{index}].url"),
                        "transport",
                    )
                });
        let mut all = Vec::<Interface>::new();
        for found in listed
            .chain(older(json, "url".to_owned(), "preferredTransport"))
            .chain(additional)
            .take(MOST_INTERFACES)
        {
            if !all.iter().any(|earlier| earlier.is_same_as(&found)) {
                all.push(found);
            }
        }
        all
    }
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn interface(
    entry: &Value,
    field: String,
    binding_key: &str,
    stated_version: Option<&str>,
    default_version: &str,
) -> Option<Interface> {
    let binding_name = non_empty(&entry[binding_key])
        .or(non_empty(&entry["transport"]))
        .unwrap_or("JSONRPC");
    let binding = binding_name.parse::<Binding>().ok();
    let version = stated_version
        .unwrap_or(default_version)
        .parse::<Version>()
        .ok();
    Some(Interface {
        url: non_empty(&entry["url"])?.to_owned(),
        protocol: version
            .zip(binding)
            .map(|(version, binding)| A2aVariant { version, binding })
            // Cards in the older shape often say GRPC, or 1.0, without meaning it.
            .filter(|variant| {
                variant.is_spoken()
                    && (variant.binding != Binding::Grpc
                        || field.starts_with("supportedInterfaces"))
            }),
        tenant: non_empty(&entry["tenant"]).map(str::to_owned),
        field,
        binding: binding_name.to_owned(),
        stated_version: stated_version.map(str::to_owned),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn interfaces_keep_the_cards_order_across_versions() {
        let card = Card::new(json!({
            "supportedInterfaces": [
                {"url": "a:1", "protocolBinding": "GRPC", "protocolVersion": "1.0"},
                {"url": "/rest", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0.1"},
            ],
            "url": "/", "protocolVersion": "0.2.9",
            "additionalInterfaces": [{"url": "/", "transport": "JSONRPC"}],
        }));
        let found: Vec<_> = card
            .unwrap()
            .interfaces()
            .iter()
            .map(|i| i.protocol.map(|p| p.to_string()))
            .collect();
        assert_eq!(
            found,
            [
                Some("A2A 1.0 over gRPC".to_owned()),
                Some("A2A 1.0 over HTTP+JSON".into()),
                Some("A2A 0.2 over JSON-RPC".into())
            ]
        );
    }
}
