//! The requests that the model has had. It holds no header, no query and no key.

use std::sync::Arc;

use a2alab_http::request_log::RequestLog;
use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::broadcast;

use crate::api::{Api, Endpoint, Operation};
use crate::prompt::ModelRequest;
use crate::script::ModelFault;
use crate::times::{ResponseTimes, SharedTimes};

const MAX_UNREAD_ERRORS: usize = 256;

/// Records the requests to a mock model. Every clone sees the same ones.
#[derive(Clone)]
pub struct ModelJournal {
    state: Arc<Mutex<JournalState>>,
    errors: broadcast::Sender<String>,
}

#[derive(Default)]
struct JournalState {
    requests: RequestLog<Arc<ModelJournalEntry>>,
    uncovered: u64,
}

/// The requests that a mock model has had.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "a2alab model journal")]
pub struct ModelJournalSnapshot {
    /// Always 1.
    version: u32,
    /// Always `model-journal`.
    kind: &'static str,
    /// Every request so far, kept or not.
    pub total: u64,
    /// Those of them that the script did not cover.
    pub uncovered: u64,
    /// The latest ones, oldest first.
    #[schemars(with = "Vec<ModelJournalEntry>")]
    #[serde(serialize_with = "serialize_entries")]
    pub requests: Vec<Arc<ModelJournalEntry>>,
}

/// One request to the model, and how it was answered.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Entry")]
pub struct ModelJournalEntry {
    /// Counts from 1.
    pub number: u64,
    pub path: String,
    /// Null for OpenAI's embeddings, and for a route that is not served.
    pub api: Option<Api>,
    /// Null for a route that is not served.
    pub operation: Option<Operation>,
    /// When the head of the request came, in RFC 3339.
    pub started_at: String,
    #[serde(flatten)]
    #[schemars(with = "ResponseTimes")]
    pub(crate) times: SharedTimes,
    pub outcome: RequestOutcome,
    /// The place in the script of the reply that was used, from 1.
    pub reply: Option<usize>,
    pub fault: Option<ModelFault>,
    /// Why it got no reply.
    pub error: Option<String>,
    /// What the script was matched against.
    pub prompt: Option<ModelRequest>,
    /// The request's JSON, with credentials masked.
    #[schemars(with = "Value")]
    pub body: Option<Box<RawValue>>,
}

/// What the model did with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Outcome")]
pub enum RequestOutcome {
    /// It got a reply from the script, which may be a fault, or it needed none.
    Answered,
    /// The script has no reply for it, or it is for an API that is not served.
    Uncovered,
    /// Its key was wrong, or its body could not be read.
    Refused,
}

impl Default for ModelJournal {
    fn default() -> Self {
        Self {
            state: Arc::default(),
            errors: broadcast::Sender::new(MAX_UNREAD_ERRORS),
        }
    }
}

impl ModelJournal {
    pub fn snapshot(&self) -> ModelJournalSnapshot {
        let state = self.state.lock();
        ModelJournalSnapshot {
            version: 1,
            kind: "model-journal",
            total: state.requests.total(),
            uncovered: state.uncovered,
            requests: state.requests.entries(),
        }
    }

    /// Subscribes to one line for each later request that gets no reply. A slow reader misses
    /// some lines, and delays no request.
    pub fn errors(&self) -> broadcast::Receiver<String> {
        self.errors.subscribe()
    }

    pub(crate) fn record(&self, mut entry: ModelJournalEntry) {
        let mut state = self.state.lock();
        if entry.outcome == RequestOutcome::Uncovered {
            state.uncovered += 1;
        }
        state.requests.push(entry.body_bytes(), |number| {
            entry.number = number;
            if let Some(error) = &entry.error {
                _ = self
                    .errors
                    .send(format!("request {number} to {}: {error}", entry.path));
            }
            Arc::new(entry)
        });
    }
}

impl ModelJournalEntry {
    /// Makes an entry that counts as refused until more is known.
    pub(crate) fn new(path: String, endpoint: Option<Endpoint>, now: Timestamp) -> Self {
        Self {
            number: 0,
            path,
            api: endpoint.and_then(Endpoint::api),
            operation: endpoint.map(Endpoint::operation),
            started_at: format!("{now:.6}"),
            times: SharedTimes::default(),
            outcome: RequestOutcome::Refused,
            reply: None,
            fault: None,
            error: None,
            prompt: None,
            body: None,
        }
    }

    fn body_bytes(&self) -> usize {
        self.body.as_ref().map_or(0, |body| body.get().len())
    }
}

fn serialize_entries<S: serde::Serializer>(
    entries: &[Arc<ModelJournalEntry>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(entries.iter().map(Arc::as_ref))
}

#[cfg(test)]
mod tests {
    use a2alab_http::request_log::{MAX_BYTES, MAX_ENTRIES};

    use super::*;

    #[test]
    fn old_requests_are_dropped_but_still_counted() {
        let journal = ModelJournal::default();
        let entry = || ModelJournalEntry::new(String::new(), None, Timestamp::UNIX_EPOCH);
        journal.record(ModelJournalEntry {
            outcome: RequestOutcome::Uncovered,
            ..entry()
        });
        for _ in 0..MAX_ENTRIES {
            journal.record(entry());
        }
        let ModelJournalSnapshot {
            total,
            uncovered,
            requests,
            ..
        } = journal.snapshot();
        assert_eq!(
            (total, uncovered, requests.len(), requests[0].number),
            (1001, 1, 1000, 2)
        );

        let body = RawValue::from_string("1".repeat(MAX_BYTES / 4)).ok();
        for _ in 0..5 {
            journal.record(ModelJournalEntry {
                body: body.clone(),
                ..entry()
            });
        }
        assert_eq!(journal.snapshot().requests.len(), 4);
    }
}
