//! Writes a file whole or not at all, so that a full disk or a crash never leaves half of one.
//!
//! It is in this crate because the library saves attachments. Reports and baselines use it too.

use std::fs::{File, Metadata};
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// The most symbolic links that are followed, as on Linux.
const MAX_LINKS: usize = 40;

/// Who may read a file that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A file keeps its permissions, and a new one gets those of the umask.
    Usual,
    OwnerOnly,
}

/// Writes `content` to `path`. If that fails, the file that was there is unchanged.
///
/// A symbolic link stays, and its target is replaced. A device or a pipe is written to as it is.
pub fn replace(path: &Path, mut content: impl Read + Seek, access: Access) -> io::Result<()> {
    if is_stream(path) {
        let mut stream = File::options().append(true).open(path)?;
        return io::copy(&mut content, &mut stream).map(drop);
    }
    let target = follow_links(path);
    let old = open_existing(&target)?;
    let replaced = stage(&target, &mut content, old.as_ref(), access)
        .and_then(|staged| Ok(staged.persist(&target)?));
    match (replaced, old) {
        (Err(error), Some(old)) if forbids_renaming(&error) => overwrite(old, content),
        (replaced, _) => replaced.map(drop),
    }
}

/// Writes `content` to a new file, and fails with [`ErrorKind::AlreadyExists`] if the name is taken.
pub fn create_new(path: &Path, content: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    let staged = stage(path, &mut Cursor::new(content), None, Access::Usual)?;
    // Not every file system can rename without replacing, so the name is claimed first.
    File::create_new(path)?;
    staged.persist(path)?;
    Ok(())
}

/// Fails if [`replace`] could not begin, so that a command can stop before it does its work.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    if is_stream(path) {
        return Ok(());
    }
    let target = follow_links(path);
    match open_existing(&target)? {
        Some(_) => Ok(()),
        None => tempfile::tempfile_in(folder_of(&target)).map(drop),
    }
}

/// Whether `path` is a device, a pipe or an open descriptor, which is written to and not replaced.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file())
        || link_chain(path).any(|link| names_a_descriptor(&link))
}

/// Whether `path` stands for a file that is already open, as the one that `/dev/stdout` leads to.
fn names_a_descriptor(path: &Path) -> bool {
    (path.starts_with("/dev") || path.starts_with("/proc")) && folder_of(path).ends_with("fd")
}

/// Returns the path that a chain of symbolic links ends at. The file there need not exist.
pub fn follow_links(path: &Path) -> PathBuf {
    link_chain(path).last().unwrap_or_default()
}

/// Yields `path`, and then each path that it leads to.
fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS)
}

/// Returns the folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

/// Opens the file for writing, if there is one. A rename alone would replace a read-only file too.
fn open_existing(path: &Path) -> io::Result<Option<File>> {
    match File::options().write(true).open(path) {
        Ok(file) => Ok(Some(file)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Writes `content` to a temporary file beside `target`. The file is removed when it is dropped.
fn stage(
    target: &Path,
    content: &mut impl Read,
    old: Option<&File>,
    access: Access,
) -> io::Result<NamedTempFile> {
    let old = old.map(File::metadata).transpose()?;
    let mut staged = tempfile::Builder::new()
        .prefix(".a2alab-")
        .make_in(folder_of(target), |path| {
            create_like(path, old.as_ref(), access)
        })?;
    io::copy(content, staged.as_file_mut())?;
    // Some file systems report a full disk only now.
    staged.as_file().sync_data()?;
    Ok(staged)
}

/// Creates a file with the owner and the permissions of `old`, as far as the system allows.
#[cfg(unix)]
fn create_like(path: &Path, old: Option<&Metadata>, access: Access) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
    let is_new_and_usual = old.is_none() && access == Access::Usual;
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(if is_new_and_usual { 0o666 } else { 0o600 })
        .open(path)?;
    if let Some(old) = old {
        _ = fchown(&file, None, Some(old.gid()));
        _ = fchown(&file, Some(old.uid()), None);
        if access == Access::Usual {
            _ = file.set_permissions(old.permissions());
        }
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create_like(path: &Path, _: Option<&Metadata>, _: Access) -> io::Result<File> {
    File::create_new(path)
}

/// Whether the file's folder is closed to us, or the file is mounted by itself, as in a container.
fn forbids_renaming(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy
    )
}

/// Writes over a file in place. What goes past its end is written first, so that a full disk shows
/// while the old content is still whole.
fn overwrite(mut file: File, mut content: impl Read + Seek) -> io::Result<()> {
    let old_length = file.seek(SeekFrom::End(0))?;
    let new_length = content.seek(SeekFrom::End(0))?;
    content.seek(SeekFrom::Start(old_length))?;
    if let Err(error) = io::copy(&mut content, &mut file) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.rewind()?;
    content.rewind()?;
    io::copy(&mut content.take(old_length), &mut file)?;
    file.set_len(new_length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_renamed_over_gets_longer_or_shorter_content_in_place() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report");
        for content in ["", "new", "a much longer report"] {
            std::fs::write(&path, "the old one").unwrap();
            let file = open_existing(&path).unwrap().unwrap();
            overwrite(file, Cursor::new(content)).unwrap();
            assert_eq!(std::fs::read_to_string(&path).unwrap(), content);
        }
    }
}
