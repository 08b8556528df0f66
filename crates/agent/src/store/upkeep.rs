//! Looks after the database as a whole: checks that it takes writes, prunes it, and closes it.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, ToSql, TransactionBehavior};

use super::Store;
use super::error::StoreError;

/// How long a write may be held up before the database counts as unwritable. It is shorter than
/// the time that `a2alab status` waits for the health route.
const WRITE_CHECK_TIMEOUT: Duration = Duration::from_secs(3);
/// Stores and changes a task that is larger than most. It is never committed.
const TRIAL_WRITE: &str = "
    INSERT INTO tasks (id, context_id, state, updated, work, task)
        VALUES ('', '', '', '', '', hex(zeroblob(16384)));
    UPDATE tasks SET state = 'completed' WHERE id = '';";
/// The most tasks that one transaction deletes, so that other writes get their turn in between.
const PRUNE_BATCH: usize = 500;
const IS_FINISHED: &str = "+state NOT IN ('working', 'input-required')";

impl Store {
    /// Checks that a task could be stored now, by writing one to the disk and taking it back.
    ///
    /// If the latest writes were refused, they are tried in the same way.
    pub(crate) async fn check_writable(&self) -> Result<(), StoreError> {
        // The connection would go on writing to a file that no longer has a name.
        if self.file.as_ref().is_some_and(|file| !file.path.exists()) {
            return Err(StoreError::Write("its file has been removed".to_owned()));
        }
        let refused = self.refused_writes.clone();
        let trial = self.with_writer(move |database| {
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for write in refused.lock().iter() {
                write(&transaction)?;
            }
            transaction.execute_batch(TRIAL_WRITE)?;
            transaction.cache_flush()?;
            transaction.rollback()
        });
        let too_slow = |_| StoreError::Write(format!("it was busy for {WRITE_CHECK_TIMEOUT:?}"));
        tokio::time::timeout(WRITE_CHECK_TIMEOUT, trial)
            .await
            .map_err(too_slow)?
    }

    /// Deletes the tasks that finished before `time`, and returns how many there were.
    pub(crate) async fn prune_before(&self, time: Timestamp) -> Result<usize, StoreError> {
        let selection = format!("AND updated < ? LIMIT {PRUNE_BATCH}");
        self.delete_finished(&selection, format!("{time:.3}")).await
    }

    /// Deletes all but the `kept` tasks that finished last, and returns how many there were.
    pub(crate) async fn prune_all_but(&self, kept: u32) -> Result<usize, StoreError> {
        let selection = format!("ORDER BY updated DESC, id DESC LIMIT {PRUNE_BATCH} OFFSET ?");
        self.delete_finished(&selection, kept).await
    }

    async fn delete_finished(
        &self,
        selection: &str,
        value: impl ToSql + Clone + Send + 'static,
    ) -> Result<usize, StoreError> {
        let mut total = 0;
        loop {
            let delete = format!(
                "DELETE FROM tasks WHERE number IN
                (SELECT number FROM tasks WHERE {IS_FINISHED} {selection})"
            );
            let value = value.clone();
            let batch = self.with_writer(move |database| database.execute(&delete, [value]));
            let deleted = batch.await?;
            total += deleted;
            if deleted < PRUNE_BATCH {
                return Ok(total);
            }
        }
    }

    /// Gives the room of deleted tasks back to the file system. No task is stored meanwhile.
    pub(crate) async fn shrink(&self) -> Result<(), StoreError> {
        self.with_writer(|database| database.execute_batch("VACUUM"))
            .await?;
        self.checkpoint().await
    }

    /// Moves everything from the write-ahead log into the database's own file.
    pub(crate) async fn checkpoint(&self) -> Result<(), StoreError> {
        if self.with_writer(|database| empty_log(database)).await? {
            return Ok(());
        }
        Err(StoreError::Write("another program is using it".to_owned()))
    }

    /// Leaves everything in the database's own file, and refuses all further reads and writes.
    pub(crate) async fn close(&self) -> Result<(), StoreError> {
        let emptied = self.checkpoint().await;
        // SQLite removes its other files only if the last connection to close is one that writes.
        for connection in [&self.reader, &self.writer] {
            let connection = connection.clone();
            _ = tokio::task::spawn_blocking(move || drop(connection.lock().take())).await;
        }
        emptied
    }
}

/// Copies the write-ahead log into the database, and returns whether all of it was copied.
fn empty_log(database: &Connection) -> rusqlite::Result<bool> {
    database.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| {
        let was_blocked: bool = row.get(0)?;
        let logged_pages: i64 = row.get(1)?;
        let copied_pages: i64 = row.get(2)?;
        Ok(!was_blocked || (logged_pages >= 0 && copied_pages == logged_pages))
    })
}
