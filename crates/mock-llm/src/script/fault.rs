//! The ways in which a reply can go wrong.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::failure::{Cause, Failure};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// HTTP 429: too many requests.
    RateLimit,
    /// HTTP 429: no credit left.
    QuotaExceeded,
    /// HTTP 500.
    ServerError,
    /// HTTP 503.
    ServiceUnavailable,
    /// HTTP 401.
    AuthError,
    /// HTTP 400.
    InvalidRequest,
    /// HTTP 400: the prompt is too long.
    ContextOverflow,
    /// The connection is dropped with no response.
    ConnectionReset,
    /// The headers, and then the connection is dropped.
    StreamDisconnect,
    /// Half of the reply, and then the connection is dropped.
    PartialDisconnect,
    /// The headers, and then nothing until the client gives up.
    Stall,
    /// HTTP 200 with no body.
    EmptyBody,
    /// The opening event, and then the body ends cleanly.
    StreamEof,
    /// Half of the reply, and then the body ends cleanly.
    PartialEof,
    /// Half of the reply, and then the API's error event.
    StreamError,
    /// Half of the reply, and then an event that is not JSON.
    MalformedJson,
    /// Half of the reply, and then an event that lacks its fields.
    MalformedEvent,
    /// A stream labelled as JSON, or JSON labelled as a stream.
    WrongContentType,
    /// The reply says that it stopped at the token limit.
    MaxTokens,
    /// A valid reply with nothing in it.
    Empty,
}

impl Fault {
    pub(crate) fn http_error(self) -> Option<Failure> {
        let (cause, message) = match self {
            Self::RateLimit => (Cause::RateLimit, "Rate limit reached for requests."),
            Self::QuotaExceeded => (Cause::Quota, "You exceeded your current quota."),
            Self::ServerError => return Some(Failure::internal()),
            Self::ServiceUnavailable => (Cause::Unavailable, "The service is unavailable."),
            Self::AuthError => (Cause::WrongKey, "Incorrect API key provided."),
            Self::InvalidRequest => (Cause::Invalid, "The request is invalid."),
            // Frameworks tell this error by its words, so it has both vendors'.
            Self::ContextOverflow => (
                Cause::TooLong,
                "This model's maximum context length is 8192 tokens: prompt is too long.",
            ),
            _ => return None,
        };
        Some(Failure::new(cause, message))
    }
}
