//! Rules that compare a call with the calls that it made.

pub mod broken_arguments;
pub mod context_lost;
pub mod context_shared;
pub mod hidden_failure;
pub mod input_dropped;
pub mod stream_held;
pub mod text_lost;
pub mod work_after_cancel;
