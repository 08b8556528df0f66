//! Finds an agent and talks to it: discovery, the exchange loop, and turns and tasks on top of it.
//!
//! Only what `a2alab` exports from [`api`] is a stable interface.

pub mod api;
mod card;
mod connection;
pub mod discovery;
mod endpoint;
mod exchange;
mod prompt;
mod recorder;
pub mod whole_file;

pub use card::{CardError, ServedCard, fetch_card, fetch_text};
pub use connection::{ConnectError, Connection, FileDownloadError, MAX_FILE_SIZE};
pub use exchange::Exchange;
pub use prompt::Prompt;
pub use recorder::{ExchangeUpdate, Request, UpdateSink};
