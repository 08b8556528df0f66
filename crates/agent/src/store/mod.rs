//! Stores tasks in SQLite.
//!
//! One thread writes. It commits all queued writes together, so that tasks share a disk flush.

mod error;
mod open;
mod queries;
mod row;

use std::path::Path;
use std::sync::{Arc, mpsc};

pub use error::StoreError;
pub use open::OpenError;
use parking_lot::Mutex;
pub(crate) use row::TaskRow;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

/// The agent's database.
pub struct Store {
    write_queue: mpsc::Sender<QueuedWrite>,
    /// The connection for reads. A file has one of its own, so reads go on while a write waits.
    reader: Arc<Mutex<Connection>>,
    /// Readers queue here, so that many of them do not block a thread each.
    read_permit: tokio::sync::Mutex<()>,
    _lock_file: Option<std::fs::File>,
}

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
        let shared = |connection| Arc::new(Mutex::new(connection));
        if path == ":memory:" {
            let connection = shared(open::memory()?);
            return Self::start(connection.clone(), connection, None);
        }
        let file = open::file(path)?;
        Self::start(
            shared(file.writer),
            shared(file.reader),
            Some(file.lock_file),
        )
    }

    /// Starts the thread that writes.
    fn start(
        writer: Arc<Mutex<Connection>>,
        reader: Arc<Mutex<Connection>>,
        lock_file: Option<std::fs::File>,
    ) -> Result<Self, OpenError> {
        let (write_queue, queued) = mpsc::channel();
        std::thread::Builder::new()
            .name("store".to_owned())
            .spawn(move || write_batches(&writer, &queued))?;
        Ok(Self {
            write_queue,
            reader,
            read_permit: tokio::sync::Mutex::default(),
            _lock_file: lock_file,
        })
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
        let _permit = self.read_permit.lock().await;
        let reader = self.reader.clone();
        match tokio::task::spawn_blocking(move || query(&reader.lock())).await {
            Ok(result) => result.map_err(|error| StoreError::Read(error.to_string())),
            Err(error) => Err(StoreError::Read(error.to_string())),
        }
    }
}

/// Commits whatever has queued up, again and again, until the store is dropped.
fn write_batches(writer: &Mutex<Connection>, queue: &mpsc::Receiver<QueuedWrite>) {
    while let Ok(first) = queue.recv() {
        let batch: Vec<_> = std::iter::once(first).chain(queue.try_iter()).collect();
        let result = commit(&mut writer.lock(), &batch);
        match result {
            Ok(outputs) => {
                for (write, output) in batch.into_iter().zip(outputs) {
                    _ = write.committed.send(Ok(output));
                }
            }
            Err(error) => {
                let error = StoreError::Write(error.to_string());
                for write in batch {
                    _ = write.committed.send(Err(error.clone()));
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
