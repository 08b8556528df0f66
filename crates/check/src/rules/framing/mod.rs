//! Rules on how a body is cut into events.

pub mod invalid_json;
pub mod limit_exceeded;
pub mod sse_framing;
pub mod truncated_stream;
