//! The routes that open runs and reports, inspect them and compare them.

use std::path::PathBuf;
use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_runner::{CaptureFile, Problem};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use serde::Deserialize;

use super::response::{Download, JsonResult, ProblemResponse, SafeJson};
use crate::exchange::{ExchangeOrigin, MAX_SIZE};
use crate::id::Id;
use crate::playbacks::CachedPlayback;
use crate::sources::{SavedExchanges, read_exchanges};
use crate::state::DashboardState;
use crate::views::{
    ChaosView, ComparedSide, ComparisonView, EventDetail, EventRow, OpenedFile, ProblemView,
    RunDetail, ScreenQuery, ScreenView, WordQuery, WordSource,
};

/// The most events that one response lists.
const MAX_ROWS: usize = 1000;

pub(super) fn routes() -> Router<Arc<DashboardState>> {
    Router::new()
        .route("/runs", post(open))
        .route("/runs/{id}", get(detail).delete(close))
        .route("/runs/{id}/events", get(events))
        .route("/runs/{id}/events/{number}", get(event))
        .route("/runs/{id}/screen", get(screen))
        .route("/runs/{id}/word", get(word))
        .route("/runs/{id}/capture", get(capture))
        .route("/runs/{id}/versus/{other}", get(compare))
        .route("/files/{id}/versus/{other}", get(compare_files))
        .route("/reports/{id}", get(report))
}

#[derive(Deserialize)]
struct UploadQuery {
    /// The name of the uploaded file. It is only a label, and is never opened.
    name: PathBuf,
}

#[derive(Deserialize)]
struct VersionQuery {
    /// The oldest version of the run that the page accepts.
    version: Option<u64>,
}

#[derive(Deserialize)]
struct RowsQuery {
    skip: usize,
    take: usize,
}

/// Adds the runs of a file that the page uploads.
async fn open(
    State(state): State<Arc<DashboardState>>,
    Query(UploadQuery { name }): Query<UploadQuery>,
    body: Body,
) -> JsonResult<OpenedFile> {
    let bytes = to_bytes(body, MAX_SIZE).await.map_err(|error| {
        Problem::new(
            format_args!("cannot take {}: {error}", name.display()),
            "`a2alab check` reads any size",
        )
    })?;
    run_blocking(move || {
        let SavedExchanges {
            exchanges,
            report,
            problem,
        } = read_exchanges(&bytes, &name, ExchangeOrigin::Opened, &state.options);
        if exchanges.is_empty()
            && let Some(problem) = problem
        {
            return Err(problem);
        }
        let mut runs = Vec::new();
        state.update(|data| data.store_file(&mut runs, exchanges));
        let report = report.map(|report| {
            state.update(|data| {
                let id = data.next_id();
                data.reports.insert(id, report);
                id
            })
        });
        state.judge_together();
        Ok(SafeJson(OpenedFile {
            runs,
            report,
            trouble: problem.as_ref().map(ProblemView::of),
        }))
    })
    .await
}

async fn close(State(state): State<Arc<DashboardState>>, Path(id): Path<Id>) -> SafeJson<()> {
    state.update(|data| data.exchanges.remove(&id));
    SafeJson(())
}

async fn detail(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
    Query(query): Query<VersionQuery>,
) -> JsonResult<RunDetail> {
    playback_view(state, id, query.version, RunDetail::of).await
}

async fn events(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
    Query(query): Query<VersionQuery>,
    Query(rows): Query<RowsQuery>,
) -> JsonResult<Vec<EventRow>> {
    playback_view(state, id, query.version, move |cached| {
        EventRow::list(cached.playback.run(), rows.skip, rows.take.min(MAX_ROWS))
    })
    .await
}

async fn event(
    State(state): State<Arc<DashboardState>>,
    Path((id, number)): Path<(Id, u32)>,
    Query(query): Query<VersionQuery>,
) -> JsonResult<EventDetail> {
    playback_view(state, id, query.version, move |cached| {
        EventDetail::of(&cached.playback, number)
    })
    .await
}

async fn screen(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
    Query(query): Query<VersionQuery>,
    Query(moment): Query<ScreenQuery>,
) -> JsonResult<ScreenView> {
    playback_view(state, id, query.version, move |cached| {
        ScreenView::at(&cached.playback, &moment)
    })
    .await
}

async fn word(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
    Query(query): Query<WordQuery>,
) -> JsonResult<Option<WordSource>> {
    run_blocking(move || Ok(SafeJson(WordSource::find(&state, id, &query)))).await
}

async fn compare(
    State(state): State<Arc<DashboardState>>,
    Path((a, b)): Path<(Id, Id)>,
) -> JsonResult<ComparisonView> {
    run_blocking(move || ComparisonView::of(&state, [a, b].map(ComparedSide::Run)).map(SafeJson))
        .await
}

async fn compare_files(
    State(state): State<Arc<DashboardState>>,
    Path((a, b)): Path<(Id, Id)>,
) -> JsonResult<ComparisonView> {
    run_blocking(move || ComparisonView::of(&state, [a, b].map(ComparedSide::File)).map(SafeJson))
        .await
}

async fn report(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
) -> JsonResult<ChaosView> {
    let report = state.read(|data| data.reports.get(&id).map(|stored| stored.report.clone()));
    let report = report
        .ok_or_else(|| Problem::new("that report is no longer open", "choose one from the list"))?;
    run_blocking(move || Ok(SafeJson(ChaosView::of(&report)))).await
}

/// Sends a run as a capture file.
///
/// Only a run that was recorded here is sent, since a HAR file's records hold its credentials.
async fn capture(
    State(state): State<Arc<DashboardState>>,
    Path(id): Path<Id>,
) -> Result<Download, ProblemResponse> {
    let records = state.read(|data| {
        let exchange = data.exchange(id)?;
        match exchange.origin {
            ExchangeOrigin::Chat { .. } | ExchangeOrigin::Hop { .. } => {
                Ok(exchange.records.clone())
            }
            ExchangeOrigin::Followed | ExchangeOrigin::Opened => Err(Problem::new(
                "this run came from a file",
                "use the file itself",
            )),
        }
    })?;
    run_blocking(move || capture_file(&records).map(Download)).await
}

/// Writes the records as `--save` does, which masks what they hold, and returns the file's bytes.
fn capture_file(records: &[Record]) -> Result<Vec<u8>, Problem> {
    let cannot_write = |error| Problem::cannot_write(&std::env::temp_dir(), &error);
    let folder = tempfile::tempdir().map_err(cannot_write)?;
    let path = folder.path().join("capture.jsonl");
    let mut capture = CaptureFile::create(&path)?;
    for record in records {
        capture.write(record);
    }
    capture.finish()?;
    std::fs::read(&path).map_err(|error| Problem::cannot_read(&path, &error))
}

/// Responds with the view that `build` makes from the playback of run `id`.
async fn playback_view<T: Send + 'static>(
    state: Arc<DashboardState>,
    id: Id,
    min_version: Option<u64>,
    build: impl FnOnce(&CachedPlayback) -> T + Send + 'static,
) -> JsonResult<T> {
    run_blocking(move || {
        let cached = state.playback(id, min_version)?;
        Ok(SafeJson(build(&cached)))
    })
    .await
}

/// Runs `work` on the blocking pool. Work that grows with a run would otherwise delay the streams
/// that are being recorded.
async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, ProblemResponse> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => Ok(result?),
        Err(error) => {
            Err(Problem::new(error, "see what `a2alab check` says of the same traffic").into())
        }
    }
}
