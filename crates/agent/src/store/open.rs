//! Opens the database, checks that this agent may use it, and applies the migrations.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

/// The migrations, oldest first. A released one never changes: add the next one here, and add a
/// sample database to `testdata/frozen`.
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("1-tasks.sql")),
    M::up(include_str!("2-peer-calls.sql")),
];
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"A2AL");
/// How long a write waits for another program's lock.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// Why the database cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "it is from a newer release: its format is {0}, and this build reads up to {newest}",
        newest = MIGRATIONS.len()
    )]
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

/// The connections to a database on disk.
pub(super) struct DatabaseFile {
    pub writer: Connection,
    pub reader: Connection,
    pub claim: ClaimedFile,
}

/// A database file that no other agent can use.
pub(super) struct ClaimedFile {
    pub path: PathBuf,
    /// A locked file that keeps other agents out. The system unlocks it however the process ends.
    _lock_file: File,
}

pub(super) fn file(path: &Path) -> Result<DatabaseFile, OpenError> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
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
    check_owner_and_version(&reader)?;
    // The lock is on a separate file, since on some systems it would block SQLite's own locks.
    let lock_file = create_private(&path.with_added_extension("lock"))?;
    lock_file.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => OpenError::InUse,
        TryLockError::Error(error) => error.into(),
    })?;
    let mut writer = Connection::open(&path)?;
    writer.busy_timeout(BUSY_TIMEOUT)?;
    writer.pragma_update(None, "journal_mode", "wal")?;
    writer.pragma_update(None, "synchronous", "full")?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut writer)?;
    Ok(DatabaseFile {
        writer,
        reader,
        claim: ClaimedFile {
            path,
            _lock_file: lock_file,
        },
    })
}

pub(super) fn memory() -> Result<Connection, OpenError> {
    let mut connection = Connection::open_in_memory()?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
    Ok(connection)
}

/// Accepts an empty database, or one of ours whose format is not newer than this build's.
fn check_owner_and_version(database: &Connection) -> Result<(), OpenError> {
    let number = |query| database.query_row(query, [], |row| row.get::<_, i64>(0));
    let is_ours = number("PRAGMA application_id")? == i64::from(APPLICATION_ID);
    let version = number("PRAGMA user_version")?;
    if is_ours && version > MIGRATIONS.len() as i64 {
        return Err(OpenError::TooNew(version));
    }
    let is_empty = version == 0 && number("SELECT count(*) FROM sqlite_schema")? == 0;
    if is_empty || is_ours {
        Ok(())
    } else {
        Err(OpenError::Foreign)
    }
}

/// Creates a file that only its owner may read, since the database holds whole conversations.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}
