//! What the names of artifacts say about their text.

use super::artifacts::Artifact;
use crate::text::words::{contains_any, is_one_of};

/// Extensions of files that hold prose, as an answer does.
const PROSE_EXTENSIONS: &str = "md|markdown|txt|text|rst";
/// Parts of the names that agents give to the answer as such, or to its stream.
const ANSWER_NAMES: &str = "answer|response|result|reply|output|final|stream|chunk|partial|delta|message|text|content|complete|full";
/// Parts of names that mark one of several versions.
const VERSION_NAMES: &str = "draft|original|revis|version|variant|option|before|after|v1|v2|edited";

impl Artifact {
    /// Whether its name is that of a file of code or data, such as `main.py`.
    pub fn is_source_file(&self) -> bool {
        self.extension()
            .is_some_and(|extension| !is_one_of(extension, PROSE_EXTENSIONS))
    }

    /// Whether the names show two results, however alike their texts are.
    pub fn is_separate_from(&self, other: &Self) -> bool {
        let (Some(own), Some(others)) = (&self.name, &other.name) else {
            return false;
        };
        let both = format!("{own} {others}").to_lowercase();
        own != others
            && (self.is_another_file_than(other)
                || contains_any(&both, VERSION_NAMES)
                || !contains_any(&both, ANSWER_NAMES))
    }

    /// Whether these are two files, which may even be equal.
    pub fn is_another_file_than(&self, other: &Self) -> bool {
        self.name != other.name && self.extension().is_some() && other.extension().is_some()
    }

    fn extension(&self) -> Option<&str> {
        let (_, extension) = self.name.as_ref()?.rsplit_once('.')?;
        let is_extension = (1..=5).contains(&extension.len())
            && extension.starts_with(|c: char| c.is_ascii_lowercase())
            && extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_extension.then_some(extension)
    }
}
