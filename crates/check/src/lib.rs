//! From records to a verdict: the transcript, the metrics and the rules. No socket, file or clock.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod analysis;
pub mod card;
mod clients;
pub mod compare;
mod content;
pub mod conventions;
mod exchange;
mod failure;
mod findings;
mod listener;
mod nonce;
mod options;
pub mod playback;
mod refusal;
pub mod report;
pub mod rules;
mod session;
#[cfg(test)]
mod testing;
mod text;
pub mod timeline;
mod transcript;
pub mod yaml;

pub use analysis::Analysis;
pub use listener::{AgentError, Heard, Listener};
pub use nonce::Nonce;
pub use options::{Limits, Options};
pub use session::{Session, judge};
pub use text::secrets::masked;
pub use text::words::spaced_words;
pub use text::{count_of, safe, seconds};
