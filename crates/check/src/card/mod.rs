//! Reads an agent card of any version into one form, and reports what is wrong in it.

mod addresses;
mod capabilities;
mod fields;
mod finding;
mod names;
pub mod signature;
mod structure;
#[cfg(test)]
mod tests;

use a2alab_capture::mask::for_each_string;
use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::protocols::{self, ProtocolId};
pub use capabilities::{Capability, has};
pub use finding::CardFinding;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use signature::{Keys, Signature};
use url::Url;

use crate::options::Options;
use crate::rule::Rule;
use crate::text::secrets;

/// What `card` found. What the card leaves out is null.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "a2alab card")]
pub struct CardReport {
    /// The version of this document's format: 1.
    version: u32,
    /// Always `card`.
    kind: &'static str,
    /// The file, or the URL at which the card was found.
    pub source: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub agent_version: Option<String>,
    /// The version of A2A that the card is judged as: 0.1, 0.2, 0.3 or 1.0.
    pub protocol: &'static str,
    /// Set if the agent does not speak A2A at all.
    pub dialect: Option<ProtocolId>,
    /// In the card's order of preference.
    pub endpoints: Vec<CardEndpoint>,
    pub streaming: bool,
    pub skills: Vec<Skill>,
    pub capabilities: Vec<Capability>,
    /// The credentials that the card's security schemes describe, in words.
    pub credentials: Vec<String>,
    /// It has every field that its version requires, and every known field has the right type.
    pub valid: bool,
    pub signatures: Vec<Signature>,
    /// A key that was given verifies one of the signatures. Null if no key was given.
    pub verified: Option<bool>,
    pub findings: Vec<CardFinding>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Endpoint")]
pub struct CardEndpoint {
    pub url: String,
    /// `jsonrpc`, `rest`, `grpc`, a dialect's name, or a custom binding's name.
    pub binding: String,
    /// The version of A2A, as the card writes it.
    pub protocol: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Skill {
    pub id: Option<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub examples: Vec<String>,
}

impl CardReport {
    /// Checks `card`, and verifies its signatures if `keys` are given. `served_from` is the URL
    /// that the card came from, or `None` for a file.
    pub fn new(
        mut card: Card,
        source: String,
        served_from: Option<&Url>,
        keys: Option<&Keys>,
    ) -> Self {
        let signatures = signature::verify(&card.json, keys);
        for_each_string(&mut card.json, &mut secrets::mask);
        let json = &card.json;
        let interfaces = card.interfaces();

        let (card_version, mut findings) = structure::check(json);
        findings.extend(addresses::check(&interfaces, served_from));
        let valid = !findings.iter().any(CardFinding::is_error);
        findings.extend(signature::finding(&signatures, keys.is_some()));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));

        let is_verified = signatures.iter().any(Signature::is_verified);
        let skills = json["skills"].as_array().into_iter().flatten();
        let dialect = protocols::of_card(&card).map(|(protocol, _)| protocol);
        let endpoints = interfaces.into_iter().map(|interface| CardEndpoint {
            url: interface.url,
            binding: match (dialect, interface.binding.parse::<Binding>()) {
                (Some(dialect), _) => dialect.id().to_owned(),
                (None, Ok(binding)) => binding.name().to_owned(),
                (None, Err(_)) => interface.binding,
            },
            protocol: interface.stated_version,
        });
        Self {
            version: 1,
            kind: "card",
            source,
            name: text(&json["name"]),
            description: text(&json["description"]),
            agent_version: text(&json["version"]).or(text(&json["agentVersion"])),
            protocol: card_version.name(),
            dialect,
            endpoints: endpoints.collect(),
            streaming: card.streams(),
            skills: skills.map(Skill::new).collect(),
            capabilities: capabilities::list(&card),
            credentials: card.schemes().iter().map(ToString::to_string).collect(),
            valid,
            verified: keys.is_some().then_some(is_verified),
            signatures,
            findings,
        }
    }

    /// Drops the findings that `options` allow, and raises those that they deny. Whether the card
    /// is valid or verified stays as it is.
    pub fn apply_levels(&mut self, options: &Options) {
        self.findings.retain_mut(|finding| {
            let Ok(rule) = Rule::find_for_cards(finding.rule) else {
                return true;
            };
            let severity = options.severity(rule, Some(finding.severity));
            finding.severity = severity.unwrap_or(finding.severity);
            severity.is_some()
        });
        self.findings
            .sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    }

    /// Returns whether no finding is an error.
    pub fn passed(&self) -> bool {
        !self.findings.iter().any(CardFinding::is_error)
    }
}

impl Skill {
    fn new(json: &Value) -> Self {
        let texts = |key: &str| {
            json[key]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(text)
                .collect()
        };
        Self {
            id: text(&json["id"]),
            // Some cards list their skills as bare names.
            name: text(&json["name"]).or_else(|| text(json)),
            description: text(&json["description"]),
            tags: texts("tags"),
            examples: texts("examples"),
        }
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
