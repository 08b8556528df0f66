//! The page, and the routes that it calls. They are internal, and change with it.

mod chats;
mod page;
mod reply;
mod runs;

use std::sync::Arc;
use std::time::Duration;

use a2alab_http::serve::guarded;
use axum::Router;
use axum::extract::{Query, State};
use axum::middleware::{map_request, map_response};
use axum::routing::get;
#[cfg(test)]
pub use chats::Connection;
#[cfg(test)]
pub use chats::Decision;
#[cfg(test)]
pub use chats::Outgoing;
#[cfg(test)]
pub use chats::Reset;
use reply::Safe;
use serde::Deserialize;

use super::board::Board;
use super::guard::Guard;
use super::views::Overview;

/// Shorter than the patience of most proxies.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

type Shared = State<Arc<Board>>;

pub fn all(board: Arc<Board>, guard: Guard) -> Router {
    let api = Router::new()
        .route("/overview", get(overview))
        .merge(runs::routes())
        .merge(chats::routes());
    // The page itself holds no data, and has to load before it can bring the token.
    page::routes()
        .nest(
            "/api",
            guarded(api, Some(guard.token().to_owned())).with_state(board),
        )
        .layer(map_request(move |request| {
            std::future::ready(guard.admit(request))
        }))
        .layer(map_response(page::with_policy))
}

#[derive(Deserialize)]
struct Since {
    revision: Option<u64>,
}

/// Waits for a change. A page asks again when it is ready, so nothing queues up behind a slow one.
async fn overview(State(board): Shared, Query(since): Query<Since>) -> Safe<Overview> {
    _ = tokio::time::timeout(
        LONGEST_WAIT,
        board.changed_since(since.revision.unwrap_or(0)),
    )
    .await;
    Safe(board.read(Overview::of))
}
