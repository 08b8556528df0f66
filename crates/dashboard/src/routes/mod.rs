//! Serves the page, and the routes that it calls. The routes are internal, and change with it.

pub(crate) mod chats;
mod page;
mod response;
mod runs;

use std::sync::Arc;
use std::time::Duration;

use a2alab_http::serve::guarded;
use axum::Router;
use axum::extract::{Query, State};
use axum::middleware::{map_request, map_response};
use axum::routing::get;
use response::SafeJson;
use serde::Deserialize;

use crate::guard::refuse_foreign_origin;
use crate::state::DashboardState;
use crate::views::Overview;

/// How long a request for the overview waits for a change. Most proxies time out later than this.
const LONG_POLL_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) fn router(state: Arc<DashboardState>, token: String) -> Router {
    let api = Router::new()
        .route("/overview", get(overview))
        .merge(runs::routes())
        .merge(chats::routes());
    // Only the API needs the token. The page holds no data, and has to load in order to send it.
    let api = guarded(api, Some(token)).with_state(state);
    page::routes()
        .nest("/api", api)
        .layer(map_request(refuse_foreign_origin))
        .layer(map_response(page::with_security_headers))
}

#[derive(Deserialize)]
struct OverviewQuery {
    /// The revision that the page already has.
    revision: Option<u64>,
}

/// Waits for a change, and then sends the overview.
///
/// A page asks again when it is ready, so no updates queue up behind a slow one.
async fn overview(
    State(state): State<Arc<DashboardState>>,
    Query(query): Query<OverviewQuery>,
) -> SafeJson<Overview> {
    let changed = state.changed_since(query.revision.unwrap_or(0));
    _ = tokio::time::timeout(LONG_POLL_TIMEOUT, changed).await;
    SafeJson(state.read(Overview::of))
}
