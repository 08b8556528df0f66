//! Talk to an [A2A](https://a2a-protocol.org) agent, judge a saved stream, or start a mock in a test.
//!
//! One [`Agent`] speaks A2A 0.2 to 1.0 on every binding, and the Nova and Agent Shaker dialects.
//! It needs a Tokio runtime. The default feature `cli` builds the binary; turn it off to compile
//! only the library.
//!
//! ```
//! use a2alab::{Agent, Event, Mock};
//!
//! # #[tokio::main] async fn main() -> Result<(), a2alab::Error> {
//! let mock = Mock::builder().start().await?;
//! let agent = Agent::connect(mock.url()).await?;
//!
//! let mut turn = agent.stream("What is the capital of Norway?");
//! while let Some(event) = turn.next().await {
//!     if let Event::Text(text) = event {
//!         print!("{text}");
//!     }
//! }
//! assert!(turn.reply().await?.answer.contains("Oslo"));
//! # Ok(()) }
//! ```
//!
//! Results implement serde's `Serialize`, which gives the JSON of the command line. Their `JsonSchema`
//! implementations are no part of the interface.
//!
//! What an agent sends is untrusted: escape it before it reaches a terminal, a page or a path.

#![warn(missing_docs)]

#[cfg(feature = "cli")]
mod args;
mod check;
#[cfg(feature = "cli")]
mod commands;
#[cfg(feature = "cli")]
mod console;
#[cfg(feature = "cli")]
mod live;
#[cfg(feature = "cli")]
mod mcp;
mod mock;
#[cfg(feature = "cli")]
mod output;
#[cfg(test)]
#[cfg(feature = "cli")]
mod promises;
#[cfg(feature = "cli")]
#[cfg(test)]
mod reference;
#[cfg(feature = "cli")]
mod talk;
#[cfg(feature = "cli")]
mod watch;
#[cfg(feature = "cli")]
mod workflows;

pub use a2alab_client::api::{
    Agent, AgentBuilder, Approval, Artifact, Card, CardFinding, Error, ErrorKind, Event, File,
    Finding, History, HistoryMessage, HistorySize, Message, Model, Part, Peer, RawData, Reply,
    Severity, State, Status, Task, TaskFilter, Turn, Verdict,
};
pub use check::check;
pub use mock::{Mock, MockBuilder};

/// Runs the `a2alab` binary. It is no part of the library's interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub fn run_command_line() -> std::process::ExitCode {
    std::process::ExitCode::from(commands::run_process() as u8)
}
