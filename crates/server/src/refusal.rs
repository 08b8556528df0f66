//! The protocol's errors, written for the binding and version that asked.

use a2alab_wire::protocol::{Binding, Protocol, Version};
use a2alab_wire::write::envelope;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Parse,
    InvalidRequest,
    MethodNotFound,
    InvalidParams,
    Internal,
    UnsupportedOperation,
    VersionNotSupported,
}

#[derive(Debug)]
pub(crate) struct Refusal {
    pub code: Code,
    pub message: String,
    pub protocol: Protocol,
    pub rpc_id: Value,
}

impl Code {
    /// The JSON-RPC code, the HTTP status, the gRPC status and the reason (A2A 1.0 §5.4).
    fn row(self) -> (i32, StatusCode, &'static str, &'static str) {
        match self {
            Self::Parse => (-32700, StatusCode::BAD_REQUEST, "INVALID_ARGUMENT", "INVALID_REQUEST"),
            Self::InvalidRequest => (-32600, StatusCode::BAD_REQUEST, "INVALID_ARGUMENT", "INVALID_REQUEST"),
            Self::MethodNotFound => (-32601, StatusCode::NOT_FOUND, "NOT_FOUND", "METHOD_NOT_FOUND"),
            Self::InvalidParams => (-32602, StatusCode::BAD_REQUEST, "INVALID_ARGUMENT", "INVALID_PARAMS"),
            Self::Internal => (-32603, StatusCode::INTERNAL_SERVER_ERROR, "INTERNAL", "INTERNAL_ERROR"),
            Self::UnsupportedOperation => {
                (-32004, StatusCode::BAD_REQUEST, "FAILED_PRECONDITION", "UNSUPPORTED_OPERATION")
            }
            Self::VersionNotSupported => {
                (-32009, StatusCode::BAD_REQUEST, "FAILED_PRECONDITION", "VERSION_NOT_SUPPORTED")
            }
        }
    }
}

impl Refusal {
    pub fn to_json(&self) -> Value {
        let (code, status, name, reason) = self.code.row();
        let details = json!([{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "a2a-protocol.org"}]);
        if self.protocol.binding == Binding::Rest {
            return json!({"error": {"code": status.as_u16(), "status": name, "message": self.message, "details": details}});
        }
        let mut error = json!({"code": code, "message": self.message});
        if self.protocol.version == Version::V10 {
            error["data"] = details;
        }
        envelope(&self.rpc_id, "error", error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = if self.protocol.binding == Binding::Rest { self.code.row().1 } else { StatusCode::OK };
        (status, Json(self.to_json())).into_response()
    }
}
