//! A message to send, and its parts.

use a2alab_check::EarlierArtifact;
use a2alab_wire::a2a::types::{self, FileContent};
use a2alab_wire::protocols::Protocol;
use serde_json::Value;

use super::error::Error;
use super::reply::Reply;
use crate::prompt::Prompt;

/// A message to send. Text converts into one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Message {
    #[doc(hidden)]
    pub prompt: Prompt,
    /// The artifacts that the task had before this turn, which are no part of its answer.
    pub(super) earlier_artifacts: Vec<EarlierArtifact>,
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
            earlier_artifacts: Vec::new(),
        }
    }

    /// Adds a data part.
    pub fn data(mut self, data: Value) -> Self {
        self.prompt.parts.push(types::Part::Data(data));
        self
    }

    /// Adds a file. Its media type is taken from its name.
    pub fn file(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let part = file_part(name, FileContent::Bytes(bytes.into()));
        self.prompt.parts.push(part);
        self
    }

    /// Adds a key to the message's metadata.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.prompt.metadata.insert(key.into(), value.into());
        self
    }

    /// Sends the message in this conversation.
    pub fn context(mut self, id: impl Into<String>) -> Self {
        self.prompt.ids.context = Some(id.into());
        self
    }

    /// Sends the message in the conversation of `reply`, and to its task if that waits for input.
    pub fn after(mut self, reply: &Reply) -> Self {
        self.prompt.earlier_turn.clone_from(&reply.earlier_turn);
        if reply.context_id.is_some() {
            self.prompt.ids.context.clone_from(&reply.context_id);
        }
        if reply.state.is_some_and(|state| state.waits_for_user()) {
            self.prompt.ids.task.clone_from(&reply.task_id);
            self.earlier_artifacts.clone_from(&reply.artifacts_left);
        } else {
            self.prompt.ids.task = None;
            self.earlier_artifacts.clear();
        }
        self
    }
}

/// Makes a file part whose media type is guessed from `name`, which may be empty.
#[doc(hidden)]
pub fn file_part(name: &str, content: FileContent) -> types::Part {
    let media_type = mime_guess::from_path(name).first_or_octet_stream();
    types::Part::File(types::File {
        name: (!name.is_empty()).then(|| name.to_owned()),
        media_type: Some(media_type.to_string()),
        content,
    })
}

/// Fails if the protocol cannot carry one of the parts, which a dialect would silently drop.
#[doc(hidden)]
pub fn require_parts(parts: &[types::Part], protocol: Protocol) -> Result<(), Error> {
    let Some(driver) = protocol.driver() else {
        return Ok(());
    };
    if parts.iter().all(|part| driver.carries(part)) {
        return Ok(());
    }
    Err(Error::unsupported(
        format_args!("{protocol} takes only {}", driver.carried()),
        "put the content in the message's text",
    ))
}
