//! The parts that an agent sends, and saving its files safely.

use std::io;
use std::path::{Path, PathBuf};

use a2alab_wire::a2a::types::{self, FileContent};
use a2alab_wire::json::RawJson;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::whole_file;

/// The most bytes in a saved file's name. It leaves room for a number within the usual 255.
const MAX_NAME_LENGTH: usize = 200;

/// A piece of a message or an artifact.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Part {
    /// Text. Chunks that follow one another are joined.
    Text(String),
    /// Structured data.
    Data(Value),
    /// A file.
    File(File),
    /// Structured data as JSON text. It takes the place of `Data` after
    /// [`AgentBuilder::raw_data`](super::AgentBuilder::raw_data).
    #[serde(rename = "data")]
    #[schemars(skip)]
    RawData(RawData),
}

/// The JSON of a data part, as one line of text. Its clones share that text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct RawData(#[doc(hidden)] pub RawJson);

impl RawData {
    /// Returns the JSON text.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

/// The form in which a caller gets data parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DataForm {
    Parsed,
    Raw,
}

/// A file from an agent: its bytes, or where it says that they are.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct File {
    /// The name that the agent gave it, which is not safe to use as a path.
    pub name: Option<String>,
    /// The media type, such as `text/csv`.
    pub media_type: Option<String>,
    /// Where the agent says that the content is. It has not been fetched.
    pub url: Option<String>,
    /// The size in bytes. Null if the content did not come with it.
    #[serde(rename = "size", serialize_with = "serialize_length")]
    #[schemars(with = "Option<u64>")]
    pub bytes: Option<Vec<u8>>,
}

fn serialize_length<S: serde::Serializer>(
    bytes: &Option<Vec<u8>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    bytes.as_ref().map(Vec::len).serialize(serializer)
}

impl Part {
    pub(super) fn from_internal(part: types::Part, form: DataForm) -> Self {
        match part {
            types::Part::Text(text) => Self::Text(text),
            types::Part::Data(data) => Self::Data(data),
            types::Part::RawData(data) if form == DataForm::Raw => Self::RawData(RawData(data)),
            types::Part::RawData(data) => {
                let parsed = serde_json::from_str(data.as_str());
                Self::Data(parsed.unwrap_or_else(|_| data.as_str().into()))
            }
            types::Part::File(file) => {
                let (bytes, url) = match file.content {
                    FileContent::Bytes(bytes) => (Some(bytes), None),
                    FileContent::Url(url) => (None, Some(url)),
                    FileContent::Unreadable => (None, None),
                };
                Self::File(File {
                    name: file.name,
                    media_type: file.media_type,
                    url,
                    bytes,
                })
            }
        }
    }
}

impl File {
    /// Writes the bytes to a new file in `folder`, whatever the name says, and returns its path.
    ///
    /// Nothing is overwritten: a name that is taken gets a number.
    pub fn save_in(&self, folder: impl AsRef<Path>) -> io::Result<PathBuf> {
        let Some(bytes) = &self.bytes else {
            return Err(io::Error::other("its content did not come with it"));
        };
        std::fs::create_dir_all(&folder)?;
        let name = self.safe_name();
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let mut copy = 1;
        loop {
            let number = if copy == 1 {
                String::new()
            } else {
                format!("-{copy}")
            };
            let path = folder.as_ref().join(format!("{stem}{number}{extension}"));
            match whole_file::create_new(&path, bytes) {
                Ok(()) => return Ok(path),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => copy += 1,
                Err(error) => return Err(error),
            }
        }
    }

    /// Returns a file name that has no folder, is not hidden, cannot be taken for a flag, and is
    /// legal on Windows too.
    #[doc(hidden)]
    pub fn safe_name(&self) -> String {
        let path = self.name.as_deref().unwrap_or_default();
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        // A long name loses its start, so that it keeps its extension.
        let start = name.ceil_char_boundary(name.len().saturating_sub(MAX_NAME_LENGTH));
        let printable = name[start..].replace(a2alab_check::safe::is_active, "");
        let options = sanitize_filename::Options {
            windows: true,
            truncate: true,
            replacement: "_",
        };
        let sanitized = sanitize_filename::sanitize_with_options(printable, options);
        match sanitized.trim_start_matches(['.', '-', ' ']) {
            "" | "_" => "file".to_owned(),
            name => name.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_the_folder_or_overwrites() {
        let folder = tempfile::tempdir().unwrap();
        let long = "é".repeat(400) + ".txt";
        let names = [
            "../../a.txt",
            "/etc/a.txt",
            r"C:\x\a.txt",
            "..",
            "",
            ".bashrc",
            "-rf",
            "NUL",
            "a\0\n\u{202e}b",
            &long,
        ];
        let saved = names.map(|name| {
            let file = File {
                name: Some(name.into()),
                media_type: None,
                url: None,
                bytes: Some(name.into()),
            };
            let path = file.save_in(&folder).unwrap();
            assert_eq!(
                (path.parent().unwrap(), &*std::fs::read(&path).unwrap()),
                (folder.path(), name.as_bytes())
            );
            path.file_name().unwrap().to_str().unwrap().to_owned()
        });
        assert_eq!(
            saved[..9],
            [
                "a.txt", "a-2.txt", "a-3.txt", "file", "file-2", "bashrc", "rf", "file-3", "ab"
            ]
        );
    }
}
