//! Reads an agent card of any version, however incomplete.

use std::fmt;

use serde_json::Value;

use crate::dialect::shaker;
use crate::protocol::{Binding, Protocol, Version};

pub const MAX_CARD_SIZE: usize = 4 * crate::MIB;
/// Under `/.well-known/`: the name since 0.3, then the older one.
pub const WELL_KNOWN_NAMES: [&str; 2] = ["agent-card.json", "agent.json"];

#[derive(Clone, Debug)]
pub struct Card {
    pub json: Value,
}

/// One way to reach the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub url: String,
    /// `None` for a binding or version that we do not speak.
    pub protocol: Option<Protocol>,
    pub tenant: Option<String>,
    /// Where `url` stands in the card.
    pub field: String,
    /// As the card writes it.
    pub binding: String,
    pub stated_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scheme {
    Bearer,
    ApiKey { location: String, name: String },
    Other(String),
}

impl fmt::Display for Scheme {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bearer => formatter.write_str("a bearer token"),
            Self::ApiKey { location, name } => write!(formatter, "an API key in the {location} {name}"),
            Self::Other(name) => formatter.write_str(name),
        }
    }
}

impl Card {
    /// `None` for JSON that has nothing of a card, such as an error reply.
    pub fn new(json: Value) -> Option<Self> {
        let keys = ["name", "url", "supportedInterfaces", "capabilities", "skills"];
        keys.iter().any(|key| json.get(key).is_some()).then_some(Self { json })
    }

    pub fn name(&self) -> Option<&str> {
        self.json["name"].as_str()
    }

    pub fn streams(&self) -> bool {
        let capabilities = &self.json["capabilities"];
        capabilities["streaming"] == true
            || items(capabilities).any(|entry| entry == "streaming" || entry["type"] == "streaming")
            || (shaker::base(self).is_some()
                && items(&self.json["skills"]).any(|skill| skill["id"] == "sse_streaming"))
    }

    /// The top-level `protocolVersion` of a card in the older shape.
    pub fn stated_version(&self) -> Option<Version> {
        self.json["protocolVersion"].as_str()?.parse().ok()
    }

    /// The first example prompt of any skill.
    pub fn example(&self) -> Option<&str> {
        let examples = items(&self.json["skills"]).flat_map(|skill| items(&skill["examples"]));
        examples.filter_map(Value::as_str).find(|example| !example.trim().is_empty())
    }

    /// In the card's order of preference.
    pub fn interfaces(&self) -> Vec<Interface> {
        let json = &self.json;
        let stated = filled(&json["protocolVersion"]);
        // Cards began to state a version in 0.2.5.
        let older = |entry, field, binding_key| interface(entry, field, binding_key, stated, "0.2");
        let listed = items(&json["supportedInterfaces"]).enumerate().filter_map(|(index, entry)| {
            let field = format!("supportedInterfaces[{index}].url");
            interface(entry, field, "protocolBinding", filled(&entry["protocolVersion"]), "1.0")
        });
        let additional = items(&json["additionalInterfaces"]).enumerate().filter_map(|(index, entry)| {
            older(entry, format!("additionalInterfaces[{index}].url"), "transport")
        });
        let mut all = Vec::<Interface>::new();
        for found in
            listed.chain(older(json, "url".to_owned(), "preferredTransport")).chain(additional).take(64)
        {
            let identity =
                |it: &Interface| (it.url.clone(), it.binding.clone(), it.protocol, it.tenant.clone());
            if all.iter().all(|earlier| identity(earlier) != identity(&found)) {
                all.push(found);
            }
        }
        all
    }

    pub fn schemes(&self) -> Vec<Scheme> {
        let declared = self.json["securitySchemes"].as_object().into_iter().flatten();
        declared.map(|(name, entry)| scheme(name, entry)).collect()
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn interface(
    entry: &Value,
    field: String,
    binding_key: &str,
    stated_version: Option<&str>,
    default_version: &str,
) -> Option<Interface> {
    let binding_name = filled(&entry[binding_key]).or(filled(&entry["transport"])).unwrap_or("JSONRPC");
    let binding = binding_name.parse::<Binding>().ok();
    let version = stated_version.unwrap_or(default_version).parse::<Version>().ok();
    Some(Interface {
        url: filled(&entry["url"])?.to_owned(),
        protocol: version.zip(binding).map(|(version, binding)| Protocol { version, binding }),
        tenant: filled(&entry["tenant"]).map(str::to_owned),
        field,
        binding: binding_name.to_owned(),
        stated_version: stated_version.map(str::to_owned),
    })
}

fn scheme(name: &str, entry: &Value) -> Scheme {
    // 0.3 has `type`, 1.0 a wrapper key, and the JavaScript SDK serves its internal `$case` form.
    let (kind, details) = entry["type"]
        .as_str()
        .map(|kind| (kind, entry))
        .or_else(|| Some((entry["scheme"]["$case"].as_str()?, &entry["scheme"]["value"])))
        .or_else(|| entry.as_object()?.iter().next().map(|(key, details)| (key.as_str(), details)))
        .unwrap_or((name, entry));
    let text = |key: &str| details[key].as_str();
    match kind.trim_end_matches("SecurityScheme") {
        "apiKey" => Scheme::ApiKey {
            location: text("in").or(text("location")).unwrap_or("header").to_ascii_lowercase(),
            name: text("name").unwrap_or("X-API-Key").to_owned(),
        },
        "http" | "httpAuth" => match text("scheme") {
            Some(other) if !other.eq_ignore_ascii_case("bearer") => {
                Scheme::Other(format!("HTTP {other} authentication"))
            }
            _ => Scheme::Bearer,
        },
        "oauth2" => Scheme::Other("an OAuth 2 access token".to_owned()),
        "openIdConnect" => Scheme::Other("an OpenID Connect token".to_owned()),
        "mutualTLS" | "mtls" => Scheme::Other("a client certificate".to_owned()),
        _ => Scheme::Other(format!("the scheme \"{name}\"")),
    }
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
        let found: Vec<_> =
            card.unwrap().interfaces().iter().map(|i| i.protocol.map(|p| p.to_string())).collect();
        assert_eq!(
            found,
            [None, Some("A2A 1.0 over HTTP+JSON".into()), Some("A2A 0.2 over JSON-RPC".into())]
        );
    }

    #[test]
    fn a_scheme_reads_alike_in_all_three_forms() {
        let card = Card::new(json!({"name": "", "securitySchemes": {
            "old": {"type": "apiKey", "in": "query", "name": "key"},
            "new": {"apiKeySecurityScheme": {"location": "query", "name": "key"}},
            "js": {"scheme": {"$case": "apiKeySecurityScheme", "value": {"location": "query", "name": "key"}}},
        }}));
        assert_eq!(
            card.unwrap().schemes(),
            vec![Scheme::ApiKey { location: "query".into(), name: "key".into() }; 3]
        );
    }
}
