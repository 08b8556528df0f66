//! Rules on the text that the user ends up with.

mod copies;
mod stock_notice;

pub mod answer_cut_short;
pub mod answer_mismatch;
pub mod broken_unicode;
pub mod cross_talk;
pub mod duplicate_answer;
pub mod echoed_prompt;
pub mod empty_answer;
pub mod error_as_answer;
pub mod glued_narration;
pub mod marker_leak;
pub mod metadata_leak;
pub mod reasoning_leak;
pub mod secret_leak;
pub mod whitespace_lost;
