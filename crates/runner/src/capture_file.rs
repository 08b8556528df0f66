//! A capture on disk, appended to as records arrive.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use a2alab_capture::{Record, write_header, write_record};

use crate::Problem;

#[derive(Debug)]
pub struct CaptureFile {
    path: PathBuf,
    file: File,
    error: Option<io::Error>,
}

impl CaptureFile {
    pub fn create(path: &Path) -> Result<Self, Problem> {
        let created =
            create_private(path).and_then(|mut file| write_header(&mut file).map(|()| file));
        let file = created.map_err(|error| Problem::cannot_write(path, &error))?;
        Ok(Self {
            path: path.to_owned(),
            file,
            error: None,
        })
    }

    /// A full disk does not stop the exchange: the error waits for [`Self::finish`].
    pub fn write(&mut self, record: &Record) {
        if self.error.is_none() {
            self.error = write_record(&mut self.file, record).err();
        }
    }

    pub fn problem(&self) -> Option<Problem> {
        self.error
            .as_ref()
            .map(|error| Problem::cannot_write(&self.path, error))
    }

    pub fn finish(self) -> Result<PathBuf, Problem> {
        self.problem().map_or(Ok(self.path), Err)
    }
}

/// Names sort by time, across runs too.
pub fn capture_name(started: jiff::Timestamp, tag: &str) -> String {
    format!("{}-{tag}.jsonl", started.strftime("%Y%m%dT%H%M%S%.6fZ"))
}

/// A capture holds whole conversations, so only its owner may read it.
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
