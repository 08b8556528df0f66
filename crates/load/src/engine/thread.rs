//! Starts the thread and the single-threaded runtime on which a worker runs.

use std::io;
use std::sync::Arc;

use tokio::runtime::{Builder, LocalOptions};
use tokio::sync::{mpsc, oneshot};

use super::counters::WorkerReport;
use super::shared::SharedState;
use super::worker::{Readiness, Worker};
use super::{housekeeping, pause, scheduler};
use crate::share::Share;

/// Spawns a worker for `share` of the load. The receiver resolves once the worker is ready.
pub fn spawn(
    index: usize,
    share: Share,
    shared: Arc<SharedState>,
    reports: mpsc::UnboundedSender<WorkerReport>,
) -> io::Result<oneshot::Receiver<Readiness>> {
    let (ready, readiness) = oneshot::channel();
    let work = move || {
        let watched = shared.clone();
        let runtime = Builder::new_current_thread()
            .on_thread_park(move || pause::finish_round(watched.open_streams()))
            .enable_all()
            .build_local(LocalOptions::default());
        let runtime = match runtime {
            Ok(runtime) => runtime,
            Err(error) => {
                _ = ready.send(Err(error));
                return;
            }
        };
        runtime.block_on(async {
            if let Some(worker) = Worker::prepare(share, shared, ready).await {
                housekeeping::run_beside(index, &worker, reports, scheduler::run(&worker)).await;
            }
        });
        runtime.shutdown_background();
    };
    std::thread::Builder::new()
        .name(format!("load-{index}"))
        .spawn(work)?;
    Ok(readiness)
}
