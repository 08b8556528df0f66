//! The errors of a model server, in each vendor's words.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::Api;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    RateLimit,
    Quota,
    Internal,
    Unavailable,
    WrongKey,
    Invalid,
    TooLong,
    TooLarge,
    TooSlow,
    NoRoute,
    Uncovered,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub cause: Cause,
    pub message: String,
}

impl Cause {
    /// The HTTP status, OpenAI's type and code, and Anthropic's type.
    fn row(self) -> (StatusCode, &'static str, &'static str, &'static str) {
        const INVALID: &str = "invalid_request_error";
        const TOO_MANY: StatusCode = StatusCode::TOO_MANY_REQUESTS;
        match self {
            Self::RateLimit => (
                TOO_MANY,
                "requests",
                "rate_limit_exceeded",
                "rate_limit_error",
            ),
            Self::Quota => (
                TOO_MANY,
                "insufficient_quota",
                "insufficient_quota",
                "rate_limit_error",
            ),
            Self::Internal => (
                StatusCode::INTERNAL_SERVER_ERROR,
                "server_error",
                "server_error",
                "api_error",
            ),
            Self::Unavailable => (
                StatusCode::SERVICE_UNAVAILABLE,
                "server_error",
                "unavailable",
                "api_error",
            ),
            Self::WrongKey => (
                StatusCode::UNAUTHORIZED,
                INVALID,
                "invalid_api_key",
                "authentication_error",
            ),
            Self::Invalid => (StatusCode::BAD_REQUEST, INVALID, "invalid_request", INVALID),
            Self::TooLong => (
                StatusCode::BAD_REQUEST,
                INVALID,
                "context_length_exceeded",
                INVALID,
            ),
            Self::TooLarge => (
                StatusCode::PAYLOAD_TOO_LARGE,
                INVALID,
                "request_too_large",
                INVALID,
            ),
            Self::TooSlow => (
                StatusCode::REQUEST_TIMEOUT,
                INVALID,
                "request_timeout",
                "timeout_error",
            ),
            Self::NoRoute => (
                StatusCode::NOT_FOUND,
                INVALID,
                "unknown_url",
                "not_found_error",
            ),
            // No SDK retries a 400, so the test fails at once and with this message.
            Self::Uncovered => (StatusCode::BAD_REQUEST, INVALID, "not_in_script", INVALID),
        }
    }
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            message: message.into(),
        }
    }

    pub fn internal() -> Self {
        Self::new(
            Cause::Internal,
            "The server had an error while processing your request.",
        )
    }

    pub fn status(&self) -> StatusCode {
        self.cause.row().0
    }

    /// Where the route does not tell the API, OpenAI's shape serves: both have `error.message`.
    pub fn to_json(&self, api: Option<Api>) -> Value {
        let (_, openai_type, code, anthropic_type) = self.cause.row();
        match api {
            Some(Api::Messages) => {
                json!({"type": "error", "error": {"type": anthropic_type, "message": self.message}})
            }
            _ => {
                json!({"error": {"message": self.message, "type": openai_type, "param": null, "code": code}})
            }
        }
    }
}
