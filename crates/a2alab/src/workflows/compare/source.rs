//! Says where the traffic of each side of a comparison comes from.

use std::path::{Path, PathBuf};

use a2alab_http::Settings;
use a2alab_runner::{Problem, file, saved};

/// The file or the agent that one side of a comparison is taken from.
pub struct SideSource {
    /// The side's name: `A` or `B`.
    pub(super) letter: char,
    pub(super) origin: SideOrigin,
}

/// A saved file or a folder of them, or an agent to send the prompts to.
pub(super) enum SideOrigin {
    File(PathBuf),
    Agent(Box<Settings>),
}

impl SideSource {
    pub fn file(letter: char, path: &str) -> Self {
        Self {
            letter,
            origin: SideOrigin::File(path.into()),
        }
    }

    pub fn agent(letter: char, settings: Settings) -> Self {
        Self {
            letter,
            origin: SideOrigin::Agent(Box::new(settings)),
        }
    }

    /// The file's path, or `None` for a live agent.
    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            SideOrigin::File(path) => Some(path),
            SideOrigin::Agent(_) => None,
        }
    }

    /// The default label: an agent's address, or a file's stem. If the `other` side has the same
    /// stem, it is the whole path.
    pub fn label(&self, other: &Self) -> String {
        match &self.origin {
            SideOrigin::File(path) => {
                let stem = path.file_stem();
                if other.path().and_then(Path::file_stem) == stem {
                    path.display().to_string()
                } else {
                    stem.unwrap_or_default().to_string_lossy().into_owned()
                }
            }
            SideOrigin::Agent(settings) => {
                let address = settings.address.to_string();
                address
                    .trim_start_matches("http://")
                    .trim_end_matches('/')
                    .to_owned()
            }
        }
    }
}

/// Returns whether the argument of a side names saved traffic, and no agent. A folder counts only if
/// it holds captures, since a host may have the name of a folder of code.
pub fn is_saved_side(argument: &str) -> bool {
    let is_capture = |file: &PathBuf| file.extension().is_some_and(|found| found == "jsonl");
    let path = Path::new(argument);
    let is_folder = path.is_dir() && argument.parse::<u16>().is_err();
    file::is_file_argument(argument)
        || (is_folder && saved::files_in(path).is_ok_and(|files| files.iter().any(is_capture)))
}

/// The path in `folder` of the capture of the side with this `letter`.
pub fn capture_path(folder: &Path, letter: char) -> PathBuf {
    folder.join(format!("{}.jsonl", letter.to_ascii_lowercase()))
}

/// Creates `folder`, and returns the path in it of each live side's capture.
pub(super) fn capture_paths(
    folder: &Path,
    sources: &[SideSource; 2],
) -> Result<[Option<PathBuf>; 2], Problem> {
    file::prepare_folder(folder)?;
    Ok(sources.each_ref().map(|source| match source.origin {
        SideOrigin::File(_) => None,
        SideOrigin::Agent(_) => Some(capture_path(folder, source.letter)),
    }))
}
