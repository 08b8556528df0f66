//! A2A objects that own their data: what is written, and what is kept of a task that was read.

use a2alab_capture::from_base64;
use serde_json::{Map, Value};

use super::{A2aEvent, event as read};
use crate::event::{self, Body, Kind};
use crate::json::{Json, RawJson};
use crate::state::State;

/// The task and the conversation that something belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ids {
    pub task: Option<String>,
    pub context: Option<String>,
}

/// One piece of a message or an artifact.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Data(Value),
    /// Data in an agent's reply, which may be too large to parse.
    RawData(RawJson),
    File(File),
}

/// A file in a part.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub name: Option<String>,
    pub media_type: Option<String>,
    pub content: FileContent,
}

/// A file's bytes, or where to get them.
#[derive(Clone, Debug, PartialEq)]
pub enum FileContent {
    Bytes(Vec<u8>),
    Url(String),
    /// Neither a URL nor valid base64.
    Unreadable,
}

/// A message from the user or from the agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub id: String,
    pub from_user: bool,
    pub parts: Vec<Part>,
    pub metadata: Map<String, Value>,
}

/// A task's state, with the message that came with it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub state: State,
    pub message: Option<Message>,
    pub timestamp: Option<String>,
}

/// An output of a task.
#[derive(Clone, Debug, Default)]
pub struct Artifact {
    pub id: String,
    pub name: Option<String>,
    pub parts: Vec<Part>,
    pub metadata: Map<String, Value>,
}

/// A task with its artifacts and history.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub ids: Ids,
    pub status: Status,
    pub artifacts: Vec<Artifact>,
    pub history: Vec<Message>,
}

/// One event of a stream.
#[derive(Clone, Debug)]
pub enum Item {
    Task(Task),
    Message(Message),
    Status(Status),
    Artifact {
        artifact: Artifact,
        append: bool,
        last_chunk: bool,
    },
}

pub fn text_of(parts: &[Part]) -> String {
    parts
        .iter()
        .filter_map(|part| {
            if let Part::Text(text) = part {
                Some(&**text)
            } else {
                None
            }
        })
        .collect()
}

impl Message {
    pub fn first_data(&self) -> Option<&Value> {
        self.parts.iter().find_map(|part| match part {
            Part::Data(data) => Some(data),
            _ => None,
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.parts.iter().filter_map(|part| match part {
            Part::File(file) => Some(file),
            _ => None,
        })
    }

    pub fn of_text(id: impl Into<String>, from_user: bool, text: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            from_user,
            parts: vec![Part::Text(text.into())],
            metadata: Map::new(),
        }
    }

    pub fn text(&self) -> String {
        text_of(&self.parts)
    }
}

impl Task {
    /// Takes in an event as a server's task store does. A bare Message is no part of a task.
    pub fn apply(&mut self, item: Item) {
        match item {
            Item::Task(task) => {
                // A snapshot may leave out what it does not change.
                self.status = task.status;
                if !task.artifacts.is_empty() {
                    self.artifacts = task.artifacts;
                }
                if !task.history.is_empty() {
                    self.history = task.history;
                }
            }
            Item::Message(_) => {}
            Item::Status(status) => self.status = status,
            Item::Artifact {
                artifact, append, ..
            } => {
                match self
                    .artifacts
                    .iter_mut()
                    .rev()
                    .take(SEARCHED)
                    .find(|known| known.id == artifact.id)
                {
                    Some(known) if append => {
                        for part in artifact.parts {
                            known.push(part);
                        }
                    }
                    Some(known) => *known = artifact,
                    None => self.artifacts.push(artifact),
                }
            }
        }
    }
}

/// How far back an update's artifact is looked for, so that one artifact a chunk stays linear.
const SEARCHED: usize = 1000;

impl Artifact {
    fn push(&mut self, part: Part) {
        push_part(&mut self.parts, part);
    }
}

/// Adds a part to a list, and joins text that follows text.
pub fn push_part(parts: &mut Vec<Part>, part: Part) {
    match (parts.last_mut(), part) {
        (Some(Part::Text(text)), Part::Text(more)) => text.push_str(&more),
        (_, part) => parts.push(part),
    }
}

impl A2aEvent<'_> {
    pub fn ids(&self) -> Ids {
        let owned = |id: &Option<event::Text<'_>>| id.as_ref().map(|id| id.value.to_string());
        Ids {
            task: owned(&self.task_id),
            context: owned(&self.context_id),
        }
    }

    /// An owned copy. `None` for an error, and for an update that lacks its content.
    pub fn to_item(&self) -> Option<Item> {
        let status = self.status.as_ref().map(|status| Status {
            state: status.state,
            message: self.message.as_ref().map(Message::from),
            timestamp: status.timestamp.as_deref().map(str::to_owned),
        });
        Some(match self.kind {
            Kind::Task => Item::Task(Task {
                ids: self.ids(),
                status: status.unwrap_or_default(),
                artifacts: self.artifacts.iter().map(Artifact::from).collect(),
                history: self.history.iter().map(Message::from).collect(),
            }),
            Kind::Message => Item::Message(self.message.as_ref()?.into()),
            Kind::Status => Item::Status(status?),
            Kind::Artifact => Item::Artifact {
                artifact: self.artifacts.first()?.into(),
                append: self.append.is_set,
                last_chunk: self.last_chunk.is_set,
            },
            Kind::Chunk | Kind::Error | Kind::Foreign | Kind::Unreadable => return None,
        })
    }
}

impl From<&read::Message<'_>> for Message {
    fn from(read: &read::Message<'_>) -> Self {
        Self {
            id: read
                .id
                .as_ref()
                .map(|id| id.value.to_string())
                .unwrap_or_default(),
            from_user: read.from_user,
            parts: read.parts.iter().map(Part::from).collect(),
            metadata: object(read.metadata),
        }
    }
}

impl From<&read::Artifact<'_>> for Artifact {
    fn from(read: &read::Artifact<'_>) -> Self {
        let name = read.name.as_deref().map(str::to_owned);
        let mut artifact = Self {
            id: read.id.value.to_string(),
            name,
            parts: Vec::new(),
            metadata: object(read.metadata),
        };
        for part in &read.parts {
            artifact.push(part.into());
        }
        artifact
    }
}

impl Part {
    /// Copies a part of an agent's reply, and leaves its data as text.
    pub fn unparsed(read: &event::Part<'_>) -> Self {
        match read.body {
            Body::Data(data) => Self::RawData(data.into()),
            _ => read.into(),
        }
    }
}

impl From<&event::Part<'_>> for Part {
    fn from(read: &event::Part<'_>) -> Self {
        match &read.body {
            Body::Text(text) => Self::Text(text.to_string()),
            Body::Data(data) => Self::Data(data.to_value()),
            Body::File(file) => {
                let text = |keys: &[&str]| keys.iter().find_map(|key| file.0.get(key)?.as_str());
                let url = text(&["url", "uri", "fileWithUri", "file_with_uri"])
                    .map(|url| FileContent::Url(url.into_owned()));
                let bytes = text(&["raw", "bytes", "fileWithBytes", "file_with_bytes"])
                    .and_then(|text| from_base64(&text));
                Self::File(File {
                    name: file.name().map(Into::into),
                    media_type: text(&["mediaType", "mimeType", "media_type", "mime_type"])
                        .filter(|name| !name.is_empty())
                        .map(Into::into),
                    content: bytes
                        .map(FileContent::Bytes)
                        .or(url)
                        .unwrap_or(FileContent::Unreadable),
                })
            }
        }
    }
}

fn object(json: Option<Json<'_>>) -> Map<String, Value> {
    json.and_then(|json| serde_json::from_str(json.raw()).ok())
        .unwrap_or_default()
}
