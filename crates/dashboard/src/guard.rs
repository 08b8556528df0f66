//! Keeps other sites, and other users of the machine, away from the dashboard.

use a2alab_http::serve::{Rejection, has_foreign_origin};
use axum::extract::Request;
use axum::http::StatusCode;

const FOREIGN_ORIGIN: &str = "the dashboard takes no request from another site";

/// Makes the token that the API asks for.
pub(crate) fn new_token() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Refuses a request that a page of another site has sent.
pub(crate) async fn refuse_foreign_origin(request: Request) -> Result<Request, Rejection> {
    let (head, body) = request.into_parts();
    if has_foreign_origin(&head) {
        return Err(Rejection(StatusCode::FORBIDDEN, FOREIGN_ORIGIN));
    }
    Ok(Request::from_parts(head, body))
}
