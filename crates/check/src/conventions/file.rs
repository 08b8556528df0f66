//! The conventions file. These types are the format, and their comments are its schema's.

use a2alab_wire::values::FormatVersion;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// What an agent's artifact names and metadata mean, and which rules apply to it.
///
/// A name, key or value may start or end with `*`, which matches any text.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "a2alab conventions")]
pub struct Conventions {
    /// The version of this file format: 1.
    #[schemars(with = "Option<u32>")]
    version: Option<FormatVersion<1>>,
    /// Shown in reports.
    pub name: String,
    /// What switches built-in conventions on. A file given with `--conventions` is always on.
    pub(super) detect: Detect,
    /// Artifact names, by what the artifact holds.
    pub(crate) artifacts: ArtifactNames,
    /// Metadata, by what it marks. `key` matches the value `true`, and `key=value` that value.
    pub(crate) flags: Flags,
    /// Text that must never appear in an answer. It is reported as `marker-leak`.
    pub(crate) never_leak: Vec<String>,
    /// Names of artifacts that every completed task must have.
    pub(crate) required_artifacts: Vec<String>,
    /// Rule ids and their levels.
    pub(super) rules: IndexMap<String, Level>,
}

/// The signs in a stream that put these conventions in force.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Detect {
    /// Artifact names.
    pub artifacts: Vec<String>,
    /// Metadata keys.
    pub metadata: Vec<String>,
}

/// The names of the artifacts that hold each kind of content.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Artifacts")]
pub(crate) struct ArtifactNames {
    /// The streamed answer. Artifacts that no list names are part of the answer too.
    pub answer: Vec<String>,
    /// The whole answer again, which replaces what was streamed. An earlier name wins.
    pub restatement: Vec<String>,
    /// Progress notes.
    pub narration: Vec<String>,
    /// The model's reasoning.
    pub thought: Vec<String>,
    /// Tool calls and their results.
    pub tool: Vec<String>,
    /// A plan of work.
    pub plan: Vec<String>,
}

/// The metadata flags that mark each kind of content.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Flags {
    /// The answer. Once a chunk has such a flag, unflagged chunks are left out.
    pub answer: Vec<String>,
    /// Progress notes.
    pub narration: Vec<String>,
    /// The model's reasoning.
    pub thought: Vec<String>,
    /// Tool calls and their results.
    pub tool: Vec<String>,
    /// A plan of work.
    pub plan: Vec<String>,
    /// Error text.
    pub error: Vec<String>,
}

/// The level that a rule is given.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Off,
    Note,
    Warning,
    Error,
}
