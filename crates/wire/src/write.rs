//! Writes A2A objects in each of the three shapes.

use serde_json::{Map, Value, json};

use crate::protocol::Shape;
use crate::state::State;

#[derive(Clone, Debug, Default)]
pub struct Ids {
    pub task: Option<String>,
    pub context: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub id: String,
    pub from_user: bool,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub state: State,
    pub message: Option<Message>,
    pub timestamp: String,
}

#[derive(Clone, Debug)]
pub struct Artifact {
    pub id: String,
    pub name: String,
    pub texts: Vec<String>,
    /// Metadata keys that are set to `true`.
    pub flags: &'static [&'static str],
}

#[derive(Clone, Debug)]
pub enum Item {
    Task { status: Status, artifacts: Vec<Artifact>, history: Vec<Message> },
    Message(Message),
    Status(Status),
    Artifact { artifact: Artifact, append: bool, last_chunk: bool },
}

/// Writes the objects of one task.
#[derive(Clone, Copy, Debug)]
pub struct Writer<'a> {
    pub shape: Shape,
    pub ids: &'a Ids,
}

impl Writer<'_> {
    /// A stream item or a send result, without any JSON-RPC envelope.
    pub fn item(self, item: &Item) -> Value {
        let (wrapper, object) = match item {
            Item::Task { status, artifacts, history } => {
                let mut task = self.object("task", "id");
                task["status"] = self.status(status);
                if !artifacts.is_empty() {
                    task["artifacts"] = artifacts.iter().map(|artifact| self.artifact(artifact)).collect();
                }
                task["history"] = history.iter().map(|message| self.message(message)).collect();
                ("task", task)
            }
            Item::Message(message) => ("message", self.message(message)),
            Item::Status(status) => {
                let mut update = self.object("status-update", "taskId");
                update["status"] = self.status(status);
                if self.shape != Shape::Proto10 {
                    self.set_flag(&mut update, "final", status.state.ends_turn());
                }
                ("statusUpdate", update)
            }
            Item::Artifact { artifact, append, last_chunk } => {
                let mut update = self.object("artifact-update", "taskId");
                update["artifact"] = self.artifact(artifact);
                self.set_flag(&mut update, "append", *append);
                self.set_flag(&mut update, "lastChunk", *last_chunk);
                ("artifactUpdate", update)
            }
        };
        if self.shape == Shape::Tagged { object } else { Value::from_iter([(wrapper, object)]) }
    }

    pub fn message(self, message: &Message) -> Value {
        let mut object = self.object("message", "taskId");
        object["messageId"] = json!(message.id);
        object["role"] = json!(match (self.shape, message.from_user) {
            (Shape::Tagged, true) => "user",
            (Shape::Tagged, false) => "agent",
            (_, true) => "ROLE_USER",
            (_, false) => "ROLE_AGENT",
        });
        let key = if self.shape == Shape::Proto03 { "content" } else { "parts" };
        object[key] = Value::Array(vec![self.part(&message.text)]);
        object
    }

    fn object(self, kind: &str, task_key: &str) -> Value {
        let kind = (self.shape == Shape::Tagged).then_some(kind);
        let fields = [
            ("kind", kind),
            (task_key, self.ids.task.as_deref()),
            ("contextId", self.ids.context.as_deref()),
        ];
        fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    fn status(self, status: &Status) -> Value {
        let mut object = json!({"state": status.state.spelled(self.shape), "timestamp": status.timestamp});
        if let Some(message) = &status.message {
            object["message"] = self.message(message);
        }
        object
    }

    fn artifact(self, artifact: &Artifact) -> Value {
        let mut object = json!({"artifactId": artifact.id, "name": artifact.name});
        object["parts"] = artifact.texts.iter().map(|text| self.part(text)).collect();
        if !artifact.flags.is_empty() {
            object["metadata"] = artifact.flags.iter().map(|flag| (*flag, true)).collect();
        }
        object
    }

    fn part(self, text: &str) -> Value {
        if self.shape == Shape::Tagged {
            json!({"kind": "text", "text": text})
        } else {
            json!({"text": text})
        }
    }

    /// Proto-JSON leaves out `false`.
    fn set_flag(self, object: &mut Value, key: &str, is_set: bool) {
        if is_set || self.shape == Shape::Tagged {
            object[key] = is_set.into();
        }
    }
}

/// A JSON-RPC response. `member` is `result` or `error`.
pub fn envelope(id: &Value, member: &str, content: Value) -> Value {
    let fields = [("jsonrpc", json!("2.0")), ("id", id.clone()), (member, content)];
    Value::Object(fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>())
}
