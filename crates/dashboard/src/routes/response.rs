//! The types of response that the routes send.

use a2alab_check::{masked, safe};
use a2alab_runner::Problem;
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::Value;

use crate::views::ProblemView;

pub(super) type JsonResult<T> = Result<SafeJson<T>, ProblemResponse>;

/// Sends JSON in which each string has its credentials masked and its control characters escaped.
pub(super) struct SafeJson<T>(pub T);

impl<T: Serialize> IntoResponse for SafeJson<T> {
    fn into_response(self) -> Response {
        let mut json = serde_json::to_value(self.0).unwrap_or_default();
        make_safe(&mut json);
        Json(json).into_response()
    }
}

fn make_safe(json: &mut Value) {
    match json {
        Value::String(text) => *text = safe::prose(&masked(text)),
        Value::Array(items) => {
            for item in items {
                make_safe(item);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                make_safe(member);
            }
        }
        _ => {}
    }
}

/// Sends bytes that a browser saves as a file, and never renders.
pub(super) struct Download(pub Vec<u8>);

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        let headers = [
            (CONTENT_TYPE, "application/octet-stream"),
            (CONTENT_DISPOSITION, "attachment"),
        ];
        (headers, self.0).into_response()
    }
}

/// Sends a problem as JSON, with the status 422.
pub(super) struct ProblemResponse(Problem);

impl<E: Into<Problem>> From<E> for ProblemResponse {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ProblemResponse {
    fn into_response(self) -> Response {
        let body = SafeJson(ProblemView::of(&self.0));
        (StatusCode::UNPROCESSABLE_ENTITY, body).into_response()
    }
}
