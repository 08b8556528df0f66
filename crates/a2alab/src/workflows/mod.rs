//! The work that a command and an MCP tool have in common, free of flags and tool arguments.

pub mod card;
pub mod compare;
pub mod probe;
