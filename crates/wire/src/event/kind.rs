//! What sort of event something is.

use std::fmt;

/// The sort of an event, as a timeline names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A snapshot of a whole task, which replaces what was known of it.
    Task,
    /// A message with no task, which is a whole reply.
    Message,
    Status,
    Artifact,
    /// A piece of the reply of a model or a tool server.
    Chunk,
    Error,
    /// JSON that is no event of the stream's protocol.
    Foreign,
    /// Data that is not JSON at all.
    #[default]
    Unreadable,
}

impl Kind {
    /// Whether the event was understood as a part of the reply.
    pub fn is_reply(self) -> bool {
        !matches!(self, Self::Error | Self::Foreign | Self::Unreadable)
    }

    /// The name in a sentence.
    pub fn described(self) -> &'static str {
        match self {
            Self::Task => "a Task",
            Self::Message => "a Message",
            Self::Status => "a status update",
            Self::Artifact => "an artifact update",
            Self::Chunk => "a chunk",
            Self::Error => "an error",
            Self::Foreign | Self::Unreadable => "an unknown event",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Task => "task",
            Self::Message => "message",
            Self::Status => "status",
            Self::Artifact => "artifact",
            Self::Chunk => "chunk",
            Self::Error => "error",
            Self::Foreign => "unknown",
            Self::Unreadable => "invalid",
        })
    }
}
