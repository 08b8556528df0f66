//! Rules on HTTP and timing.

pub mod buffered_stream;
pub mod connection_cut;
pub mod content_type;
pub mod http_status;
pub mod slow_first_content;
pub mod slow_total;
pub mod stall;
pub mod stream_not_closed;
