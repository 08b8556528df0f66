//! The verdict. What is serialised here is the JSON contract: fields are added, never changed.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use a2alab_wire::capture::Ending;
use a2alab_wire::protocol::{Binding, Version};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::entry::Entry;
use crate::options::Limits;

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
        Self { version: 1, kind: "report", runs }
    }
}

/// One exchange with an agent. What is not known is null.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Run {
    /// The file or the agent's URL.
    pub source: String,
    /// The user's message.
    pub message: Option<String>,
    pub protocol: Option<Version>,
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
    /// Why the exchange could not run its course.
    pub error: Option<Failure>,
    #[serde(skip)]
    pub details: Details,
}

impl Run {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    pub fn passed(&self) -> bool {
        self.error.is_none() && self.count(Severity::Error) == 0
    }
}

/// What people are shown beyond the JSON.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub limits: Limits,
    pub tools_ran: bool,
    /// Text that is kept out of the answer, with what it is.
    pub asides: Vec<(&'static str, String)>,
    /// The answer has data or a file.
    pub has_attachment: bool,
    /// Empty unless the options ask for them.
    pub entries: Vec<Entry>,
    pub past_limit: bool,
    /// The start of the input, if it held nothing that an agent would send.
    pub not_traffic: Option<String>,
}

/// Milliseconds since the request began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Metrics {
    #[serde(rename = "first_event_ms")]
    pub first_event: Option<Millis>,
    /// The first text from the agent, of any kind.
    #[serde(rename = "first_content_ms")]
    pub first_content: Option<Millis>,
    /// The first text of the answer itself.
    #[serde(rename = "first_answer_ms")]
    pub first_answer: Option<Millis>,
    /// The longest wait for an event once the stream had begun.
    #[serde(rename = "longest_gap_ms")]
    pub longest_gap: Option<Millis>,
    #[serde(rename = "total_ms")]
    pub total: Option<Millis>,
}

/// Milliseconds, to a tenth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
#[schemars(with = "f64")]
pub struct Millis(pub Duration);

impl Serialize for Millis {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64((self.0.as_micros() / 100) as f64 / 10.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    /// The rule's id, for `a2alab explain`.
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    /// The first event that shows it. Events count from 1.
    pub event: Option<u32>,
    /// How often the rule fired.
    pub count: u32,
    /// What the user sees.
    pub effect: String,
    pub fix: String,
    /// The part of a specification that applies.
    pub spec: Option<&'static str>,
    /// The fault first, then anything that explains it.
    #[serde(skip)]
    pub excerpts: Vec<Excerpt>,
}

/// An error means that a user or an official client gets something wrong, a warning that some
/// will. A note is advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// A stretch of what the agent sent, around the place that a finding is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    pub text: String,
    /// On character boundaries of `text`.
    pub highlight: Range<usize>,
    pub label: String,
    pub event: Option<u32>,
    /// The line in the body.
    pub line: Option<u32>,
    /// `None` for text that was assembled from chunks.
    pub column: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Failure {
    pub kind: Ending,
    pub message: String,
    /// The next step.
    pub help: String,
}
