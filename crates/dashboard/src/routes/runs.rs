//! Opening runs, looking into them, and comparing them.

use std::path::PathBuf;
use std::sync::Arc;

use a2alab_capture::{write_header, write_record};
use a2alab_runner::Problem;
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use serde::Deserialize;

use super::Shared;
use super::reply::{Answer, Download, ErrorReply, Safe, off_thread};
use crate::board::{Board, Id};
use crate::playbacks::Played;
use crate::sources::{MAX_FILE_SIZE, tapes_of};
use crate::tape::Origin;
use crate::views::{
    ComparisonView, EventDetail, EventRow, Moment, Opened, RunDetail, Screen, Trouble,
};

const MAX_ROWS: usize = 1000;

pub fn routes() -> Router<Arc<Board>> {
    Router::new()
        .route("/runs", post(open))
        .route("/runs/{id}", get(detail).delete(close))
        .route("/runs/{id}/events", get(events))
        .route("/runs/{id}/events/{number}", get(event))
        .route("/runs/{id}/screen", get(screen))
        .route("/runs/{id}/capture", get(capture))
        .route("/runs/{id}/versus/{other}", get(compare))
}

#[derive(Deserialize)]
struct Named {
    /// Only a label: it is never opened.
    name: PathBuf,
}

#[derive(Deserialize)]
struct Seen {
    version: Option<u64>,
}

#[derive(Deserialize)]
struct Rows {
    skip: usize,
    take: usize,
}

async fn open(
    State(board): Shared,
    Query(Named { name }): Query<Named>,
    body: Body,
) -> Answer<Opened> {
    let bytes = to_bytes(body, MAX_FILE_SIZE).await.map_err(|error| {
        Problem::new(
            format_args!("cannot take {}: {error}", name.display()),
            "`a2alab check` reads any size",
        )
    })?;
    off_thread(
        move || match tapes_of(&bytes, &name, Origin::Opened, &board.options) {
            (tapes, Some(problem)) if tapes.is_empty() => Err(problem),
            (tapes, problem) => {
                let runs = board
                    .change(|contents| tapes.into_iter().map(|tape| contents.add(tape)).collect());
                Ok(Safe(Opened {
                    runs,
                    trouble: problem.as_ref().map(Trouble::of),
                }))
            }
        },
    )
    .await
}

async fn close(State(board): Shared, Path(id): Path<Id>) -> Safe<()> {
    board.change(|contents| contents.tapes.remove(&id));
    Safe(())
}

async fn view<T: Send + 'static>(
    board: Arc<Board>,
    id: Id,
    seen: Seen,
    view: impl FnOnce(&Played) -> T + Send + 'static,
) -> Answer<T> {
    off_thread(move || Ok(Safe(view(&board.played(id, seen.version)?)))).await
}

async fn detail(
    State(board): Shared,
    Path(id): Path<Id>,
    Query(seen): Query<Seen>,
) -> Answer<RunDetail> {
    view(board, id, seen, RunDetail::of).await
}

async fn events(
    State(board): Shared,
    Path(id): Path<Id>,
    Query(seen): Query<Seen>,
    Query(Rows { skip, take }): Query<Rows>,
) -> Answer<Vec<EventRow>> {
    view(board, id, seen, move |played| {
        EventRow::list(played.playback.run(), skip, take.min(MAX_ROWS))
    })
    .await
}

async fn event(
    State(board): Shared,
    Path((id, number)): Path<(Id, u32)>,
    Query(seen): Query<Seen>,
) -> Answer<EventDetail> {
    view(board, id, seen, move |played| {
        EventDetail::of(&played.playback, number)
    })
    .await
}

async fn screen(
    State(board): Shared,
    Path(id): Path<Id>,
    Query(seen): Query<Seen>,
    Query(moment): Query<Moment>,
) -> Answer<Screen> {
    view(board, id, seen, move |played| {
        Screen::at(&played.playback, &moment)
    })
    .await
}

async fn compare(State(board): Shared, Path((a, b)): Path<(Id, Id)>) -> Answer<ComparisonView> {
    off_thread(move || {
        let (a, b) = (board.played(a, None)?, board.played(b, None)?);
        ComparisonView::of(a.playback.run(), b.playback.run()).map(Safe)
    })
    .await
}

/// Only of what was recorded here. A HAR file's records still hold its credentials.
async fn capture(State(board): Shared, Path(id): Path<Id>) -> Result<Download, ErrorReply> {
    let records = board.read(|contents| match contents.tape(id)? {
        tape if matches!(tape.origin, Origin::Chat { .. } | Origin::Hop { .. }) => {
            Ok(tape.records.clone())
        }
        _ => Err(Problem::new(
            "this run came from a file",
            "use the file itself",
        )),
    })?;
    off_thread(move || {
        let mut bytes = Vec::new();
        write_header(&mut bytes)
            .and_then(|()| {
                records
                    .iter()
                    .try_for_each(|record| write_record(&mut bytes, record))
            })
            .map_err(|error| Problem::new(error, "record it with `a2alab trace --save`"))?;
        Ok(Download(bytes))
    })
    .await
}
