//! Reads the requests that a scripted mock has received.

use std::borrow::Cow;

use a2alab_mock_llm::journal::RequestOutcome;
use serde_json::Value;

/// The journal of a mock agent or of a mock model.
#[derive(Clone)]
pub(crate) enum ServiceJournal {
    Agent(a2alab_mock::AgentJournal),
    Model(a2alab_mock_llm::ModelJournal),
}

impl ServiceJournal {
    pub fn request_count(&self) -> u64 {
        match self {
            Self::Agent(journal) => journal.snapshot().total,
            Self::Model(journal) => journal.snapshot().total,
        }
    }

    /// Returns the text of each message or model request, leaving out the first `skipped` requests.
    pub fn request_texts(&self, skipped: u64) -> Vec<String> {
        match self {
            Self::Agent(journal) => {
                let requests = journal.snapshot().requests;
                requests
                    .into_iter()
                    .filter(|request| request.number > skipped)
                    .filter_map(|request| request.message.as_ref().map(all_text).or(request.text))
                    .collect()
            }
            Self::Model(journal) => {
                let requests = journal.snapshot().requests;
                requests
                    .into_iter()
                    .filter(|request| request.number > skipped)
                    .filter_map(|request| {
                        let body = serde_json::from_str(request.body.as_ref()?.get()).ok()?;
                        Some(all_text(&body))
                    })
                    .collect()
            }
        }
    }

    /// Returns the error of the first request after `skipped` that a model's script did not cover.
    pub fn first_uncovered(&self, skipped: u64) -> Option<String> {
        let Self::Model(journal) = self else {
            return None;
        };
        let requests = journal.snapshot().requests;
        requests
            .into_iter()
            .filter(|request| {
                request.number > skipped && request.outcome == RequestOutcome::Uncovered
            })
            .find_map(|request| request.error.clone())
    }
}

/// Joins every string and number in a JSON value, one a line.
pub(crate) fn all_text(json: &Value) -> String {
    strings(json).join("\n")
}

fn strings(json: &Value) -> Vec<Cow<'_, str>> {
    match json {
        Value::String(text) => vec![text.into()],
        Value::Number(number) => vec![number.to_string().into()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
