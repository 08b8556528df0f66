//! What the probes found. What is serialised here is the JSON contract.

use std::fmt;

use a2alab_check::report::{Failure, Millis};
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use schemars::JsonSchema;
use serde::Serialize;

/// What `probe` found.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "a2alab probe")]
pub struct ProbeReport {
    /// The version of this document's format: 1.
    version: u32,
    /// Always `probe`.
    kind: &'static str,
    /// The agent's URL.
    pub source: String,
    pub protocol: Option<Version>,
    pub binding: Option<Binding>,
    /// How many messages were sent, refused ones included.
    pub messages_sent: u32,
    pub probes: Vec<Probed>,
    /// Why the probes could not run their course.
    pub error: Option<Failure>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Probed {
    pub id: &'static str,
    pub outcome: Outcome,
    /// What was seen, or why the probe was skipped.
    pub detail: String,
    /// Where the specification says what should happen.
    pub spec: &'static str,
    /// For a failure or a warning, a `curl` or `grpcurl` line. Credentials in it are shell variables.
    pub reproduce: Option<String>,
    #[serde(rename = "duration_ms")]
    pub duration: Millis,
}

/// From the best to the worst.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The card does not declare it, or the prompt cannot show it.
    Skip,
    Pass,
    /// A SHOULD is broken, or something that users count on and no version requires.
    Warn,
    /// A MUST is broken.
    Fail,
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["skip", "pass", "warn", "fail"][*self as usize])
    }
}

impl ProbeReport {
    pub fn new(source: String, protocol: Option<A2aVariant>) -> Self {
        let (protocol, binding) = protocol.map(|it| (it.version, it.binding)).unzip();
        Self {
            version: 1,
            kind: "probe",
            source,
            protocol,
            binding,
            messages_sent: 0,
            probes: Vec::new(),
            error: None,
        }
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.probes
            .iter()
            .filter(|probed| probed.outcome == outcome)
            .count()
    }

    pub fn passed(&self) -> bool {
        self.error.is_none() && self.count(Outcome::Fail) == 0
    }

    /// Such as "12 passed, 1 failed".
    pub fn tally(&self) -> String {
        let words = [
            (Outcome::Pass, "passed"),
            (Outcome::Fail, "failed"),
            (Outcome::Warn, "warned"),
            (Outcome::Skip, "skipped"),
        ];
        let counted = words
            .into_iter()
            .filter(|(outcome, _)| *outcome == Outcome::Pass || self.count(*outcome) > 0);
        counted
            .map(|(outcome, word)| format!("{} {word}", self.count(outcome)))
            .collect::<Vec<_>>()
            .join(", ")
    }
}
