//! The requests that the model has had. It holds no header, no query and no key.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use a2alab_wire::MIB;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::broadcast;

use crate::{Api, Fault, Prompt, lock};

const MAX_ENTRIES: usize = 1000;
const MAX_BODY_BYTES: usize = 64 * MIB;
const MAX_UNREAD_ERRORS: usize = 256;

/// A handle: every clone sees the same requests.
#[derive(Clone)]
pub struct Journal {
    kept: Arc<Mutex<Kept>>,
    errors: broadcast::Sender<String>,
}

#[derive(Default)]
struct Kept {
    entries: VecDeque<Arc<Entry>>,
    body_bytes: usize,
    total: u64,
    uncovered: u64,
}

/// The requests that a mock model has had.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "a2alab model journal")]
pub struct Snapshot {
    /// Always 1.
    version: u32,
    /// Always `model-journal`.
    kind: &'static str,
    /// Every request so far, kept or not.
    pub total: u64,
    /// Those of them that the script did not cover.
    pub uncovered: u64,
    /// The latest ones, oldest first.
    #[schemars(with = "Vec<Entry>")]
    #[serde(serialize_with = "serialize_entries")]
    pub requests: Vec<Arc<Entry>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Entry {
    /// Counts from 1.
    pub number: u64,
    pub path: String,
    pub api: Option<Api>,
    pub outcome: Outcome,
    /// The place in the script of the reply that was used, from 1.
    pub reply: Option<usize>,
    pub fault: Option<Fault>,
    /// Why it got no reply.
    pub error: Option<String>,
    /// What the script was matched against.
    pub prompt: Option<Prompt>,
    /// The request's JSON, with credentials masked.
    #[schemars(with = "Value")]
    pub body: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It got a reply from the script, which may be a fault.
    Answered,
    /// The script has no reply for it, or it is for an API that is not served.
    Uncovered,
    /// Its key was wrong, or its body could not be read.
    Refused,
}

impl Default for Journal {
    fn default() -> Self {
        Self {
            kept: Arc::default(),
            errors: broadcast::Sender::new(MAX_UNREAD_ERRORS),
        }
    }
}

impl Journal {
    pub fn snapshot(&self) -> Snapshot {
        let Kept {
            entries,
            total,
            uncovered,
            ..
        } = &*lock(&self.kept);
        let requests = entries.iter().cloned().collect();
        Snapshot {
            version: 1,
            kind: "model-journal",
            total: *total,
            uncovered: *uncovered,
            requests,
        }
    }

    /// A line for each later request that gets no reply. A slow reader misses some, and holds up nobody.
    pub fn errors(&self) -> broadcast::Receiver<String> {
        self.errors.subscribe()
    }

    pub(crate) fn record(&self, mut entry: Entry) {
        let mut kept = lock(&self.kept);
        kept.total += 1;
        kept.uncovered += u64::from(entry.outcome == Outcome::Uncovered);
        kept.body_bytes += entry.body_bytes();
        entry.number = kept.total;
        if let Some(error) = &entry.error {
            _ = self.errors.send(format!(
                "request {} to {}: {error}",
                entry.number, entry.path
            ));
        }
        kept.entries.push_back(Arc::new(entry));
        while kept.entries.len() > MAX_ENTRIES || kept.body_bytes > MAX_BODY_BYTES {
            let Some(oldest) = kept.entries.pop_front() else {
                break;
            };
            kept.body_bytes -= oldest.body_bytes();
        }
    }
}

impl Entry {
    /// It stands as refused until more is known.
    pub(crate) fn new(path: String, api: Option<Api>) -> Self {
        let outcome = Outcome::Refused;
        Self {
            number: 0,
            path,
            api,
            outcome,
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
    entries: &[Arc<Entry>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(entries.iter().map(Arc::as_ref))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_requests_are_dropped_but_still_counted() {
        let journal = Journal::default();
        let entry = || Entry::new(String::new(), None);
        journal.record(Entry {
            outcome: Outcome::Uncovered,
            ..entry()
        });
        (0..MAX_ENTRIES).for_each(|_| journal.record(entry()));
        let Snapshot {
            total,
            uncovered,
            requests,
            ..
        } = journal.snapshot();
        assert_eq!(
            (total, uncovered, requests.len(), requests[0].number),
            (1001, 1, 1000, 2)
        );

        let body = RawValue::from_string("1".repeat(MAX_BODY_BYTES / 4)).ok();
        (0..5).for_each(|_| {
            journal.record(Entry {
                body: body.clone(),
                ..entry()
            })
        });
        assert_eq!(journal.snapshot().requests.len(), 4);
    }
}
