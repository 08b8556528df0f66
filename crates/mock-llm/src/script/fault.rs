//! The faults that a model script can name. Some change what the reply says, and the others are
//! spellings of the player's transport faults.

use a2alab_http::player::{Fault, Offset};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api_error::{ApiError, ApiErrorKind};

/// A way for a reply to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Fault")]
pub enum ModelFault {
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

impl ModelFault {
    /// Returns the transport fault that this one stands for, if it strikes before any of the body.
    pub(crate) fn before_body(self) -> Option<Fault> {
        let after = Offset::START;
        match self {
            Self::ConnectionReset => Some(Fault::Reset),
            Self::StreamDisconnect => Some(Fault::Drop { after }),
            Self::Stall => Some(Fault::Hang { after }),
            Self::EmptyBody => Some(Fault::EndEarly { after }),
            _ => None,
        }
    }

    /// Returns the transport fault that this one stands for, if it strikes within the body.
    /// `opening` and `half` are the places in that body where its opening and its first half end.
    pub(crate) fn within_body(self, opening: Offset, half: Offset) -> Option<Fault> {
        match self {
            Self::StreamEof => Some(Fault::EndEarly { after: opening }),
            Self::PartialEof => Some(Fault::EndEarly { after: half }),
            Self::PartialDisconnect => Some(Fault::Drop { after: half }),
            _ => None,
        }
    }

    /// Returns the words of the error that this fault sends, if it sends one.
    pub fn error_message(self) -> Option<String> {
        let in_stream = || (self == Self::StreamError).then(ApiError::internal);
        self.http_error()
            .or_else(in_stream)
            .map(|error| error.message)
    }

    /// Returns the error to respond with, if this fault is an HTTP error.
    pub(crate) fn http_error(self) -> Option<ApiError> {
        let (kind, message) = match self {
            Self::RateLimit => (ApiErrorKind::RateLimit, "Rate limit reached for requests."),
            Self::QuotaExceeded => (ApiErrorKind::Quota, "You exceeded your current quota."),
            Self::ServerError => return Some(ApiError::internal()),
            Self::ServiceUnavailable => (ApiErrorKind::Unavailable, "The service is unavailable."),
            Self::AuthError => (ApiErrorKind::WrongKey, "Incorrect API key provided."),
            Self::InvalidRequest => (ApiErrorKind::Invalid, "The request is invalid."),
            // Frameworks recognise this error by its text, so it has the words of both vendors.
            Self::ContextOverflow => (
                ApiErrorKind::TooLong,
                "This model's maximum context length is 8192 tokens: prompt is too long.",
            ),
            _ => return None,
        };
        Some(ApiError::new(kind, message))
    }
}
