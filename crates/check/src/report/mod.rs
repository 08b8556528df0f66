//! The verdict. What is serialised here is the JSON contract: fields are added, never changed.

mod finding;
mod metrics;

use std::sync::Arc;

use a2alab_capture::Ending;
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use a2alab_wire::protocols::{Dialect, Protocol};
pub use finding::{Excerpt, Finding, Severity};
pub use metrics::{Metrics, Millis, Timing};
use schemars::JsonSchema;
use serde::Serialize;

use crate::compare::Metric;
use crate::options::Limits;
use crate::playback::Provenance;
use crate::timeline::TimelineRow;

/// What `trace` and `check` found.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "a2alab report")]
pub struct Report {
    /// The version of this document's format: 1.
    version: u32,
    /// Always `report`.
    kind: &'static str,
    /// One for each message or exchange.
    pub runs: Vec<Run>,
}

impl Report {
    pub fn new(runs: Vec<Run>) -> Self {
        Self {
            version: 1,
            kind: "report",
            runs,
        }
    }
}

/// One exchange with an agent. What is not known is null.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Run {
    /// The file or the agent's URL.
    pub source: String,
    /// The user's message.
    pub message: Option<String>,
    pub protocol: Option<ProtocolName>,
    /// Null for a dialect.
    pub binding: Option<Binding>,
    pub http_status: Option<u16>,
    pub task_id: Option<String>,
    pub context_id: Option<String>,
    /// The last state on the wire, in 0.3 spelling. Null if there was no task.
    pub state: Option<String>,
    /// The message of the last status, if it is not the answer: a question, or why the task failed.
    pub status_message: Option<String>,
    /// The text that the user ends up with. Credentials in it are masked.
    pub answer: String,
    pub events: u32,
    /// The tools that were called, each once.
    pub tools: Vec<String>,
    /// The conventions that applied, apart from the general ones.
    pub conventions: Vec<String>,
    pub metrics: Metrics,
    /// Errors first, then in the order of the stream.
    pub findings: Vec<Finding>,
    /// What the user of each client ends up with. Only with `--clients`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clients: Option<Vec<ClientView>>,
    /// Why the exchange could not run its course.
    pub error: Option<Failure>,
    #[serde(skip)]
    pub details: Details,
}

/// A version of A2A, or a dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ProtocolName {
    A2a(Version),
    Dialect(Dialect),
}

impl ProtocolName {
    pub fn over(self, binding: Option<Binding>) -> Option<Protocol> {
        Some(match self {
            Self::A2a(version) => Protocol::A2a(A2aVariant {
                version,
                binding: binding?,
            }),
            Self::Dialect(dialect) => Protocol::Dialect(dialect),
        })
    }
}

impl From<Protocol> for ProtocolName {
    fn from(speech: Protocol) -> Self {
        match speech {
            Protocol::A2a(protocol) => Self::A2a(protocol.version),
            Protocol::Dialect(dialect) => Self::Dialect(dialect),
        }
    }
}

impl Run {
    pub fn passed(&self) -> bool {
        self.error.is_none()
            && self
                .findings
                .iter()
                .all(|finding| finding.severity != Severity::Error)
    }

    pub fn outcome(&self) -> &'static str {
        match &self.error {
            Some(Failure {
                kind: Ending::Interrupted,
                ..
            }) => "interrupted",
            _ if self.passed() => "passed",
            _ => "failed",
        }
    }

    /// Such as "2 errors, 1 warning".
    pub fn tally(&self) -> String {
        Severity::tally(self.findings.iter().map(|finding| finding.severity))
            .unwrap_or_else(|| "no findings".to_owned())
    }

    /// What a client shows, in a few words. `None` if it is other text than the answer.
    pub fn shown_by(&self, view: &ClientView) -> Option<&'static str> {
        let is_hurt = self.findings.iter().any(|finding| {
            finding
                .hurts
                .iter()
                .flatten()
                .any(|client| *client == view.client)
        });
        match view.text.trim() {
            "" => Some("nothing"),
            text if text != self.answer.trim() => None,
            _ if is_hurt && view.error.is_none() => Some("the answer, faults included"),
            _ => Some("the answer"),
        }
    }

    pub fn spoken(&self) -> Option<Protocol> {
        self.protocol?.over(self.binding)
    }

    pub fn timings(&self) -> [Timing; 5] {
        let Self {
            metrics,
            details: Details {
                limits, tools_ran, ..
            },
            ..
        } = self;
        Metric::ALL.map(|metric| {
            let good = match metric {
                Metric::FirstContent => Some(limits.first_content),
                Metric::LongestGap => Some(limits.gap),
                Metric::Total => Some(limits.total(*tools_ran)),
                Metric::FirstEvent | Metric::FirstAnswer => None,
            };
            Timing {
                name: metric.name(),
                value: metric.of(metrics),
                good,
            }
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ClientView {
    /// `python-0.3`, `python-1`, `javascript`, `join-everything` or `final-task`.
    pub client: &'static str,
    /// What it shows in the end, or had shown when it raised an error.
    pub text: String,
    /// Why it raises an error, if it does.
    pub error: Option<String>,
    /// The rules whose faults can cause that error.
    #[serde(skip)]
    pub(crate) causes: &'static [&'static str],
}

/// What people are shown beyond the JSON.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub limits: Limits,
    pub tools_ran: bool,
    /// Rules that the conventions or the flags left off.
    pub rules_off: Vec<&'static str>,
    /// The lines before the body in the source file, if the body stands in it as it was sent.
    pub line_offset: Option<u32>,
    /// Text that is kept out of the answer, with what it is.
    pub asides: Vec<(&'static str, String)>,
    /// The answer has data or a file.
    pub has_attachment: bool,
    /// Empty unless the options ask for them.
    pub entries: Vec<TimelineRow>,
    pub past_limit: bool,
    /// The request was a send, not a look at a task.
    pub is_message: bool,
    pub was_cut: bool,
    pub refuses_credentials: bool,
    /// The start of the input, if it held nothing that an agent would send.
    pub not_traffic: Option<String>,
    /// Only in the runs of a playback.
    pub(crate) provenance: Option<Arc<Provenance>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Failure {
    pub kind: Ending,
    pub message: String,
    /// The next step.
    pub help: String,
}
