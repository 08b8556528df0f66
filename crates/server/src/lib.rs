//! Serves A2A in every version and binding, and the mock agent on top of that.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

pub mod a2a;
pub mod http;
mod listen;
pub mod mock;

pub use listen::Server;
