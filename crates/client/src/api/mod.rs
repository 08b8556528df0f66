//! The types that `a2alab` exports as its library. They are separate from the internal ones, so
//! that those stay free to change. Items marked `#[doc(hidden)]` are for a2alab's own commands.

#![warn(missing_docs)]

mod agent;
mod approval;
mod call;
mod card;
mod error;
mod event;
mod history;
mod message;
mod paging;
mod part;
mod reply;
mod status;
mod task;
mod tasks;
mod turn;
mod verdict;

pub use agent::{Agent, AgentBuilder, bad_credentials};
pub use approval::Approval;
pub use card::{Card, CardFinding};
pub use error::{Error, ErrorKind};
pub use event::Event;
pub use history::{History, HistorySize};
pub use message::{Message, file_part, require_parts};
pub use part::{File, Part, RawData};
pub use reply::Reply;
pub use status::{Model, Peer, Status};
pub use task::{Artifact, HistoryMessage, State, Task};
pub use tasks::TaskFilter;
pub use turn::{Receipt, RecordCallback, Turn, TurnOptions};
pub use verdict::{Finding, Severity, Verdict};
