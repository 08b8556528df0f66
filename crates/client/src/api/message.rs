use std::io::Write;
use std::path::{Path, PathBuf};

use a2alab_wire::a2a::types;
use a2alab_wire::a2a::types::FileContent;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::Reply;
use crate::Prompt;

/// Leaves room for a number within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 200;

/// A message to send. Text converts into one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Message {
    #[doc(hidden)]
    pub prompt: Prompt,
    /// The artifacts that the task had before this turn.
    pub(super) earlier: Vec<String>,
}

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
}

/// A file from an agent: its bytes, or where it says that they are.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct File {
    /// The agent's own word, which is not safe as a path.
    pub name: Option<String>,
    /// Such as `text/csv`.
    pub media_type: Option<String>,
    /// It has not been fetched.
    pub url: Option<String>,
    /// The size in bytes. Null if the content did not come with it.
    #[serde(rename = "size", serialize_with = "length")]
    #[schemars(with = "Option<u64>")]
    pub bytes: Option<Vec<u8>>,
}

fn length<S: serde::Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
    bytes.as_ref().map(Vec::len).serialize(serializer)
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self::of(Prompt::of_text(text))
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Message {
    #[doc(hidden)]
    pub fn of(prompt: Prompt) -> Self {
        Self {
            prompt,
            earlier: Vec::new(),
        }
    }

    /// Adds a data part.
    pub fn data(mut self, data: Value) -> Self {
        self.prompt.parts.push(types::Part::Data(data));
        self
    }

    /// Adds a file. Its media type is taken from its name.
    pub fn file(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.prompt
            .parts
            .push(file_part(name, FileContent::Bytes(bytes.into())));
        self
    }

    /// Adds a key to the message's metadata.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.prompt.metadata.insert(key.into(), value.into());
        self
    }

    /// Sends it in this conversation.
    pub fn context(mut self, id: impl Into<String>) -> Self {
        self.prompt.ids.context = Some(id.into());
        self
    }

    /// Sends it in the conversation of `reply`, and to its task if that waits for input.
    pub fn after(mut self, reply: &Reply) -> Self {
        let is_awaited = reply.state.is_some_and(|state| state.waits_for_user());
        self.prompt.ids.context = reply.context_id.clone().or(self.prompt.ids.context);
        self.prompt.ids.task = reply.task_id.clone().filter(|_| is_awaited);
        self.earlier = if is_awaited {
            reply.artifact_texts.clone()
        } else {
            Vec::new()
        };
        self
    }
}

#[doc(hidden)]
pub fn file_part(name: &str, content: FileContent) -> types::Part {
    let media_type = Some(
        mime_guess::from_path(name)
            .first_or_octet_stream()
            .to_string(),
    );
    types::Part::File(types::File {
        name: Some(name.to_owned()).filter(|it| !it.is_empty()),
        media_type,
        content,
    })
}

impl Part {
    pub(super) fn of(part: types::Part) -> Self {
        match part {
            types::Part::Text(text) => Self::Text(text),
            types::Part::Data(data) => Self::Data(data),
            types::Part::File(types::File {
                name,
                media_type,
                content,
            }) => {
                let (bytes, url) = match content {
                    FileContent::Bytes(bytes) => (Some(bytes), None),
                    FileContent::Url(url) => (None, Some(url)),
                    FileContent::Unreadable => (None, None),
                };
                Self::File(File {
                    name,
                    media_type,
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
    pub fn save_in(&self, folder: impl AsRef<Path>) -> std::io::Result<PathBuf> {
        let bytes = self
            .bytes
            .as_ref()
            .ok_or(std::io::Error::other("its content did not come with it"))?;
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
            match std::fs::File::create_new(&path) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => copy += 1,
                created => return created?.write_all(bytes).map(|()| path),
            }
        }
    }

    /// Not hidden, no flag to a shell command, and legal on Windows too.
    #[doc(hidden)]
    pub fn safe_name(&self) -> String {
        let last = self
            .name
            .as_deref()
            .unwrap_or_default()
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default();
        let last = last[last.ceil_char_boundary(last.len().saturating_sub(LONGEST_NAME))..]
            .replace(a2alab_check::safe::is_active, "");
        let options = sanitize_filename::Options {
            windows: true,
            truncate: true,
            replacement: "_",
        };
        match sanitize_filename::sanitize_with_options(last, options)
            .trim_start_matches(['.', '-', ' '])
        {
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
