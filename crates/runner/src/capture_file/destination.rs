//! Decides which file a capture is written to, so that an earlier one is never lost for nothing.

use std::fmt;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use a2alab_client::whole_file::{self, Access};
use tempfile::TempPath;

use super::Recorded;

/// The file that a capture is written to. It is always a regular one, so that it can be masked.
pub(super) struct Destination {
    /// The path that the user gave.
    pub path: PathBuf,
    pub file: File,
    last_step: LastStep,
}

/// What is left to do once the recording is over.
enum LastStep {
    Nothing,
    /// Replace the earlier file `target` with `draft`.
    Replace {
        draft: TempPath,
        target: PathBuf,
    },
    /// Copy the recording to a pipe or a device.
    CopyTo(File),
}

/// Where a finished recording is.
#[derive(Debug)]
pub struct SavedCapture {
    /// `None` if nothing was recorded and an earlier file was kept.
    pub path: Option<PathBuf>,
    /// The earlier file, if it was kept.
    kept: Option<PathBuf>,
}

impl Destination {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, last_step) = if whole_file::is_stream(path) {
            let output = OpenOptions::new().append(true).open(path)?;
            (tempfile::tempfile()?, LastStep::CopyTo(output))
        } else if fs::metadata(path).is_ok_and(|earlier| earlier.len() > 0) {
            whole_file::check_writable(path)?;
            draft_for(whole_file::follow_links(path))?
        } else {
            (create_private(path)?, LastStep::Nothing)
        };
        Ok(Self {
            path: path.to_owned(),
            file,
            last_step,
        })
    }

    /// Puts the recording in its place, unless that holds an earlier file and the agent did not reply.
    pub fn finish(&mut self, recorded: Recorded) -> io::Result<SavedCapture> {
        let kept = Some(self.path.clone());
        match std::mem::replace(&mut self.last_step, LastStep::Nothing) {
            LastStep::Nothing => {}
            LastStep::CopyTo(mut output) => {
                self.file.rewind()?;
                io::copy(&mut self.file, &mut output)?;
            }
            LastStep::Replace { draft, target } => match recorded {
                Recorded::NoResponse => return Ok(SavedCapture { path: None, kept }),
                Recorded::NoReply => {
                    return Ok(SavedCapture {
                        path: Some(draft.keep()?),
                        kept,
                    });
                }
                Recorded::Reply => self.replace(&target, draft)?,
            },
        }
        Ok(SavedCapture {
            path: Some(self.path.clone()),
            kept: None,
        })
    }

    /// Moves the draft to `target`. If that fails, the draft is kept, and the error says where.
    fn replace(&mut self, target: &Path, draft: TempPath) -> io::Result<()> {
        self.file.sync_data()?;
        let Err(unmoved) = draft.persist(target) else {
            return Ok(());
        };
        // No file can be moved over one that is mounted by itself, as in a container.
        self.file.rewind()?;
        let Err(error) = whole_file::replace(target, &mut self.file, Access::OwnerOnly) else {
            return Ok(());
        };
        let kept = unmoved.path.keep()?;
        Err(io::Error::other(format!(
            "{error}; this run is in {}",
            kept.display()
        )))
    }
}

/// Creates a private file such as `run.a1B2c3.jsonl` beside `run.jsonl`, or among the temporary files
/// if that folder is closed to us. A killed run leaves it there.
fn draft_for(target: PathBuf) -> io::Result<(File, LastStep)> {
    let mut prefix = target.file_stem().unwrap_or_default().to_owned();
    prefix.push(".");
    let mut builder = tempfile::Builder::new();
    builder.prefix(&prefix).suffix(".jsonl");
    let (file, draft) = builder
        .tempfile_in(whole_file::folder_of(&target))
        .or_else(|_| builder.tempfile())?
        .into_parts();
    Ok((file, LastStep::Replace { draft, target }))
}

/// Creates an empty file that only its owner may read, for what holds whole conversations.
pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).truncate(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(path)?;
    // The mode above applies only to a new file.
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(file)
}

impl fmt::Display for SavedCapture {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(kept) = &self.kept {
            write!(
                out,
                "the agent did not reply, so {} is unchanged",
                kept.display()
            )?;
        }
        match (&self.path, &self.kept) {
            (Some(path), Some(_)) => write!(out, "; this run is in {}", path.display()),
            (Some(path), None) => write!(out, "saved {}", path.display()),
            (None, _) => Ok(()),
        }
    }
}
