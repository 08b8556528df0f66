//! Reads a card's capabilities into one list, however the card writes them.

use a2alab_wire::a2a::card::Card;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::names::normalized;

/// One thing that a card says its agent can or cannot do.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Capability {
    #[serde(rename = "type")]
    pub name: String,
    /// The card's value: a string as it is, and anything else as JSON.
    pub description: String,
    /// Whether the agent has it. A card may also list what it lacks.
    pub enabled: bool,
}

/// Lists the capabilities that the card names, enabled or not.
pub fn list(card: &Card) -> Vec<Capability> {
    let mut capabilities: Vec<_> = match &card.json["capabilities"] {
        Value::Object(entries) => entries
            .iter()
            .map(|(name, value)| from_entry(name, value))
            .collect(),
        Value::Array(items) => items.iter().filter_map(from_list_item).collect(),
        _ => Vec::new(),
    };
    // Clients take nothing but `true` for streaming.
    let streams = card.streams();
    for capability in &mut capabilities {
        if capability.name == "streaming" {
            capability.enabled = streams;
        }
    }
    capabilities
}

/// Returns whether the card declares a capability. Case, dashes and underscores in `name` are
/// ignored, and an extension is named by its URI.
pub fn has(card: &Card, name: &str) -> bool {
    let wanted = normalized(name);
    if wanted == "streaming" {
        return card.streams();
    }
    let is_listed = list(card)
        .iter()
        .any(|capability| capability.enabled && normalized(&capability.name) == wanted);
    let is_extension = card.json["capabilities"]["extensions"]
        .as_array()
        .is_some_and(|extensions| extensions.iter().any(|extension| extension["uri"] == name));
    // Before 1.0, this capability was declared outside `capabilities`.
    let is_old_extended_card =
        wanted == "extendedagentcard" && card.json["supportsAuthenticatedExtendedCard"] == true;
    is_listed || is_extension || card.implies(&wanted) || is_old_extended_card
}

/// Reads one entry of a `capabilities` object.
fn from_entry(name: &str, value: &Value) -> Capability {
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

/// Reads one item of a `capabilities` list, which is a name or an object with a name.
fn from_list_item(item: &Value) -> Option<Capability> {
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
