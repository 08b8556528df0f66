//! Helpers for reading an agent's text, and for quoting it in messages.

pub mod code;
pub mod damage;
pub mod ending;
pub mod example_secrets;
mod format;
pub mod found_secrets;
mod key_start;
pub mod live_mask;
pub mod mention;
pub mod notice;
mod patterns;
pub mod phrase;
pub mod prompt;
pub mod safe;
pub mod secrets;
pub mod sentence;
pub mod spacing;
pub mod suggestion;
pub mod volatile;
pub mod words;

pub use format::{count_of, quoted, quoted_at_length, seconds, shortened};
pub use patterns::pattern;
