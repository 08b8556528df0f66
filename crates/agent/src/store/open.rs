//! Opens the database, if it is ours to use, and brings it up to date.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

/// A released migration never changes. Add the next one here, and a sample to `testdata/frozen`.
const MIGRATIONS: &[M<'_>] = &[M::up(include_str!("1-tasks.sql"))];
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"A2AL");
/// How long a write waits for another program's lock.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it is from a newer release: its format is {0}, and this build reads up to {newest}", newest = MIGRATIONS.len())]
    TooNew(i64),
    #[error("it belongs to another program")]
    Foreign,
    #[error("another `a2alab serve` is using it")]
    InUse,
    #[error(transparent)]
    File(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Migration(#[from] rusqlite_migration::Error),
}

pub(super) struct Opened {
    pub writer: Connection,
    pub reader: Connection,
    /// Held for as long as the host runs. The system frees it however the host ends.
    pub claim: File,
}

pub(super) fn file(path: &Path) -> Result<Opened, OpenError> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    // SQLite gives its other files the permissions of this one.
    if !path.exists() {
        create_private(path)?;
    }
    let path = path.canonicalize()?;
    if !path.is_file() {
        return Err(io::Error::other("it is not a file").into());
    }
    let reader = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    reader.busy_timeout(BUSY_TIMEOUT)?;
    inspect(&reader)?;
    // A file of its own, since on some systems a lock on the database would shut out SQLite's.
    let claim = create_private(&path.with_added_extension("lock"))?;
    claim.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => OpenError::InUse,
        TryLockError::Error(error) => error.into(),
    })?;
    let mut writer = Connection::open(&path)?;
    writer.busy_timeout(BUSY_TIMEOUT)?;
    writer.pragma_update(None, "journal_mode", "wal")?;
    writer.pragma_update(None, "synchronous", "full")?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut writer)?;
    Ok(Opened {
        writer,
        reader,
        claim,
    })
}

pub(super) fn memory() -> Result<Connection, OpenError> {
    let mut connection = Connection::open_in_memory()?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
    Ok(connection)
}

fn inspect(database: &Connection) -> Result<(), OpenError> {
    let number = |query| database.query_row(query, [], |row| row.get::<_, i64>(0));
    let is_ours = number("PRAGMA application_id")? == i64::from(APPLICATION_ID);
    match number("PRAGMA user_version")? {
        version if version > MIGRATIONS.len() as i64 => Err(OpenError::TooNew(version)),
        0 if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(()),
        _ if is_ours => Ok(()),
        _ => Err(OpenError::Foreign),
    }
}

/// The database holds whole conversations, so only its owner may read it.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}
