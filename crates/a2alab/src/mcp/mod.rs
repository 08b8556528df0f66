//! The MCP server, which gives an editor's assistant the commands as tools. Only `server` knows the
//! protocol.

mod context;
mod peers;
mod result;
mod server;
mod tool;
mod tools;

pub use context::ToolContext;
pub use server::serve;
