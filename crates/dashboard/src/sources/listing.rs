//! Lists the files at a watched path.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use a2alab_runner::Problem;
use a2alab_wire::MIB;

use crate::exchange::MAX_SIZE;

/// A capture with no end that has not grown for this long is taken to have been killed.
const RECORDING_TIMEOUT: Duration = Duration::from_secs(60);
/// How many of a folder's newest files are shown.
const MAX_FILES: usize = 500;
/// How many bytes of a folder's newest files are shown.
const MAX_FOLDER_SIZE: u64 = 1024 * MIB as u64;

/// The files to show for one path.
pub(super) struct Listing {
    /// The files, oldest first.
    pub files: Vec<ListedFile>,
    /// Says why the path cannot be listed, or that some of its files are left out.
    pub problem: Option<Problem>,
}

/// A file, with a stamp that shows when it has changed.
pub(super) struct ListedFile {
    pub path: PathBuf,
    pub stamp: FileStamp,
}

/// The facts that show whether a file has to be read again.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileStamp {
    modified: Option<SystemTime>,
    size: u64,
    /// Whether the file changed so recently that it may still be being written.
    pub is_recent: bool,
}

/// Lists the file `path` itself, or the newest files of the folder `path`.
pub(super) fn list(path: &Path) -> Listing {
    let mut files = match files_at(path) {
        Ok(files) => files,
        Err(error) => {
            return Listing {
                files: Vec::new(),
                problem: Some(Problem::cannot_read(path, &error)),
            };
        }
    };
    let count = files.len();
    keep_newest(&mut files);
    let problem = (files.len() < count).then(|| {
        let message = format!(
            "only the newest {} files of {} are shown",
            files.len(),
            path.display()
        );
        Problem::new(
            message,
            "name an older one on the command line, or drop it on the page",
        )
    });
    Listing { files, problem }
}

/// Drops the files that are past the limits, and sorts the rest with the oldest first.
fn keep_newest(files: &mut Vec<ListedFile>) {
    files.sort_by(|a, b| (b.stamp.modified, &b.path).cmp(&(a.stamp.modified, &a.path)));
    files.truncate(MAX_FILES);
    let mut total_size = 0;
    files.retain(|file| {
        // A file that is too large is never read, so it does not count. Its refusal is shown.
        if file.stamp.size <= MAX_SIZE as u64 {
            total_size += file.stamp.size;
        }
        total_size <= MAX_FOLDER_SIZE
    });
    files.reverse();
}

fn files_at(path: &Path) -> io::Result<Vec<ListedFile>> {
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
