//! The format of a suite file. The doc comments of these types go into its JSON Schema.
//!
//! `${name}` is filled in wherever the type is [`Template`].

mod case;
mod chaos;
mod expect;
mod values;

use std::num::NonZeroU16;

use a2alab_mock::MockScript;
use a2alab_wire::a2a::{Binding, Version};
use a2alab_wire::protocols::ChatProtocol;
use a2alab_wire::values::{FormatVersion, Pattern, Pause};
pub(crate) use case::{Case, CaseStep, ReceivedCheck, StepAction, TokenLimits};
pub(crate) use chaos::{AcceptedOutcome, ChaosSettings, Injection};
pub(crate) use expect::{ArtifactCheck, Expect, JsonCheck, TextCheck};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
pub(crate) use values::{Located, LocatedName, OneOrMany, StringOr, Template};

use crate::variables::names_in;

/// Cases to play against an agent, and the services that they need.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "a2alab suite")]
pub(crate) struct Suite {
    /// The version of this file format: 1.
    #[serde(rename = "version")]
    #[schemars(with = "Option<u32>")]
    _version: Option<FormatVersion<1>>,
    /// Started in this order, afresh for each variant of the matrix.
    #[serde(default)]
    pub services: IndexMap<String, Located<ServiceConfig>>,
    /// The agent under test: a service's name, or an address. By default the last service.
    pub agent: Option<Template>,
    /// Set if its address is an endpoint of this protocol, and no A2A agent.
    pub protocol: Option<ChatProtocol>,
    /// The model to ask for, if that protocol is a model's API.
    pub model: Option<String>,
    /// Its bearer token, such as `${env.AGENT_TOKEN}`. By default that of the command line.
    pub token: Option<Template>,
    /// Values for `${name}`.
    #[serde(default)]
    pub vars: IndexMap<String, String>,
    /// Every case runs in each combination.
    #[serde(default)]
    pub matrix: Matrix,
    /// What the agent's artifact names and flags mean: built-in names, or files.
    #[serde(default)]
    pub conventions: OneOrMany<LocatedName>,
    /// Rules that are silenced.
    #[serde(default)]
    pub allow: OneOrMany<LocatedName>,
    /// Rules that fail a case although they only warn. `warnings` is all of them.
    #[serde(default)]
    pub deny: OneOrMany<LocatedName>,
    #[serde(default)]
    pub chaos: ChaosSettings,
    #[serde(default)]
    pub cases: Vec<Located<Case>>,
}

/// The versions, bindings and variables to run every case with.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Matrix {
    /// Versions of A2A.
    pub versions: Vec<Version>,
    pub bindings: Vec<Binding>,
    /// The values of each variable.
    pub vars: IndexMap<String, Vec<String>>,
}

/// One of `command`, `mock`, `mock_llm` and `url`. Each has `${NAME.url}`, `${NAME.port}` and `${NAME.home}`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Service")]
pub(crate) struct ServiceConfig {
    /// A program and its arguments. No shell sees them. It gets its port in `PORT`, too.
    pub command: Option<Vec<Template>>,
    /// A mock agent: a script, the path of one, or the path of saved traffic.
    pub mock: Option<StringOr<MockScript>>,
    /// A mock model: a script, or the path of one.
    pub mock_llm: Option<StringOr<a2alab_mock_llm::ModelScript>>,
    /// The address of a service that already runs. It is tapped, but not started or stopped.
    pub url: Option<Template>,
    /// With `url`: the folder that `test --record` fills, and that `test` replays in place of the service.
    pub recording: Option<Template>,
    /// What else may differ between a request and its recording: the names of fields, JSONPaths,
    /// and `{regex: …}` for text.
    pub ignore: Option<Located<StringOr<Vec<IgnoreEntry>>>>,
    /// With `recording`: 1 plays replies with their recorded times, and 2 twice as fast. By default
    /// they come at once.
    #[schemars(range(min = 0))]
    pub speed: Option<Located<f64>>,
    /// The port to listen on. By default a free one.
    pub port: Option<Located<NonZeroU16>>,
    /// False gives other services its own URL, and not a tap's. That is needed for WebSocket, a
    /// signed card, gRPC without a card, or requests that are signed for their host.
    pub tap: Option<bool>,
    /// Added to the command's environment.
    #[serde(default)]
    pub env: IndexMap<String, Template>,
    /// Also added to it, except under `--record`. A stand-in for a model's key goes here.
    #[serde(default)]
    pub replay_env: IndexMap<String, Template>,
    /// Where the command runs. By default the suite's folder.
    pub cwd: Option<Template>,
    /// When the command counts as started. By default, when its port takes a connection.
    #[serde(default)]
    pub ready: ReadyCheck,
}

/// A field, or some text.
pub(crate) type IgnoreEntry = Located<StringOr<IgnoredText>>;

/// Text in a request that may differ from its recording.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct IgnoredText {
    #[schemars(with = "String")]
    pub regex: Pattern,
}

impl ServiceConfig {
    /// Returns whether `${NAME.url}` is in the command or its environment.
    pub fn is_given_url_of(&self, name: &str) -> bool {
        let mut templates = self.command.iter().flatten().chain(self.env.values());
        templates.any(|template| {
            names_in(template).any(|variable| variable.strip_suffix(".url") == Some(name))
        })
    }
}

/// How to tell that a service has started.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Ready")]
pub(crate) struct ReadyCheck {
    /// A GET of this path succeeds.
    pub http: Option<String>,
    /// This regular expression is found in its output.
    #[schemars(with = "Option<String>")]
    pub log: Option<Pattern>,
    /// How long that may take. By default 60 s.
    pub timeout: Option<Pause>,
}

#[cfg(test)]
mod tests {
    use snapbox::data::DataFormat;
    use snapbox::{Data, assert_data_eq};

    #[test]
    fn the_schema_is_current() {
        let path = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../docs/schemas/suite.schema.json"
        );
        let schema = format!("{:#}\n", schemars::schema_for!(super::Suite).as_value());
        assert_data_eq!(
            schema,
            Data::read_from(path.as_ref(), Some(DataFormat::Text)).raw()
        );
    }
}
