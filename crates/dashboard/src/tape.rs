//! The records of one exchange, kept as the truth that each view of it is computed from.

use a2alab_capture::{Record, Request};
use a2alab_check::report::{Run, Severity};
use a2alab_check::safe;
use a2alab_report::sheet::Tone;
use a2alab_wire::a2a::request::{Call, Operation};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::board::Id;

const MESSAGE_COLUMNS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Origin {
    /// A path on the command line.
    Followed,
    /// A file that the page sent.
    Opened,
    /// A message from the page to the agent of a chat.
    Chat { chat: Id },
    /// A call from one of the demo's agents to the other.
    Hop { chat: Id },
}

pub struct Tape {
    /// The file or the agent.
    pub label: String,
    pub origin: Origin,
    /// The user's, or else the operation that was called.
    pub message: Option<String>,
    /// The card first, if there is one. An exchange that is over closes with its end.
    pub records: Vec<Record>,
    /// Grows with each change to the records.
    pub version: u64,
    /// `None` while the exchange is under way.
    pub outcome: Option<Outcome>,
}

/// What a list says of a run that is over.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outcome {
    tone: Tone,
    /// `passed`, `failed` or `interrupted`.
    word: &'static str,
    /// Such as "2 errors, 1 warning".
    tally: String,
    state: Option<String>,
    total_ms: Option<f64>,
}

impl Tape {
    pub fn new(label: String, origin: Origin, message: Option<&str>, records: Vec<Record>) -> Self {
        let message = message.or_else(|| Some(operation_of(request_in(&records)?)?.name()));
        let message = message.map(|text| safe::start(text, MESSAGE_COLUMNS));
        Self {
            label,
            origin,
            message,
            records,
            version: 1,
            outcome: None,
        }
    }

    pub fn started(&self) -> Option<Timestamp> {
        request_in(&self.records)?.started.as_ref()?.parse().ok()
    }
}

pub fn operation_of(request: &Request) -> Option<Operation> {
    let body = serde_json::from_str(&request.body).unwrap_or_default();
    Some(Call::read(&request.method, &request.url, &body)?.operation)
}

fn request_in(records: &[Record]) -> Option<&Request> {
    records.iter().take(2).find_map(|record| {
        if let Record::Request(it) = record {
            Some(it)
        } else {
            None
        }
    })
}

impl Outcome {
    pub fn of(run: &Run) -> Self {
        let warns = run
            .findings
            .iter()
            .any(|finding| finding.severity == Severity::Warning);
        let tone = match run.outcome() {
            "failed" => Tone::Bad,
            "passed" if warns => Tone::Warning,
            "passed" => Tone::Good,
            _ => Tone::Quiet,
        };
        let total_ms = run.metrics.total.map(|total| super::views::millis(total.0));
        Self {
            tone,
            word: run.outcome(),
            tally: run.tally(),
            state: run.state.clone(),
            total_ms,
        }
    }
}
