//! Writes A2A objects in each of the three shapes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Map, Value, json};

use crate::a2a::JsonEncoding;
use crate::a2a::types::{Artifact, File, FileContent, Ids, Item, Message, Part, Status, Task};

/// Writes the objects of one task.
#[derive(Clone, Copy, Debug)]
pub struct Writer<'a> {
    pub encoding: JsonEncoding,
    pub ids: &'a Ids,
}

impl Writer<'_> {
    /// Writes a stream item or a send result, without any JSON-RPC envelope.
    pub fn item(self, item: &Item) -> Value {
        let (wrapper, object) = match item {
            Item::Task(task) => ("task", self.task(task)),
            Item::Message(message) => ("message", self.message(message)),
            Item::Status(status) => {
                let mut update = self.object("status-update", "taskId");
                update["status"] = self.status(status);
                if self.encoding != JsonEncoding::Proto10 {
                    self.set_flag(&mut update, "final", status.state.ends_turn());
                }
                ("statusUpdate", update)
            }
            Item::Artifact {
                artifact,
                append,
                last_chunk,
            } => {
                let mut update = self.object("artifact-update", "taskId");
                update["artifact"] = self.artifact(artifact);
                self.set_flag(&mut update, "append", *append);
                self.set_flag(&mut update, "lastChunk", *last_chunk);
                ("artifactUpdate", update)
            }
        };
        if self.encoding == JsonEncoding::Tagged {
            object
        } else {
            Value::from_iter([(wrapper, object)])
        }
    }

    /// Writes a task without a wrapper key, as get, cancel and list give it.
    pub fn task(self, task: &Task) -> Value {
        let mut object = self.object("task", "id");
        object["status"] = self.status(&task.status);
        if !task.artifacts.is_empty() {
            object["artifacts"] = task
                .artifacts
                .iter()
                .map(|artifact| self.artifact(artifact))
                .collect();
        }
        if !task.history.is_empty() {
            object["history"] = task
                .history
                .iter()
                .map(|message| self.message(message))
                .collect();
        }
        object
    }

    pub fn message(self, message: &Message) -> Value {
        let mut object = self.object("message", "taskId");
        object["messageId"] = json!(message.id);
        object["role"] = json!(match (self.encoding, message.from_user) {
            (JsonEncoding::Tagged, true) => "user",
            (JsonEncoding::Tagged, false) => "agent",
            (_, true) => "ROLE_USER",
            (_, false) => "ROLE_AGENT",
        });
        let key = if self.encoding == JsonEncoding::Proto03 {
            "content"
        } else {
            "parts"
        };
        object[key] = message.parts.iter().map(|part| self.part(part)).collect();
        with_metadata(object, &message.metadata)
    }

    fn object(self, kind: &str, task_key: &str) -> Value {
        let kind = (self.encoding == JsonEncoding::Tagged).then_some(kind);
        present([
            ("kind", kind),
            (task_key, self.ids.task.as_deref()),
            ("contextId", self.ids.context.as_deref()),
        ])
    }

    fn status(self, status: &Status) -> Value {
        let mut object = present([
            ("state", Some(status.state.spelled(self.encoding))),
            ("timestamp", status.timestamp.as_deref()),
        ]);
        if let Some(message) = &status.message {
            object["message"] = self.message(message);
        }
        object
    }

    fn artifact(self, artifact: &Artifact) -> Value {
        let mut object = present([
            ("artifactId", Some(&*artifact.id)),
            ("name", artifact.name.as_deref()),
        ]);
        object["parts"] = artifact.parts.iter().map(|part| self.part(part)).collect();
        with_metadata(object, &artifact.metadata)
    }

    fn part(self, part: &Part) -> Value {
        // Before 1.0, data has to be an object.
        let object = |data: &Value| {
            if data.is_object() {
                data.clone()
            } else {
                json!({"value": data})
            }
        };
        match (part, self.encoding) {
            (Part::Text(text), JsonEncoding::Tagged) => json!({"kind": "text", "text": text}),
            (Part::Text(text), _) => json!({"text": text}),
            (Part::Data(data), JsonEncoding::Tagged) => {
                json!({"kind": "data", "data": object(data)})
            }
            (Part::Data(data), JsonEncoding::Proto03) => json!({"data": {"data": object(data)}}),
            (Part::Data(data), JsonEncoding::Proto10) => json!({"data": data}),
            (Part::RawData(data), _) => self.part(&Part::Data(data.parse().unwrap_or_default())),
            (Part::File(file), JsonEncoding::Tagged) => {
                json!({"kind": "file", "file": written_file(file, ["bytes", "uri", "name", "mimeType"])})
            }
            (Part::File(file), JsonEncoding::Proto03) => {
                json!({"file": written_file(file, ["fileWithBytes", "fileWithUri", "name", "mimeType"])})
            }
            (Part::File(file), JsonEncoding::Proto10) => {
                written_file(file, ["raw", "url", "filename", "mediaType"])
            }
        }
    }

    /// Writes a boolean field. Proto-JSON leaves out `false`.
    fn set_flag(self, object: &mut Value, key: &str, is_set: bool) {
        if is_set || self.encoding == JsonEncoding::Tagged {
            object[key] = is_set.into();
        }
    }
}

fn written_file(file: &File, [bytes_key, url_key, name_key, type_key]: [&str; 4]) -> Value {
    let (key, content) = match &file.content {
        FileContent::Bytes(bytes) => (bytes_key, BASE64.encode(bytes)),
        FileContent::Url(url) => (url_key, url.clone()),
        FileContent::Unreadable => (bytes_key, String::new()),
    };
    present([
        (key, Some(&*content)),
        (name_key, file.name.as_deref()),
        (type_key, file.media_type.as_deref()),
    ])
}

/// An object of the fields that have a value.
fn present<const N: usize>(fields: [(&str, Option<&str>); N]) -> Value {
    fields
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}

fn with_metadata(mut object: Value, metadata: &Map<String, Value>) -> Value {
    if !metadata.is_empty() {
        object["metadata"] = metadata.clone().into();
    }
    object
}

/// A JSON-RPC response. `member` is `result` or `error`.
pub fn envelope(id: &Value, member: &str, content: Value) -> Value {
    let fields = [
        ("jsonrpc", json!("2.0")),
        ("id", id.clone()),
        (member, content),
    ];
    Value::Object(
        fields
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect::<Map<_, _>>(),
    )
}
