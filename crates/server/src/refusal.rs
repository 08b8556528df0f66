//! Why a call is not carried out.

use a2alab_wire::a2a::error_code::Code;
use axum::http::StatusCode;

/// An A2A error, before it is written for any binding.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    /// The HTTP status to send on every binding, for an error that A2A does not define.
    pub status: Option<StatusCode>,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            status: None,
        }
    }

    pub fn by_status(status: StatusCode, message: &str) -> Self {
        Self {
            status: Some(status),
            ..Self::new(Code::Internal, message)
        }
    }

    pub fn unknown_task() -> Self {
        Self::new(Code::TaskNotFound, "task not found")
    }
}
