//! The verdict. What is serialised here is the JSON contract: fields are added, never changed.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use a2alab_wire::capture::Ending;
use a2alab_wire::protocol::{Binding, Protocol, Version};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::compare::Metric;
use crate::entry::Entry;
use crate::options::Limits;
use crate::text::count_of;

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
    /// What the user of each client ends up with. Only with `--clients`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clients: Option<Vec<ClientView>>,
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

    pub fn outcome(&self) -> &'static str {
        match &self.error {
            Some(Failure { kind: Ending::Interrupted, .. }) => "interrupted",
            _ if self.passed() => "passed",
            _ => "failed",
        }
    }

    /// Such as "2 errors, 1 warning".
    pub fn tally(&self) -> String {
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .map(|severity| (self.count(severity), severity));
        let counts: Vec<_> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, severity)| count_of(*count, &severity.to_string()))
            .collect();
        if counts.is_empty() { "no findings".to_owned() } else { counts.join(", ") }
    }

    /// What a client shows, in a few words. `None` if it is other text than the answer.
    pub fn shown_by(&self, view: &ClientView) -> Option<&'static str> {
        let is_hurt = self
            .findings
            .iter()
            .any(|finding| finding.hurts.iter().flatten().any(|client| *client == view.client));
        match view.text.trim() {
            "" => Some("nothing"),
            text if text != self.answer.trim() => None,
            _ if is_hurt && view.error.is_none() => Some("the answer, faults included"),
            _ => Some("the answer"),
        }
    }

    pub fn spoken(&self) -> Option<Protocol> {
        Some(Protocol { version: self.protocol?, binding: self.binding? })
    }

    pub fn timings(&self) -> [Timing; 5] {
        let Self { metrics, details: Details { limits, tools_ran, .. }, .. } = self;
        Metric::ALL.map(|metric| {
            let good = match metric {
                Metric::FirstContent => Some(limits.first_content),
                Metric::LongestGap => Some(limits.gap),
                Metric::Total => Some(limits.total(*tools_ran)),
                Metric::FirstEvent | Metric::FirstAnswer => None,
            };
            Timing { name: metric.name(), value: metric.of(metrics), good }
        })
    }
}

/// A metric as people are shown it.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub name: &'static str,
    pub value: Option<Duration>,
    /// The most that no rule objects to.
    pub good: Option<Duration>,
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
    /// The clients in which the fault shows. Null where mirroring them cannot tell, and for a
    /// body of over 1 MiB without `--clients`.
    pub hurts: Option<Vec<&'static str>>,
    /// The fault first, then anything that explains it.
    #[serde(skip)]
    pub excerpts: Vec<Excerpt>,
}

impl Finding {
    /// The labelled lines under a finding.
    pub fn notes(&self) -> impl Iterator<Item = (&'static str, String)> {
        let hurts = self.hurts.as_ref().map(|clients| match clients.join(", ") {
            none if none.is_empty() => "none of the mirrored clients, in this stream".to_owned(),
            names => names,
        });
        let notes = [
            ("users see", Some(self.effect.clone())),
            ("hurts", hurts),
            ("fix", Some(self.fix.clone())),
            ("spec", self.spec.map(Into::into)),
        ];
        notes.into_iter().filter_map(|(name, text)| Some((name, text?)))
    }

    /// The line and column in the source file, where the file is the body itself.
    pub fn position(&self, run: &Run) -> Option<(u32, Option<u32>)> {
        let excerpt = self.excerpts.first()?;
        Some((excerpt.line_in(run)?, excerpt.column))
    }

    /// Such as `late.sse:7:8, event 4`.
    pub fn location(&self, run: &Run) -> Option<String> {
        let event = self.event?;
        Some(match self.position(run) {
            Some((line, Some(column))) => format!("{}:{line}:{column}, event {event}", run.source),
            Some((line, None)) => format!("{}:{line}, event {event}", run.source),
            None => format!("event {event}"),
        })
    }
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

impl Excerpt {
    /// The line in the run's source file.
    pub fn line_in(&self, run: &Run) -> Option<u32> {
        Some(self.line?.saturating_add(run.details.line_offset?))
    }

    /// Its label. A secondary excerpt also says which event it is from.
    pub fn described(&self, is_secondary: bool) -> String {
        match self.event.filter(|_| is_secondary) {
            Some(event) => format!("{} (event {event})", self.label),
            None => self.label.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Failure {
    pub kind: Ending,
    pub message: String,
    /// The next step.
    pub help: String,
}
