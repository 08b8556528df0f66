//! Stores the records of one exchange. Every view of a run is computed from them.

use std::sync::Arc;

use a2alab_capture::{Record, Request};
use a2alab_check::report::{Run, RunOutcome};
use a2alab_check::rules::lifecycle::no_terminal_state;
use a2alab_check::safe;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use a2alab_wire::state::State;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::call_tree::CallTree;
use crate::id::Id;
use crate::verdict::Verdict;

/// The most bytes of one file or one live reply that are taken, since all are held in memory.
pub(crate) const MAX_SIZE: usize = 512 * a2alab_wire::MIB;

const MESSAGE_COLUMNS: usize = 200;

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
    /// The name of the agent, or the path of the file.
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
    /// `None` while the exchange is under way.
    pub finished: Option<Finished>,
    pub place: Option<FilePlace>,
    /// Its stream ended because the user canceled the task.
    pub is_canceled: bool,
    /// A tap saw a service make it, or it is no message to an agent.
    pub is_inner: bool,
}

/// Where in a file an exchange is.
#[derive(Clone, Copy)]
pub(crate) struct FilePlace {
    /// The file is known by the id of its first run.
    pub file: Id,
    /// It counts from 1.
    pub number: u64,
}

/// What is known of an exchange once it is over.
pub(crate) struct Finished {
    /// Its run, judged alone.
    pub run: Arc<Run>,
    /// The verdict on it beside the others. Until they are next judged, it is that on it alone.
    pub verdict: Verdict,
    pub tree: Option<Arc<CallTree>>,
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
            finished: None,
            place: None,
            is_canceled: false,
            is_inner: false,
        }
    }

    /// Returns the name of the service that was called, in a system with taps.
    pub fn service(&self) -> Option<&str> {
        request_in(&self.records)?.service.as_deref()
    }

    /// Takes the place of `old`, which is an earlier reading of the same file.
    pub fn take_over_from(&mut self, old: Self) {
        self.version = old.version + 1;
        // The verdict stands until the next one, so that the call does not drop out of its trace.
        if self.started().is_some()
            && self.started() == old.started()
            && let (Some(new), Some(old)) = (&mut self.finished, old.finished)
        {
            new.verdict = old.verdict;
            new.tree = old.tree;
        }
    }

    /// Notes that the task was canceled at the user's wish, so that leaving its stream was no fault.
    pub fn note_cancel(&mut self) {
        let run = self.finished.as_ref().map(|finished| &*finished.run);
        let was_stopped = |run: &&Run| {
            run.outcome() == RunOutcome::Interrupted
                || run.state.as_deref() == Some(State::Canceled.name())
        };
        let Some(run) = run.filter(was_stopped) else {
            return;
        };
        let mut run = Run {
            state: Some(State::Canceled.to_string()),
            error: None,
            ..run.clone()
        };
        run.findings
            .retain(|finding| !finding.is(&no_terminal_state::RULE));
        self.finished = Some(Finished::new(run));
        self.is_canceled = true;
        self.version += 1;
    }

    /// Returns whether it, or the trace that it is in, has failed or has a warning.
    pub fn is_faulty(&self) -> bool {
        self.finished.as_ref().is_some_and(|finished| {
            let of_trace = finished.tree.as_ref().map(|tree| &tree.verdict);
            of_trace.unwrap_or(&finished.verdict.brief).is_faulty()
        })
    }

    /// Returns when the request was sent, if the records say.
    pub fn started(&self) -> Option<Timestamp> {
        request_in(&self.records)?.start_time()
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

impl Finished {
    pub fn new(run: Run) -> Self {
        Self {
            verdict: Verdict::of(&run, |_| None),
            run: Arc::new(run),
            tree: None,
        }
    }
}
