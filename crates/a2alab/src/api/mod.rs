//! The public library. Its types are its own, so that the internal crates stay free to change.

mod agent;
mod approval;
mod call;
mod card;
mod error;
mod history;
mod message;
mod mock;
mod status;
mod task;
mod tasks;
mod turn;
mod verdict;

pub(crate) use agent::bad_credentials;
pub use agent::{Agent, AgentBuilder};
pub use approval::Approval;
pub(crate) use call::judge;
pub use card::{Card, CardFinding};
pub use error::{Error, ErrorKind};
pub use history::{History, HistoryMessage, HistorySize};
pub(crate) use message::file_part;
pub use message::{File, Message, Part};
pub(crate) use mock::fault;
pub use mock::{Mock, MockBuilder};
pub use status::{Model, Peer, Status};
pub use task::{Artifact, State, Task};
pub use tasks::TaskFilter;
pub use turn::{Event, Reply, Turn};
pub(crate) use turn::{Manner, Witness, require_parts};
pub use verdict::{Finding, Severity, Verdict, check};
