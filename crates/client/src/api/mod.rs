//! The types that `a2alab` exports as its library. They are separate from the internal ones, so that
//! those stay free to change. Items marked `#[doc(hidden)]` are for a2alab's own commands.

#![warn(missing_docs)]

mod agent;
mod approval;
mod call;
mod card;
mod error;
mod history;
mod message;
mod status;
mod task;
mod tasks;
mod turn;
mod verdict;

pub use agent::{Agent, AgentBuilder, bad_credentials};
pub use approval::Approval;
pub use card::{Card, CardFinding};
pub use error::{Error, ErrorKind};
pub use history::{History, HistoryMessage, HistorySize};
pub use message::{File, Message, Part, file_part};
pub use status::{Model, Peer, Status};
pub use task::{Artifact, State, Task};
pub use tasks::TaskFilter;
pub use turn::{Event, RecordCallback, Reply, Turn, TurnOptions, require_parts};
pub use verdict::{Finding, Severity, Verdict};
