//! Keeps a command from writing over a file that it reads, or from writing one file twice.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use a2alab_client::whole_file;
use parking_lot::Mutex;

use crate::Problem;

/// The files that one command reads and writes. It is shared with the thread that handles signals.
#[derive(Debug, Default)]
pub struct FilePlan(Mutex<PlannedFiles>);

#[derive(Debug, Default)]
struct PlannedFiles {
    inputs: HashSet<FileId>,
    outputs: Vec<PlannedOutput>,
}

#[derive(Debug)]
struct PlannedOutput {
    id: FileId,
    path: PathBuf,
    /// The flag that names it, such as `--save`.
    flag: String,
}

/// What all the names of one file have in common, whether they are links or other spellings.
#[derive(Debug, PartialEq, Eq, Hash)]
enum FileId {
    #[cfg(unix)]
    Inode { device: u64, number: u64 },
    /// The canonical path, for a file that does not exist yet or a system with no inodes.
    Path(PathBuf),
}

impl FileId {
    /// Returns `None` for a device, a pipe or a folder, which a write cannot destroy.
    fn of(path: &Path) -> Option<Self> {
        match path.metadata() {
            Ok(found) if !found.is_file() => None,
            #[cfg(unix)]
            Ok(found) => Some(Self::Inode {
                device: std::os::unix::fs::MetadataExt::dev(&found),
                number: std::os::unix::fs::MetadataExt::ino(&found),
            }),
            _ => Some(Self::Path(canonical(&whole_file::follow_links(path)))),
        }
    }
}

/// Makes as much of `path` canonical as exists.
fn canonical(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.file_name()) {
        (Ok(existing), _) => existing,
        (Err(_), Some(name)) => canonical(whole_file::folder_of(path)).join(name),
        (Err(_), None) => path.to_owned(),
    }
}

impl FilePlan {
    pub fn reads(&self, path: &Path) {
        self.0.lock().inputs.extend(FileId::of(path));
    }

    /// Adds an output that `flag` names.
    pub fn writes(&self, path: &Path, flag: &str) {
        if let Some(id) = FileId::of(path) {
            self.0.lock().outputs.push(PlannedOutput {
                id,
                path: path.to_owned(),
                flag: flag.to_owned(),
            });
        }
    }

    /// Fails if an output is also an input or another output.
    pub fn check(&self) -> Result<(), Problem> {
        let files = self.0.lock();
        let mut written = HashSet::new();
        for PlannedOutput { id, path, flag } in &files.outputs {
            let other_use = if files.inputs.contains(id) {
                "which this command reads"
            } else if !written.insert(id) {
                "which is another of this command's outputs"
            } else {
                continue;
            };
            return Err(Problem::new(
                format_args!("{flag} would overwrite {}, {other_use}", path.display()),
                format_args!("give {flag} another name"),
            ));
        }
        Ok(())
    }

    /// Whether `path` is an output, and has no other use in the command.
    pub fn is_only_output(&self, path: &Path) -> bool {
        let files = self.0.lock();
        let Some(planned) = files.outputs.iter().find(|output| output.path == path) else {
            return false;
        };
        let writers = files.outputs.iter().filter(|other| other.id == planned.id);
        writers.count() == 1 && !files.inputs.contains(&planned.id)
    }
}
