//! Why a call is not carried out.

use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::state::State;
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

    pub fn other_context() -> Self {
        Self::new(Code::InvalidParams, "the task belongs to another context")
    }

    /// Refuses a subscription to a task that is over.
    pub fn nothing_to_follow(state: State) -> Self {
        Self::new(Code::UnsupportedOperation, format!("the task is {state}"))
    }

    pub fn not_cancelable(state: State) -> Self {
        Self::new(
            Code::TaskNotCancelable,
            format!("the task is already {state}"),
        )
    }

    /// Returns the name of its gRPC status, and the reason in its details.
    pub(crate) fn grpc_names(&self) -> (&'static str, &'static str) {
        // These are the pairs in `google/rpc/code.proto` that tell a client whether to try again.
        let name = match self.status {
            Some(StatusCode::UNAUTHORIZED) => "UNAUTHENTICATED",
            Some(StatusCode::FORBIDDEN) => "PERMISSION_DENIED",
            Some(StatusCode::TOO_MANY_REQUESTS) => "RESOURCE_EXHAUSTED",
            Some(StatusCode::SERVICE_UNAVAILABLE) => "UNAVAILABLE",
            Some(StatusCode::GATEWAY_TIMEOUT) => "DEADLINE_EXCEEDED",
            _ => return (self.code.spelling().grpc, self.code.spelling().reason),
        };
        (name, name)
    }
}
