//! The errors of setting up the model's client, and of asking the model.

use std::time::Duration;

use axum::http::StatusCode;

/// Why the client for a remote model could not be made.
#[derive(Debug, thiserror::Error)]
pub enum ModelSetupError {
    #[error("its key holds a control character")]
    InvalidKey,
    #[error("{0}")]
    HttpClient(String),
}

/// Why a request to the model failed. Causes are kept as text, so that none holds the key.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ModelError {
    #[error("the model at {origin} did not answer: {cause}")]
    Unreachable { origin: String, cause: String },
    #[error("the model timed out after {0:?} (--timeout)")]
    Timeout(Duration),
    #[error("the model stalled: it sent nothing for {0:?} (--stall-timeout)")]
    Stalled(Duration),
    #[error("the model answered HTTP {status}: {message}")]
    Status { status: StatusCode, message: String },
    #[error("the model's reply was cut off: {0}")]
    BrokenBody(String),
    /// The message of a `ReplyError`, masked and shortened, since it may quote the server.
    #[error("{0}")]
    UnusableReply(String),
    #[error(transparent)]
    BuiltInScript(#[from] serde_json::Error),
    #[error(transparent)]
    ScriptedRequest(#[from] axum::http::Error),
}
