//! The report of a probe run. What is serialized here is the JSON contract.

use std::fmt;
use std::sync::Arc;

use a2alab_check::report::{Failure, Finding, Millis, Run, Severity};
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
    /// The probes were only listed.
    pub dry_run: bool,
    pub probes: Vec<ProbeRecord>,
    /// What the rules found in the probes' exchanges, once for each rule. Errors come first.
    pub findings: Vec<ProbeFinding>,
    /// Why the probes could not run their course.
    pub error: Option<Failure>,
    /// Whether a warning fails the run too.
    #[serde(skip)]
    pub denies_warnings: bool,
}

/// The outcome of one probe.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Probed")]
pub struct ProbeRecord {
    pub id: &'static str,
    pub outcome: ProbeOutcome,
    /// What was seen, or why the probe was skipped.
    pub detail: String,
    /// Where the specification says what should happen.
    pub spec: &'static str,
    /// For a failure or a warning, a `curl` or `grpcurl` line. Credentials in it are shell
    /// variables.
    pub reproduce: Option<String>,
    #[serde(rename = "duration_ms")]
    pub duration: Millis,
}

/// What a rule found in an exchange of a probe.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ProbeFinding {
    #[serde(flatten)]
    pub finding: Finding,
    /// The probe in which it first showed.
    pub probe: &'static str,
    #[serde(skip)]
    pub run: Arc<Run>,
}

impl ProbeFinding {
    pub fn is_error(&self) -> bool {
        self.finding.severity == Severity::Error
    }
}

/// From the best to the worst.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Outcome")]
pub enum ProbeOutcome {
    /// The card does not declare it, or the prompt cannot show it.
    Skip,
    Pass,
    /// A SHOULD is broken, or something that users count on and no version requires.
    Warn,
    /// A MUST is broken.
    Fail,
}

impl fmt::Display for ProbeOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Skip => "skip",
            Self::Pass => "pass",
            Self::Warn => "warn",
            Self::Fail => "fail",
        })
    }
}

impl ProbeReport {
    pub fn new(source: String, protocol: Option<A2aVariant>) -> Self {
        Self {
            version: 1,
            kind: "probe",
            source,
            protocol: protocol.map(|variant| variant.version),
            binding: protocol.map(|variant| variant.binding),
            messages_sent: 0,
            dry_run: false,
            probes: Vec::new(),
            findings: Vec::new(),
            error: None,
            denies_warnings: false,
        }
    }

    pub fn count(&self, outcome: ProbeOutcome) -> usize {
        self.probes
            .iter()
            .filter(|probed| probed.outcome == outcome)
            .count()
    }

    /// Returns whether the outcome of `probed` fails the run.
    pub fn is_failed_by(&self, probed: &ProbeRecord) -> bool {
        probed.outcome == ProbeOutcome::Fail
            || (probed.outcome == ProbeOutcome::Warn && self.denies_warnings)
    }

    /// Returns whether the probes could run, some checked something, none failed, and no rule
    /// found an error.
    pub fn passed(&self) -> bool {
        self.error.is_none()
            && !self.probes.iter().any(|probed| self.is_failed_by(probed))
            && !self.findings.iter().any(ProbeFinding::is_error)
            && self.unchecked().is_none()
    }

    /// Says so if every probe was skipped, though nothing kept them from running.
    pub fn unchecked(&self) -> Option<&'static str> {
        let all_skipped = self.count(ProbeOutcome::Skip) == self.probes.len();
        (all_skipped && !self.dry_run && self.error.is_none()).then_some(
            "every probe was skipped, so nothing was checked; choose other probes or another prompt",
        )
    }

    /// Sums up the findings, such as "1 error, 2 warnings". `None` if there are none.
    pub fn findings_tally(&self) -> Option<String> {
        Severity::tally(self.findings.iter().map(|found| found.finding.severity))
    }

    /// Sums up the outcomes and the findings, such as "12 passed, 1 failed".
    pub fn tally(&self) -> String {
        let words = [
            (ProbeOutcome::Pass, "passed"),
            (ProbeOutcome::Fail, "failed"),
            (ProbeOutcome::Warn, "warned"),
            (ProbeOutcome::Skip, "skipped"),
        ];
        let mut parts = Vec::new();
        for (outcome, word) in words {
            let count = self.count(outcome);
            if count > 0 || outcome == ProbeOutcome::Pass {
                parts.push(format!("{count} {word}"));
            }
        }
        match self.findings_tally() {
            Some(findings) => format!("{}; the rules found {findings}", parts.join(", ")),
            None => parts.join(", "),
        }
    }
}
