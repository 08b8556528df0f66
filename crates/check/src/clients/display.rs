//! The text that an application shows for the events that its client hands it.

use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::event::Kind;
use a2alab_wire::json::Json;
use indexmap::IndexMap;

use super::validation::field;

/// Shows the artifacts; with no text in them, the bare Messages; and else the last status's message.
///
/// For JavaScript, text is kept as it was escaped in JSON, which mends a surrogate pair that a chunk
/// border has split.
#[derive(Debug, Default)]
pub(super) struct Display {
    artifacts: IndexMap<String, String>,
    messages: String,
    status: String,
    pub is_javascript: bool,
}

/// An event that a client has accepted.
pub(super) enum Update {
    Task {
        artifacts: Vec<(String, String)>,
        status: String,
    },
    Message(String),
    Status(String),
    Chunk {
        id: String,
        text: String,
        append: bool,
    },
}

impl Update {
    pub fn read(kind: Kind, json: Json<'_>, shape: JsonEncoding, display: &Display) -> Self {
        let text_of = |owner: Option<Json<'_>>, key: &str| -> String {
            let parts = owner
                .and_then(|owner| owner.get(key))
                .into_iter()
                .flat_map(Json::items);
            parts
                .filter_map(|part| part.get("text"))
                .map(|text| display.escaped(text))
                .collect()
        };
        let message = |json: Option<Json<'_>>| {
            let is_users = |json: &Json<'_>| {
                json.get("role")
                    .is_some_and(|role| matches!(&*role.to_text(), "user" | "ROLE_USER"))
            };
            text_of(
                json.filter(|json| !is_users(json)),
                if shape == JsonEncoding::Proto03 {
                    "content"
                } else {
                    "parts"
                },
            )
        };
        let artifact = |json: Option<Json<'_>>| {
            let id = json
                .and_then(|json| field(json, "artifactId"))
                .map(Json::to_text);
            (id.unwrap_or_default().into_owned(), text_of(json, "parts"))
        };
        let status = || message(json.get("status").and_then(|status| status.get("message")));
        match kind {
            Kind::Task => {
                let artifacts = json
                    .get("artifacts")
                    .into_iter()
                    .flat_map(Json::items)
                    .map(Some)
                    .map(artifact)
                    .collect();
                Self::Task {
                    artifacts,
                    status: status(),
                }
            }
            Kind::Status => Self::Status(status()),
            Kind::Artifact => {
                let (id, text) = artifact(json.get("artifact"));
                Self::Chunk {
                    id,
                    text,
                    append: json
                        .get("append")
                        .is_some_and(|flag| matches!(&*flag.to_text(), "true" | "1")),
                }
            }
            _ => Self::Message(message(Some(json))),
        }
    }
}

impl Display {
    /// Whether `update` appends to an artifact that does not exist.
    pub fn is_orphan(&self, update: &Update) -> bool {
        matches!(update, Update::Chunk { id, append: true, .. } if !self.artifacts.contains_key(id))
    }

    pub fn apply(&mut self, update: Update) {
        match update {
            Update::Task { artifacts, status } => {
                self.status = status;
                if !artifacts.is_empty() {
                    self.artifacts = artifacts.into_iter().collect();
                }
            }
            Update::Message(text) => self.messages += &text,
            Update::Status(text) => self.status = text,
            Update::Chunk {
                id,
                text,
                append: true,
            } => *self.artifacts.entry(id).or_default() += &text,
            Update::Chunk {
                id,
                text,
                append: false,
            } => _ = self.artifacts.insert(id, text),
        }
    }

    fn escaped(&self, text: Json<'_>) -> String {
        match text
            .raw()
            .strip_prefix('"')
            .and_then(|raw| raw.strip_suffix('"'))
        {
            Some(raw) if self.is_javascript => raw.to_owned(),
            None if self.is_javascript && text.raw().contains('{') => "[object Object]".to_owned(),
            _ => text.to_text().into_owned(),
        }
    }

    pub fn text(self) -> String {
        let artifacts: Vec<_> = self
            .artifacts
            .into_values()
            .filter(|text| !text.is_empty())
            .collect();
        let text = [artifacts.join("\n\n"), self.messages, self.status]
            .into_iter()
            .find(|text| !text.is_empty())
            .unwrap_or_default();
        if self.is_javascript {
            a2alab_wire::json::unescape(&text)
        } else {
            text
        }
    }
}
