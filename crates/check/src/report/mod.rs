//! The verdict, as plain data. What is serialised here is the JSON contract: fields are added, never changed.

mod client_view;
mod details;
mod finding;
mod metrics;
mod placement;
mod protocol_name;
mod related;
mod run;
mod tool_call;

pub use client_view::ClientView;
pub(crate) use details::Provenance;
pub use details::{Details, NoReply};
pub use finding::{Excerpt, Finding};
pub use metrics::{Metric, Metrics, Millis, ShownTime};
pub use placement::{AnswerChunks, Link, Placement};
pub use protocol_name::ProtocolName;
pub use related::{Party, RelatedCall};
pub use run::{Failure, Report, Run, RunOutcome};
pub use tool_call::ToolCallReport;

pub use crate::severity::Severity;
