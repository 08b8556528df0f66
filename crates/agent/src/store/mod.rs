//! Stores tasks in SQLite.
//!
//! One thread writes. It commits all queued writes together, so that tasks share a disk flush.

mod error;
mod open;
mod peer_calls;
mod queries;
mod row;
mod upkeep;

use std::path::Path;
use std::sync::{Arc, mpsc};

pub use error::StoreError;
use open::ClaimedFile;
pub use open::OpenError;
use parking_lot::Mutex;
pub(crate) use peer_calls::{PeerCallRow, PeerTask};
pub(crate) use row::TaskRow;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

/// The agent's database.
pub struct Store {
    write_queue: mpsc::Sender<QueuedWrite>,
    /// The connection for reads. A file has one of its own, so reads go on while a write waits.
    reader: SharedConnection,
    /// Readers queue here, so that many of them do not block a thread each.
    read_permit: Permit,
    writer: SharedConnection,
    /// The same queue for the work that uses the writer's connection outside a batch.
    upkeep_permit: Permit,
    /// The latest batch, if it could not be committed.
    refused_writes: Arc<Mutex<Vec<WriteFn>>>,
    file: Option<ClaimedFile>,
}

/// A connection, or `None` once the store is closed.
type SharedConnection = Arc<Mutex<Option<Connection>>>;
type Permit = Arc<tokio::sync::Mutex<()>>;

const CLOSED: &str = "the agent is stopping";

/// What a write returns: the id of an existing task if it found a duplicate, and else `None`.
type WriteOutput = Option<String>;
type WriteFn = Box<dyn Fn(&Connection) -> rusqlite::Result<WriteOutput> + Send>;

struct QueuedWrite {
    write: WriteFn,
    committed: oneshot::Sender<Result<WriteOutput, StoreError>>,
}

impl Store {
    /// Opens or creates the database. The path `:memory:` keeps nothing on disk.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let shared = |connection| Arc::new(Mutex::new(Some(connection)));
        if path == ":memory:" {
            let connection = shared(open::memory()?);
            return Self::start(connection.clone(), connection, None);
        }
        let file = open::file(path)?;
        Self::start(shared(file.writer), shared(file.reader), Some(file.claim))
    }

    /// Starts the thread that writes.
    fn start(
        writer: SharedConnection,
        reader: SharedConnection,
        file: Option<ClaimedFile>,
    ) -> Result<Self, OpenError> {
        let (write_queue, queued) = mpsc::channel();
        let store = Self {
            write_queue,
            reader,
            read_permit: Permit::default(),
            writer: writer.clone(),
            upkeep_permit: Permit::default(),
            refused_writes: Arc::default(),
            file,
        };
        let refused = store.refused_writes.clone();
        std::thread::Builder::new()
            .name("store".to_owned())
            .spawn(move || write_batches(&writer, &queued, &refused))?;
        Ok(store)
    }

    /// Queues a write, and waits until it is committed.
    ///
    /// Writes happen in the order in which they are first polled, even if they are then dropped.
    async fn write(&self, write: WriteFn) -> Result<WriteOutput, StoreError> {
        let (committed, result) = oneshot::channel();
        _ = self.write_queue.send(QueuedWrite { write, committed });
        result
            .await
            .map_err(|_| StoreError::Write("its writer has stopped".to_owned()))?
    }

    /// Runs a query on a blocking thread.
    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let query = |database: &mut Connection| query(database);
        run_blocking(&self.reader, &self.read_permit, query, StoreError::Read).await
    }

    /// Runs `work` on the writer's connection, between two batches.
    async fn with_writer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        run_blocking(&self.writer, &self.upkeep_permit, work, StoreError::Write).await
    }
}

/// Runs `work` on a blocking thread, which keeps the permit even if this future is dropped.
async fn run_blocking<T: Send + 'static>(
    connection: &SharedConnection,
    permit: &Permit,
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    to_error: fn(String) -> StoreError,
) -> Result<T, StoreError> {
    let permit = permit.clone().lock_owned().await;
    let connection = connection.clone();
    let running = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        run_locked(&connection, work, to_error)
    });
    running.await.map_err(|error| to_error(error.to_string()))?
}

fn run_locked<T>(
    connection: &SharedConnection,
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    to_error: fn(String) -> StoreError,
) -> Result<T, StoreError> {
    match connection.lock().as_mut() {
        Some(database) => work(database).map_err(|error| to_error(error.to_string())),
        None => Err(to_error(CLOSED.to_owned())),
    }
}

/// Commits whatever has queued up, again and again, until the store is dropped.
fn write_batches(
    writer: &SharedConnection,
    queue: &mpsc::Receiver<QueuedWrite>,
    refused: &Mutex<Vec<WriteFn>>,
) {
    while let Ok(first) = queue.recv() {
        let batch: Vec<_> = std::iter::once(first).chain(queue.try_iter()).collect();
        let result = run_locked(writer, |writer| commit(writer, &batch), StoreError::Write);
        let mut refused = refused.lock();
        refused.clear();
        match result {
            Ok(outputs) => {
                for (queued, output) in batch.into_iter().zip(outputs) {
                    _ = queued.committed.send(Ok(output));
                }
            }
            Err(error) => {
                for queued in batch {
                    refused.push(queued.write);
                    _ = queued.committed.send(Err(error.clone()));
                }
            }
        }
    }
}

/// Runs a batch of writes in one transaction, so that all succeed or none does.
fn commit(writer: &mut Connection, batch: &[QueuedWrite]) -> rusqlite::Result<Vec<WriteOutput>> {
    let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let outputs = batch
        .iter()
        .map(|queued| (queued.write)(&transaction))
        .collect::<Result<_, _>>()?;
    transaction.commit()?;
    Ok(outputs)
}
