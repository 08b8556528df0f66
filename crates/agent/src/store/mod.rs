//! SQLite. One thread writes, and commits together whatever has queued up, so that tasks share a disk flush.

mod open;
mod queries;
mod row;

use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};

pub use open::OpenError;
pub(crate) use row::Row;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use crate::lock;

pub struct Store {
    jobs: mpsc::Sender<Job>,
    /// Apart from the writer's, so that reading goes on while a write waits.
    reader: Arc<Mutex<Connection>>,
    readers: tokio::sync::Mutex<()>,
    _claim: Option<std::fs::File>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database could not be written: {0}")]
    Write(String),
    #[error("the database could not be read: {0}")]
    Read(String),
}

/// A write may answer with a task's id.
type Written = Option<String>;
type Write = Box<dyn Fn(&Connection) -> rusqlite::Result<Written> + Send>;

struct Job {
    write: Write,
    committed: oneshot::Sender<Result<Written, StoreError>>,
}

impl Store {
    /// `:memory:` keeps nothing on disk.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let shared = |connection| Arc::new(Mutex::new(connection));
        let (writer, reader, claim) = if path == ":memory:" {
            let only = shared(open::memory()?);
            (only.clone(), only, None)
        } else {
            let open::Opened {
                writer,
                reader,
                claim,
            } = open::file(path)?;
            (shared(writer), shared(reader), Some(claim))
        };
        let (jobs, queue) = mpsc::channel();
        std::thread::Builder::new()
            .name("store".to_owned())
            .spawn(move || write_all(&writer, &queue))?;
        Ok(Self {
            jobs,
            reader,
            readers: tokio::sync::Mutex::default(),
            _claim: claim,
        })
    }

    /// Writes happen in the order in which they are first polled, even if their futures are then dropped.
    async fn write(&self, write: Write) -> Result<Written, StoreError> {
        let (committed, outcome) = oneshot::channel();
        _ = self.jobs.send(Job { write, committed });
        outcome
            .await
            .map_err(|_| StoreError::Write("its writer has stopped".to_owned()))?
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        // Waiting here rather than on a thread keeps a crowd of readers from starting one each.
        let _turn = self.readers.lock().await;
        let reader = self.reader.clone();
        let outcome =
            tokio::task::spawn_blocking(move || query(&lock(&reader)).map_err(|it| it.to_string()));
        outcome
            .await
            .map_err(|error| error.to_string())
            .flatten()
            .map_err(StoreError::Read)
    }
}

fn write_all(writer: &Mutex<Connection>, queue: &mpsc::Receiver<Job>) {
    while let Ok(first) = queue.recv() {
        let batch: Vec<_> = std::iter::once(first).chain(queue.try_iter()).collect();
        let outcome =
            commit(&mut lock(writer), &batch).map_err(|error| StoreError::Write(error.to_string()));
        for (place, job) in batch.into_iter().enumerate() {
            _ = job.committed.send(
                outcome
                    .as_ref()
                    .map(|all| all[place].clone())
                    .map_err(Clone::clone),
            );
        }
    }
}

/// All or nothing.
fn commit(writer: &mut Connection, batch: &[Job]) -> rusqlite::Result<Vec<Written>> {
    let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let written = batch
        .iter()
        .map(|job| (job.write)(&transaction))
        .collect::<Result<_, _>>()?;
    transaction.commit().map(|()| written)
}
