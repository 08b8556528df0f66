//! How anything leaves for the page.

use a2alab_check::safe;
use a2alab_runner::Problem;
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::Value;

use crate::views::Trouble;

/// JSON in which each string has its credentials masked and its control characters escaped.
pub struct Safe<T>(pub T);

pub type Answer<T> = Result<Safe<T>, ErrorReply>;

/// A problem, as the page is told of it.
pub struct ErrorReply(Problem);

impl<E: Into<Problem>> From<E> for ErrorReply {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

/// Bytes to be saved, never shown.
pub struct Download(pub Vec<u8>);

impl<T: Serialize> IntoResponse for Safe<T> {
    fn into_response(self) -> Response {
        let mut json = serde_json::to_value(self.0).unwrap_or_default();
        make_safe(&mut json);
        Json(json).into_response()
    }
}

fn make_safe(json: &mut Value) {
    match json {
        Value::String(text) => *text = safe::block(&a2alab_check::masked(text)),
        Value::Array(items) => items.iter_mut().for_each(make_safe),
        Value::Object(members) => members.values_mut().for_each(make_safe),
        _ => {}
    }
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        (
            [
                (CONTENT_TYPE, "application/octet-stream"),
                (CONTENT_DISPOSITION, "attachment"),
            ],
            self.0,
        )
            .into_response()
    }
}

impl IntoResponse for ErrorReply {
    fn into_response(self) -> Response {
        (StatusCode::UNPROCESSABLE_ENTITY, Safe(Trouble::of(&self.0))).into_response()
    }
}

/// For work that grows with a run, and would hold up the streams that are being recorded.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, ErrorReply> {
    let failed = |error| Problem::new(error, "see what `a2alab check` says of the same traffic");
    Ok(tokio::task::spawn_blocking(work).await.map_err(failed)??)
}
