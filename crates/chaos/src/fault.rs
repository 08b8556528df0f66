//! The faults that can be put into a call.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use a2alab_mock_llm::ModelFault;
use a2alab_replay::CallKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How long a `rate-limit` tells the caller to wait.
pub const RETRY_AFTER: Duration = Duration::from_secs(1);

/// A way for a call to go wrong.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ChaosFault")]
pub enum Fault {
    /// HTTP 429 with `Retry-After: 1`, once.
    RateLimit,
    /// HTTP 500, on every try.
    ServerError,
    /// HTTP 401, on every try.
    AuthError,
    /// Half of the reply, and then the body ends cleanly.
    PartialEof,
    /// Half of the reply, and then the connection is dropped.
    PartialDisconnect,
    /// Half of a stream, and then the protocol's error event.
    StreamError,
    /// The headers, and then nothing.
    Stall,
    /// A valid reply of a model or a peer, with nothing in it.
    Empty,
    /// Half of a model's reply, which says that it stopped at the token limit.
    MaxTokens,
    /// A model's tool call whose arguments stop in the middle of a value.
    BadArguments,
    /// An MCP tool's result with `isError`.
    ToolError,
    /// A peer's task that ends as `failed`.
    TaskFailed,
}

/// No fault has the name.
#[derive(Debug, thiserror::Error)]
#[error("the faults are {}", Fault::ALL.map(Fault::name).join(", "))]
pub struct UnknownFault;

impl Fault {
    pub const ALL: [Self; 12] = [
        Self::RateLimit,
        Self::ServerError,
        Self::AuthError,
        Self::PartialEof,
        Self::PartialDisconnect,
        Self::StreamError,
        Self::Stall,
        Self::Empty,
        Self::MaxTokens,
        Self::BadArguments,
        Self::ToolError,
        Self::TaskFailed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::RateLimit => "rate-limit",
            Self::ServerError => "server-error",
            Self::AuthError => "auth-error",
            Self::PartialEof => "partial-eof",
            Self::PartialDisconnect => "partial-disconnect",
            Self::StreamError => "stream-error",
            Self::Stall => "stall",
            Self::Empty => "empty",
            Self::MaxTokens => "max-tokens",
            Self::BadArguments => "bad-arguments",
            Self::ToolError => "tool-error",
            Self::TaskFailed => "task-failed",
        }
    }

    /// Says what the caller gets.
    pub fn described(self) -> &'static str {
        match self {
            Self::RateLimit => "HTTP 429 with Retry-After: 1, once",
            Self::ServerError => "HTTP 500, on every try",
            Self::AuthError => "HTTP 401, on every try",
            Self::PartialEof => "half of the reply, and then a clean end of the body",
            Self::PartialDisconnect => "half of the reply, and then a dropped connection",
            Self::StreamError => "half of the stream, and then an error event",
            Self::Stall => "the headers, and then nothing",
            Self::Empty => "a valid reply with nothing in it",
            Self::MaxTokens => "half of the reply, stopped at the token limit",
            Self::BadArguments => "a tool call whose arguments stop in the middle of a value",
            Self::ToolError => "a result that says that the tool failed",
            Self::TaskFailed => "a task that ends as failed",
        }
    }

    /// Returns whether a call of this kind can have the fault. Its reply may still rule it out.
    pub fn suits(self, kind: CallKind) -> bool {
        match self {
            Self::MaxTokens | Self::BadArguments => kind == CallKind::Model,
            Self::ToolError => kind == CallKind::Tool,
            Self::TaskFailed => kind == CallKind::Peer,
            // A tool may rightly have nothing to say.
            Self::Empty => matches!(kind, CallKind::Model | CallKind::Peer),
            _ => kind != CallKind::Other,
        }
    }

    pub(crate) fn hits_every_try(self) -> bool {
        matches!(self, Self::ServerError | Self::AuthError)
    }

    /// Returns whether it is made from the real reply, so that the service has to be asked.
    pub(crate) fn needs_the_reply(self) -> bool {
        matches!(
            self,
            Self::PartialEof
                | Self::PartialDisconnect
                | Self::StreamError
                | Self::MaxTokens
                | Self::BadArguments
        )
    }

    /// Returns the words of the error that it sends, which are for a program and not for a user.
    pub fn raw_error(self) -> Option<String> {
        let same = match self {
            Self::RateLimit => ModelFault::RateLimit,
            Self::ServerError => ModelFault::ServerError,
            Self::AuthError => ModelFault::AuthError,
            Self::StreamError => ModelFault::StreamError,
            _ => return None,
        };
        same.error_message()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl FromStr for Fault {
    type Err = UnknownFault;

    fn from_str(name: &str) -> Result<Self, UnknownFault> {
        let found = Self::ALL.into_iter().find(|fault| fault.name() == name);
        found.ok_or(UnknownFault)
    }
}
