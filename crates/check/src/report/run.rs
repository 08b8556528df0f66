//! A report and its runs.

use std::time::Duration;

use a2alab_capture::Ending;
use a2alab_wire::a2a::Binding;
use a2alab_wire::event::{StopReason, Usage};
use a2alab_wire::protocols::{Asked, Protocol, Role};
use schemars::JsonSchema;
use serde::Serialize;

use super::client_view::ClientView;
use super::details::Details;
use super::finding::{Excerpt, Finding};
use super::metrics::{Metric, Metrics, Millis, ShownTime};
use super::placement::Link;
use super::protocol_name::ProtocolName;
use super::tool_call::ToolCallReport;
use crate::rule::Rule;
use crate::severity::Severity;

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
    /// What was assumed, changed or left out in reading the file. Empty for bytes as they were sent.
    pub source_notes: Vec<String>,
    /// The name of the service that was called, in a system with taps.
    pub service: Option<String>,
    /// The name of the service that made the call, where its tap tells.
    pub caller: Option<String>,
    /// The user's message.
    pub message: Option<String>,
    /// What a model or a tool server was asked. Null for an agent. Credentials in it are masked.
    pub request: Option<Box<Asked>>,
    pub protocol: Option<ProtocolName>,
    /// Null for any protocol but A2A.
    pub binding: Option<Binding>,
    pub http_status: Option<u16>,
    /// The fault that a2alab put into the response, or `stand-in` if it made up a healthy one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injected: Option<String>,
    pub task_id: Option<String>,
    pub context_id: Option<String>,
    /// The last state on the wire, in 0.3 spelling. Null if there was no task.
    pub state: Option<String>,
    /// The message of the last status, if it is not the answer: a question, or why the task failed.
    pub status_message: Option<String>,
    /// Why a model stopped. Null for an agent, and for a tool server unless its call failed.
    pub stop_reason: Option<StopReason>,
    /// The text that the user ends up with. Credentials in it are masked.
    pub answer: String,
    /// What was on screen before the task failed, if the agent then took it back or flagged it as an
    /// error, so that `answer` is empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_before_failure: Option<String>,
    pub events: u32,
    /// The tools that were called, each once.
    pub tools: Vec<String>,
    /// Each tool call that the stream shows, in order. For a tool server, the call that it was sent.
    pub tool_calls: Vec<ToolCallReport>,
    /// The tokens that a model reported.
    pub usage: Option<Usage>,
    /// The conventions that applied, apart from the general ones.
    pub conventions: Vec<String>,
    pub metrics: Metrics,
    /// The index among the runs of the call that caused this one. Null if there is none, or if the
    /// evidence leaves two.
    pub parent: Option<usize>,
    /// The evidence for `parent`.
    pub link: Option<Link>,
    /// Its time, less that covered by the calls that it made.
    #[serde(rename = "self_ms")]
    pub self_time: Option<Millis>,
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

/// A run's verdict in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunOutcome {
    Failed,
    Interrupted,
    Passed,
}

impl RunOutcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Passed => "passed",
        }
    }
}

impl Run {
    pub fn passed(&self) -> bool {
        (self.error.is_none() || self.details.is_excused)
            && self
                .findings
                .iter()
                .all(|finding| finding.severity != Severity::Error)
    }

    pub fn outcome(&self) -> RunOutcome {
        match &self.error {
            Some(Failure {
                kind: Ending::Interrupted,
                ..
            }) if !self.details.is_excused => RunOutcome::Interrupted,
            _ if self.passed() => RunOutcome::Passed,
            _ => RunOutcome::Failed,
        }
    }

    /// Returns whether an error came in place of a reply.
    pub fn is_refused(&self) -> bool {
        self.details.refusal.is_some() && self.answer.is_empty()
    }

    pub fn has(&self, rule: &Rule) -> bool {
        self.findings.iter().any(|finding| finding.is(rule))
    }

    /// Returns whether it sends a message to an agent, and not to a model or a tool server.
    pub fn is_to_an_agent(&self) -> bool {
        self.details.is_message && self.request.is_none()
    }

    /// Returns whether it is a call to an API that has no reader.
    pub fn is_plain_http(&self) -> bool {
        matches!(self.protocol, Some(ProtocolName::Other(protocol)) if protocol.role() == Role::Unknown)
    }

    /// Adds a finding about several calls. It leads those of its severity, since it may explain them.
    pub fn add_finding(&mut self, finding: Finding) {
        let place = self
            .findings
            .partition_point(|other| other.severity > finding.severity);
        self.findings.insert(place, finding);
    }

    /// Such as "2 errors, 1 warning".
    pub fn tally(&self) -> String {
        Severity::tally(self.findings.iter().map(|finding| finding.severity))
            .unwrap_or_else(|| "no findings".to_owned())
    }

    pub fn spoken(&self) -> Option<Protocol> {
        self.protocol?.over(self.binding)
    }

    pub fn timings(&self) -> [ShownTime; 5] {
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
            ShownTime {
                name: metric.name(),
                value: metric.of(metrics),
                good,
            }
        })
    }
}

/// The reason that an exchange did not finish, and the next step.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Failure {
    pub kind: Ending,
    pub message: String,
    /// The next step.
    pub help: String,
}

impl Finding {
    /// The line and column in the source file, where the file has the body as text.
    pub fn position(&self, run: &Run) -> Option<(u32, Option<u32>)> {
        let excerpt = self.excerpts.first()?;
        let lines = run.details.lines.as_ref()?;
        let line = excerpt.line?;
        let column = excerpt.column.and_then(|column| lines.column(line, column));
        Some((lines.line(line)?, column))
    }

    /// When its event arrived, if the run has a timeline with times.
    pub fn time(&self, run: &Run) -> Option<Duration> {
        let index = self.event?.checked_sub(1)?;
        run.details.timeline.get(index as usize)?.at
    }

    /// Its location, with the service if it is on an inner call of a trace.
    pub fn place(&self, run: &Run) -> Option<String> {
        let service = run.service.as_ref().filter(|_| run.parent.is_some());
        match (service, self.location(run)) {
            (Some(service), Some(location)) => Some(format!("a call to {service}, {location}")),
            (Some(service), None) => Some(format!("a call to {service}")),
            (None, location) => location,
        }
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

impl Excerpt {
    /// The line in the run's source file.
    pub fn line_in(&self, run: &Run) -> Option<u32> {
        run.details.lines.as_ref()?.line(self.line?)
    }
}
