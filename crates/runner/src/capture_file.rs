//! Writes a capture to disk as its records arrive.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use a2alab_capture::{Record, write_header, write_record};

use crate::Problem;

/// An open capture file, which remembers the first write that failed.
#[derive(Debug)]
pub struct CaptureFile {
    path: PathBuf,
    file: File,
    error: Option<io::Error>,
}

impl CaptureFile {
    pub fn create(path: &Path) -> Result<Self, Problem> {
        let cannot_write = |error| Problem::cannot_write(path, &error);
        let mut file = create_private(path).map_err(cannot_write)?;
        write_header(&mut file).map_err(cannot_write)?;
        Ok(Self {
            path: path.to_owned(),
            file,
            error: None,
        })
    }

    /// Appends a record. A full disk must not stop the exchange, so a failure is reported only by
    /// [`Self::problem`] and [`Self::finish`].
    pub fn write(&mut self, record: &Record) {
        if self.error.is_none() {
            self.error = write_record(&mut self.file, record).err();
        }
    }

    /// The first failed write, if there was one.
    pub fn problem(&self) -> Option<Problem> {
        self.error
            .as_ref()
            .map(|error| Problem::cannot_write(&self.path, error))
    }

    /// Closes the file and returns its path.
    pub fn finish(self) -> Result<PathBuf, Problem> {
        match self.problem() {
            Some(problem) => Err(problem),
            None => Ok(self.path),
        }
    }
}

/// A file name for a capture. The names sort by start time, across runs too.
pub fn capture_name(started: jiff::Timestamp, tag: &str) -> String {
    format!("{}-{tag}.jsonl", started.strftime("%Y%m%dT%H%M%S%.6fZ"))
}

/// Creates a file that only its owner may read, since a capture holds whole conversations.
#[cfg(unix)]
fn create_private(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
    let file = OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)?;
    // `mode` applies only to a new file, and a device such as /dev/null must be left alone.
    if file.metadata()?.is_file() {
        file.set_permissions(PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .open(path)
}
