//! The calls that the mock has had. It holds no header, no query and no webhook.

use std::sync::Arc;

use a2alab_http::request_log::RequestLog;
use a2alab_wire::a2a::request::ParsedRequest;
use a2alab_wire::a2a::{Binding, Version};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// The largest message that is kept whole. Of a larger one, only the start of the text is kept.
const MAX_MESSAGE_SIZE: usize = 64 * 1024;

/// Records the calls to a mock agent. Every clone sees the same ones.
#[derive(Clone, Debug, Default)]
pub struct AgentJournal(Arc<Mutex<RequestLog<AgentJournalEntry>>>);

/// The latest calls to a mock agent.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "a2alab mock journal")]
pub struct AgentJournalSnapshot {
    /// The version of this document's format: 1.
    version: u32,
    /// Always `mock-journal`.
    kind: &'static str,
    /// How many calls there have been in all.
    pub total: u64,
    /// Up to 1,000, oldest first.
    pub requests: Vec<AgentJournalEntry>,
}

/// One call that the mock has had.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Entry")]
pub struct AgentJournalEntry {
    /// Counts from 1.
    pub number: u64,
    /// Its name in A2A 1.0, such as `SendStreamingMessage`.
    pub operation: &'static str,
    pub protocol: Version,
    pub binding: Binding,
    pub task_id: Option<String>,
    pub context_id: Option<String>,
    /// The text of its message.
    pub text: Option<String>,
    /// The message as it was sent. Null past 64 KiB.
    pub message: Option<Value>,
}

impl AgentJournal {
    pub fn snapshot(&self) -> AgentJournalSnapshot {
        let calls = self.0.lock();
        AgentJournalSnapshot {
            version: 1,
            kind: "mock-journal",
            total: calls.total(),
            requests: calls.entries(),
        }
    }

    pub(super) fn record(&self, call: &ParsedRequest) {
        let text = call
            .prompt()
            .map(|text| text[..text.floor_char_boundary(MAX_MESSAGE_SIZE)].to_owned());
        let message = call
            .params
            .get("message")
            .filter(|json| json.to_string().len() <= MAX_MESSAGE_SIZE)
            .cloned();
        // Each entry is bounded already, so none counts toward the limit on bytes.
        self.0.lock().push(0, |number| AgentJournalEntry {
            number,
            operation: call.operation.name(),
            protocol: call.protocol.version,
            binding: call.protocol.binding,
            task_id: call.ids.task.clone(),
            context_id: call.ids.context.clone(),
            text,
            message,
        });
    }
}
