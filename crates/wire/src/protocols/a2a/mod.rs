//! A2A 0.2 to 1.0, over JSON-RPC, HTTP+JSON and gRPC.

pub mod card;
mod detected;
pub mod error_code;
pub mod event;
pub mod extension;
pub mod grpc;
pub mod read;
pub mod readdress;
pub mod request;
pub mod required_extensions;
pub mod security;
pub mod types;
mod variant;
pub mod write;

pub use detected::DetectedVersion;
pub use event::A2aEvent;
pub use variant::{A2aVariant, Binding, JsonEncoding, Version};
