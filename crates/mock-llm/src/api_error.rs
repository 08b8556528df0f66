//! The errors of a model server, in each vendor's words.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::api::Api;

/// Frameworks recognise a prompt that is too long for Gemini by these words.
const GEMINI_TOO_LONG: &str =
    "The input token count exceeds the maximum number of tokens allowed (8192).";

/// What went wrong, which decides the status and each vendor's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ApiErrorKind {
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
    NoModel,
    Uncovered,
}

/// An error that the mock model responds with.
#[derive(Debug)]
pub(crate) struct ApiError {
    pub kind: ApiErrorKind,
    pub message: String,
}

impl ApiErrorKind {
    fn status(self) -> StatusCode {
        match self {
            Self::RateLimit | Self::Quota => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::WrongKey => StatusCode::UNAUTHORIZED,
            // No SDK retries a 400, so an uncovered request fails the test at once.
            Self::Invalid | Self::TooLong | Self::Uncovered => StatusCode::BAD_REQUEST,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::NoRoute | Self::NoModel => StatusCode::NOT_FOUND,
        }
    }

    fn openai_type(self) -> &'static str {
        match self {
            Self::RateLimit => "requests",
            Self::Quota => "insufficient_quota",
            Self::Internal | Self::Unavailable => "server_error",
            _ => "invalid_request_error",
        }
    }

    fn openai_code(self) -> &'static str {
        match self {
            Self::RateLimit => "rate_limit_exceeded",
            Self::Quota => "insufficient_quota",
            Self::Internal => "server_error",
            Self::Unavailable => "unavailable",
            Self::WrongKey => "invalid_api_key",
            Self::Invalid => "invalid_request",
            Self::TooLong => "context_length_exceeded",
            Self::TooLarge => "request_too_large",
            Self::TooSlow => "request_timeout",
            Self::NoRoute => "unknown_url",
            Self::NoModel => "model_not_found",
            Self::Uncovered => "not_in_script",
        }
    }

    fn anthropic_type(self) -> &'static str {
        match self {
            Self::RateLimit | Self::Quota => "rate_limit_error",
            Self::Internal | Self::Unavailable => "api_error",
            Self::WrongKey => "authentication_error",
            Self::TooSlow => "timeout_error",
            Self::NoRoute | Self::NoModel => "not_found_error",
            Self::Invalid | Self::TooLong | Self::TooLarge | Self::Uncovered => {
                "invalid_request_error"
            }
        }
    }

    fn google_status(self) -> &'static str {
        match self {
            Self::RateLimit | Self::Quota => "RESOURCE_EXHAUSTED",
            Self::Internal => "INTERNAL",
            Self::Unavailable => "UNAVAILABLE",
            Self::WrongKey => "UNAUTHENTICATED",
            Self::TooSlow => "DEADLINE_EXCEEDED",
            Self::NoRoute | Self::NoModel => "NOT_FOUND",
            Self::Invalid | Self::TooLong | Self::TooLarge | Self::Uncovered => "INVALID_ARGUMENT",
        }
    }
}

impl ApiError {
    pub fn new(kind: ApiErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ApiErrorKind::Invalid, message)
    }

    pub fn internal() -> Self {
        Self::new(
            ApiErrorKind::Internal,
            "The server had an error while processing your request.",
        )
    }

    pub fn status(&self) -> StatusCode {
        self.kind.status()
    }

    /// Returns the error's body. If the API is not known, it has OpenAI's shape: clients of all
    /// vendors find `error.message` in it.
    pub fn to_json(&self, api: Option<Api>) -> Value {
        let Self { kind, message } = self;
        match api {
            Some(Api::Messages) => {
                let error = json!({"type": kind.anthropic_type(), "message": message});
                json!({"type": "error", "error": error})
            }
            Some(Api::Gemini) => json!({"error": {
                "code": kind.status().as_u16(),
                "message": if *kind == ApiErrorKind::TooLong { GEMINI_TOO_LONG } else { message },
                "status": kind.google_status(),
            }}),
            _ => json!({"error": {
                "message": message,
                "type": kind.openai_type(),
                "param": null,
                "code": kind.openai_code(),
            }}),
        }
    }
}
