//! Serves A2A in every version and binding, and the mock agent on top of that.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod card;
mod listen;
pub mod mock;
mod refusal;
mod request;

pub use listen::Server;
