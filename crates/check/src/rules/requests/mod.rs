//! Rules on the requests that a client sends through the proxy.

pub mod request_content_type;
pub mod request_envelope;
pub mod request_schema;
pub mod request_version;
