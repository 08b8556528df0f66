//! Bytes to events and back, for every A2A version and binding. No socket, file or clock.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

pub mod capture;
pub mod card;
pub mod dialect;
pub mod duration;
pub mod error_code;
pub mod event;
pub mod extension;
pub mod frames;
pub mod grpc;
pub mod host;
pub mod json;
pub mod model;
pub mod protocol;
pub mod read;
pub mod readdress;
pub mod request;
pub mod saved;
pub mod security;
pub mod state;
pub mod values;
pub mod write;

/// Bytes in one mebibyte.
pub const MIB: usize = 1 << 20;
