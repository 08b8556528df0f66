//! Rules on how an answer is sent in pieces.

mod double_delivery;
mod repetition;

pub mod ambiguous_text;
pub mod answer_misplaced;
pub mod append_without_artifact;
pub mod artifact_per_chunk;
pub mod chunk_after_last;
pub mod chunks_overwritten;
pub mod cumulative_append;
pub mod last_chunk_missing;
pub mod repeated_chunk;
