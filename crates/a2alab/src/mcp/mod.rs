//! Tools for an editor's assistant. Each calls what its command calls, and only `server` knows the protocol.

mod brief;
mod desk;
mod peers;
mod server;
mod tool;
mod tools;

pub use desk::Desk;
pub use server::serve;
