//! The error of a database read or write, and how callers are told of it.

use a2alab_server::{Code, Refusal};
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// A read or a write failed. The cause is text, since all writes of a batch share one error.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database could not be written: {0}")]
    Write(String),
    #[error("the database could not be read: {0}")]
    Read(String),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::new(Code::Internal, error.to_string())
    }
}

impl IntoResponse for StoreError {
    fn into_response(self) -> Response {
        let body = json!({"error": {"code": 500, "message": self.to_string()}});
        (StatusCode::INTERNAL_SERVER_ERROR, Json(body)).into_response()
    }
}
