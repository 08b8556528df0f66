//! The `expect` key of a case or a step, which describes the reply.

use a2alab_wire::values::{Pattern, Pause};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::values::{Located, LocatedName, OneOrMany, Template};
use crate::json_query::JsonQuery;

/// Beside these, every rule runs, and one that finds an error fails the case.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expect {
    /// Such as `completed` or `input-required`.
    pub state: Option<LocatedName>,
    /// The text that the user ends up with.
    pub answer: Option<TextCheck>,
    /// The agent's question, or why the task failed.
    pub status_message: Option<TextCheck>,
    pub artifacts: Vec<ArtifactCheck>,
    /// Each must hold for one of the data parts.
    pub data: Vec<JsonCheck>,
    /// Each must hold for the metadata of one event, message, artifact or part.
    pub metadata: Vec<JsonCheck>,
    /// Exactly the tools that the stream shows being called, in any order.
    pub tools: Option<Located<Vec<String>>>,
    /// The longest that each may take.
    pub timings: TimingLimits,
    /// Rules that must fire. They then do not fail the case.
    pub findings: OneOrMany<LocatedName>,
}

/// What a text must be or hold.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TextCheck {
    /// White space at either end aside.
    pub equals: Option<Template>,
    /// Case matters.
    pub contains: OneOrMany<Template>,
    #[schemars(with = "Option<String>")]
    pub regex: Option<Located<Pattern>>,
    /// None of these is in it.
    pub absent: OneOrMany<Template>,
}

/// An artifact that the reply must have.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ArtifactCheck {
    /// An artifact of this name must exist.
    pub name: LocatedName,
    pub text: Option<TextCheck>,
    /// It holds a file of this name.
    pub file: Option<LocatedName>,
}

/// What must be at a path in JSON.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct JsonCheck {
    /// A JSONPath (RFC 9535), such as `$.city`. It must find something.
    #[schemars(with = "String")]
    pub path: Located<JsonQuery>,
    /// One of the values that it finds is this.
    #[serde(default, deserialize_with = "even_if_null")]
    #[schemars(with = "Option<Value>")]
    pub equals: Option<Value>,
    /// It must find nothing, anywhere.
    #[serde(default)]
    pub absent: bool,
}

fn even_if_null<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

/// The longest that each timing may be.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Timings")]
pub(crate) struct TimingLimits {
    pub first_event: Option<Located<Pause>>,
    pub first_content: Option<Located<Pause>>,
    pub first_answer: Option<Located<Pause>>,
    pub longest_gap: Option<Located<Pause>>,
    pub total: Option<Located<Pause>>,
}

impl Expect {
    /// Returns every text in which variables are filled in.
    pub fn templates(&self) -> Vec<&Template> {
        let artifact_checks = self.artifacts.iter().flat_map(|artifact| &artifact.text);
        let checks = self
            .answer
            .iter()
            .chain(&self.status_message)
            .chain(artifact_checks);
        let mut templates = Vec::new();
        for check in checks {
            templates.extend(&check.equals);
            templates.extend(&check.contains.0);
            templates.extend(&check.absent.0);
        }
        templates
    }
}
