//! What a reply should be like.

use a2alab_wire::values::{Pattern, Pause};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::{At, Many, Named, Text};

/// Beside these, every rule runs, and one that finds an error fails the case.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// Such as `completed` or `input-required`.
    pub state: Option<Named>,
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
    pub tools: Option<At<Vec<String>>>,
    /// The longest that each may take.
    pub timings: Timings,
    /// Rules that must fire. They then do not fail the case.
    pub findings: Many<Named>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TextCheck {
    /// White space at either end aside.
    pub equals: Option<Text>,
    /// Case matters.
    pub contains: Many<Text>,
    #[schemars(with = "Option<String>")]
    pub regex: Option<At<Pattern>>,
    /// None of these is in it.
    pub absent: Many<Text>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArtifactCheck {
    /// An artifact of this name must exist.
    pub name: Named,
    pub text: Option<TextCheck>,
    /// It holds a file of this name.
    pub file: Option<Named>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JsonCheck {
    /// A JSONPath (RFC 9535), such as `$.city`. It must find something.
    #[schemars(with = "String")]
    pub path: At<JsonPath>,
    /// One of the values that it finds is this.
    pub equals: Option<Value>,
    /// It must find nothing, anywhere.
    #[serde(default)]
    pub absent: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Timings {
    pub first_event: Option<At<Pause>>,
    pub first_content: Option<At<Pause>>,
    pub first_answer: Option<At<Pause>>,
    pub longest_gap: Option<At<Pause>>,
    pub total: Option<At<Pause>>,
}

impl Expect {
    pub fn texts(&self) -> impl Iterator<Item = &Text> {
        let checks = self
            .answer
            .iter()
            .chain(&self.status_message)
            .chain(self.artifacts.iter().flat_map(|it| &it.text));
        checks.flat_map(|check| {
            check
                .equals
                .iter()
                .chain(&check.contains.0)
                .chain(&check.absent.0)
        })
    }
}
