//! Stores the records of one exchange. Every view of a run is computed from them.

use std::sync::Arc;

use a2alab_capture::{Record, Request};
use a2alab_check::calls::CallSummary;
use a2alab_check::report::{Finding, Run, RunOutcome, Severity};
use a2alab_check::safe;
use a2alab_report::sheet::Tone;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::id::Id;
use crate::time::millis;

/// The most bytes of one file or one live reply that are taken, since all are held in memory.
pub(crate) const MAX_SIZE: usize = 512 * a2alab_wire::MIB;

const MESSAGE_COLUMNS: usize = 200;

// Says where an exchange came from.
/// How an exchange came to the dashboard.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[schemars(rename = "Origin")]
pub(crate) enum ExchangeOrigin {
    /// A path on the command line.
    Followed,
    /// A file that the page sent.
    Opened,
    /// A message from the page to the agent of a chat.
    Chat { chat: Id },
    /// A call from one of the demo's agents to the other.
    Hop { chat: Id },
}

/// One request and its response, which the page lists as a run.
pub(crate) struct StoredExchange {
    /// The name of the file or of the agent.
    pub label: String,
    pub origin: ExchangeOrigin,
    /// How its file was read, which the records do not show.
    pub source_notes: Vec<String>,
    /// The start of the user's message, or else the name of the operation that was called.
    pub message: Option<String>,
    /// The records, with the agent's card first if there is one. A finished exchange has an `End`.
    pub records: Vec<Record>,
    /// Counts the changes to the records.
    pub version: u64,
    /// The verdict on it alone, which is `None` while the exchange is under way.
    pub verdict: Option<OwnVerdict>,
    /// The name of its file, and its place in it from 1.
    pub place: Option<(Arc<str>, u64)>,
    /// What other exchanges show about this one.
    pub shared_findings: Vec<Finding>,
}

/// What is kept of the run of one exchange, before it is judged with the others.
pub(crate) struct OwnVerdict {
    outcome: RunOutcome,
    severities: Vec<Severity>,
    state: Option<String>,
    total_ms: Option<f64>,
    pub summary: Option<Arc<CallSummary>>,
}

/// What a list says of a run that is over.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Outcome")]
pub(crate) struct RunVerdict {
    tone: Tone,
    /// `passed`, `failed` or `interrupted`.
    word: &'static str,
    /// Such as "2 errors, 1 warning".
    tally: String,
    state: Option<String>,
    total_ms: Option<f64>,
}

impl StoredExchange {
    pub fn new(
        label: String,
        origin: ExchangeOrigin,
        message: Option<&str>,
        records: Vec<Record>,
    ) -> Self {
        let message = message.or_else(|| {
            let operation = operation_of(request_in(&records)?)?;
            Some(operation.name())
        });
        let message = message.map(|text| safe::start(text, MESSAGE_COLUMNS));
        Self {
            label,
            origin,
            source_notes: Vec::new(),
            message,
            records,
            version: 1,
            verdict: None,
            place: None,
            shared_findings: Vec::new(),
        }
    }

    /// Returns when the request was sent, if the records say.
    pub fn started(&self) -> Option<Timestamp> {
        request_in(&self.records)?.started.as_ref()?.parse().ok()
    }
}

/// Returns the A2A operation that `request` calls, if it calls one.
pub(crate) fn operation_of(request: &Request) -> Option<Operation> {
    let body = serde_json::from_str(&request.body).unwrap_or_default();
    Some(ParsedRequest::read(&request.method, &request.url, &body)?.operation)
}

/// Finds the request, which is the first record or follows the card.
fn request_in(records: &[Record]) -> Option<&Request> {
    records.iter().take(2).find_map(|record| match record {
        Record::Request(request) => Some(request),
        _ => None,
    })
}

impl OwnVerdict {
    pub fn of(run: &Run) -> Self {
        Self {
            outcome: run.outcome(),
            severities: run
                .findings
                .iter()
                .map(|finding| finding.severity)
                .collect(),
            state: run.state.clone(),
            total_ms: run.metrics.total.map(|total| millis(total.0)),
            summary: run.details.summary.clone(),
        }
    }
}

impl RunVerdict {
    /// Returns `None` while the exchange is under way.
    pub fn of(exchange: &StoredExchange) -> Option<Self> {
        let own = exchange.verdict.as_ref()?;
        let mut severities = own.severities.clone();
        severities.extend(
            exchange
                .shared_findings
                .iter()
                .map(|finding| finding.severity),
        );
        let outcome = match own.outcome {
            RunOutcome::Passed if severities.contains(&Severity::Error) => RunOutcome::Failed,
            outcome => outcome,
        };
        let has_warning = severities.contains(&Severity::Warning);
        let tone = match outcome {
            RunOutcome::Failed => Tone::Bad,
            RunOutcome::Passed if has_warning => Tone::Warning,
            RunOutcome::Passed => Tone::Good,
            RunOutcome::Interrupted => Tone::Quiet,
        };
        Some(Self {
            tone,
            word: outcome.name(),
            tally: Severity::tally(severities.into_iter())
                .unwrap_or_else(|| "no findings".to_owned()),
            state: own.state.clone(),
            total_ms: own.total_ms,
        })
    }
}
