//! Lists the files at a watched path.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A capture with no end that has not grown for this long is taken to have been killed.
const RECORDING_TIMEOUT: Duration = Duration::from_secs(60);

/// A file, with a stamp that shows when it has changed.
pub(super) struct ListedFile {
    pub path: PathBuf,
    pub stamp: FileStamp,
}

/// The facts that show whether a file has to be read again.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileStamp {
    modified: Option<SystemTime>,
    pub size: u64,
    /// Whether the file changed so recently that it may still be being written.
    pub is_recent: bool,
}

/// Lists the file `path` itself, or the files of the folder `path` with the oldest first.
pub(super) fn list(path: &Path) -> io::Result<Vec<ListedFile>> {
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        files_in(path)
    } else if metadata.is_file() {
        Ok(vec![ListedFile::new(path.to_owned(), &metadata)])
    } else {
        Err(io::Error::other("it is neither a file nor a folder"))
    }
}

/// Lists a folder's regular files that are not hidden.
///
/// A symbolic link is left out, because it may lead to a file that the user did not name.
fn files_in(folder: &Path) -> io::Result<Vec<ListedFile>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()?.flatten() {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if !is_hidden
            && let Ok(metadata) = entry.metadata()
            && metadata.is_file()
        {
            files.push(ListedFile::new(entry.path(), &metadata));
        }
    }
    files.sort_by(|a, b| (a.stamp.modified, &a.path).cmp(&(b.stamp.modified, &b.path)));
    Ok(files)
}

impl ListedFile {
    fn new(path: PathBuf, metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok();
        let is_recent =
            modified.is_some_and(|time| time.elapsed().unwrap_or_default() < RECORDING_TIMEOUT);
        let stamp = FileStamp {
            modified,
            size: metadata.len(),
            is_recent,
        };
        Self { path, stamp }
    }
}
