//! Why a call is not carried out.

use a2alab_wire::a2a::error_code::Code;
use axum::http::StatusCode;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    /// Set if it is no error of the protocol's, but this status on every binding.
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
