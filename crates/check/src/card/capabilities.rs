//! One list of capabilities, however the card writes them.

use a2alab_wire::a2a::card::Card;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::simplified;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Capability {
    #[serde(rename = "type")]
    pub name: String,
    /// The card's value: a string as it is, and anything else as JSON.
    pub description: String,
    /// Whether the agent has it. A card may also list what it lacks.
    pub enabled: bool,
}

pub fn list(card: &Card) -> Vec<Capability> {
    let mut all: Vec<_> = match &card.json["capabilities"] {
        Value::Object(entries) => entries
            .iter()
            .map(|(name, value)| valued(name, value))
            .collect(),
        Value::Array(items) => items.iter().filter_map(listed).collect(),
        _ => Vec::new(),
    };
    // Clients take nothing but `true` for streaming.
    let streams = card.streams();
    all.iter_mut()
        .filter(|it| it.name == "streaming")
        .for_each(|it| it.enabled = streams);
    all
}

/// Case, dashes and underscores do not count. An extension goes by its URI.
pub fn has(card: &Card, name: &str) -> bool {
    let wanted = simplified(name);
    if wanted == "streaming" {
        return card.streams();
    }
    let mut extensions = card.json["capabilities"]["extensions"]
        .as_array()
        .into_iter()
        .flatten();
    list(card).iter().any(|capability| capability.enabled && simplified(&capability.name) == wanted)
        || extensions.any(|extension| extension["uri"] == name)
        || card.implies(&wanted)
        // Before 1.0, this one stood outside `capabilities`.
        || (wanted == "extendedagentcard" && card.json["supportsAuthenticatedExtendedCard"] == true)
}

fn valued(name: &str, value: &Value) -> Capability {
    let enabled = match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty() && !text.eq_ignore_ascii_case("false"),
        Value::Array(items) => !items.is_empty(),
        Value::Object(_) => true,
    };
    let description = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    Capability {
        name: name.to_owned(),
        description,
        enabled,
    }
}

fn listed(item: &Value) -> Option<Capability> {
    let name = [item, &item["type"], &item["name"], &item["id"]]
        .into_iter()
        .find_map(Value::as_str)?;
    let description = item["description"].as_str().unwrap_or("true");
    Some(Capability {
        name: name.to_owned(),
        description: description.to_owned(),
        enabled: true,
    })
}
