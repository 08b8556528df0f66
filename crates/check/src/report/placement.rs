//! Where a run stands in a trace.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

/// The evidence for a call's parent, the strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// Both calls have the same trace id.
    Traceparent,
    /// The parent's prompt, or a tool call of its model, is in the request, or the reply came back up.
    Content,
    /// No other call was open that could have made it.
    Time,
}

/// What the join found of a run, beyond its JSON.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub start: Timestamp,
    /// The time until its reply was whole.
    pub duration: Duration,
    /// The index of the run that failed, and that this one tries again.
    pub retry_of: Option<usize>,
    /// The index of the run that shows how its turn ended.
    pub reply: usize,
    /// It asks for an answer or a result, and is no handshake, poll or the like.
    pub does_work: bool,
}

/// How an answer was cut into chunks.
#[derive(Clone, Debug, Default)]
pub struct AnswerChunks {
    /// The offset at which each chunk but the first begins. Only a tapped call has them.
    pub borders: Vec<u32>,
    /// When the last one came.
    pub last_at: Option<Duration>,
}
