//! From records to a verdict. No socket, file or clock.
//!
//! The [`Reader`] turns records into a transcript, under the [`conventions`]. An [`Analysis`] is a
//! reader with the [`rules`] running on it, and gives a [`report`]. [`calls`] then judges
//! several runs together, and [`traces`] follows a request from one service to the next.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod analysis;
pub mod calls;
pub mod card;
mod channel;
mod clients;
mod closing_advice;
pub mod compare;
mod content;
pub mod conventions;
mod dropped;
mod exchange;
mod findings;
mod hops;
mod nonce;
mod options;
pub mod playback;
mod profile;
mod reader;
pub mod report;
mod rule;
pub mod rules;
mod saved_secrets;
mod session;
mod severity;
mod summary;
#[cfg(test)]
mod testing;
mod text;
pub mod timeline;
pub mod traces;
mod transcript;
pub mod trial;
pub mod yaml;

pub use analysis::Analysis;
pub use nonce::Nonce;
pub use options::{Limits, Options};
pub use reader::{AgentError, HangUp, Reader, TurnEvent};
pub use saved_secrets::{FoundSecrets, SecretWatch};
pub use session::{Session, judge};
pub use text::live_mask::LiveMask;
pub use text::secrets::masked;
pub use text::suggestion::closest;
pub use text::words::spaced_words;
pub use text::{count_of, quoted, safe, seconds, shortened, volatile};
pub use transcript::{EarlierArtifact, ToolCall, TurnEnd};
