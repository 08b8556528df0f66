//! Assembles the text that an application shows for the events that its client hands it.

use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::event::Kind;
use a2alab_wire::json::Json;
use indexmap::IndexMap;

use super::payload;

/// The text that an application shows: the artifacts; with no text in them, the bare Messages;
/// and else the last status's message.
///
/// For JavaScript, text is kept as it was escaped in JSON, which mends a surrogate pair that a
/// chunk border has split.
#[derive(Debug, Default)]
pub(super) struct ClientScreen {
    artifacts: IndexMap<String, String>,
    messages: String,
    status: String,
    pub is_javascript: bool,
}

/// An event that a client has accepted.
pub(super) enum ScreenUpdate {
    Task {
        /// The id and the text of each artifact.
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

impl ScreenUpdate {
    /// Reads the JSON of an event, with its text as `screen` keeps it.
    pub fn read(kind: Kind, json: Json<'_>, encoding: JsonEncoding, screen: &ClientScreen) -> Self {
        let status_text = || {
            let message = payload::status_message(json);
            message.map_or_else(String::new, |message| {
                screen.message_text(message, encoding)
            })
        };
        match kind {
            Kind::Task => {
                let artifacts = payload::listed(json, "artifacts");
                Self::Task {
                    artifacts: artifacts
                        .map(|artifact| screen.artifact_id_and_text(artifact))
                        .collect(),
                    status: status_text(),
                }
            }
            Kind::Status => Self::Status(status_text()),
            Kind::Artifact => {
                let (id, text) = json
                    .get("artifact")
                    .map(|artifact| screen.artifact_id_and_text(artifact))
                    .unwrap_or_default();
                let append = payload::is_set(json, "append");
                Self::Chunk { id, text, append }
            }
            _ => Self::Message(screen.message_text(json, encoding)),
        }
    }
}

impl ClientScreen {
    /// Returns whether `update` appends to an artifact that does not exist.
    pub fn is_orphan(&self, update: &ScreenUpdate) -> bool {
        match update {
            ScreenUpdate::Chunk { id, append, .. } => *append && !self.artifacts.contains_key(id),
            _ => false,
        }
    }

    pub fn apply(&mut self, update: ScreenUpdate) {
        match update {
            ScreenUpdate::Task { artifacts, status } => {
                self.status = status;
                if !artifacts.is_empty() {
                    self.artifacts = artifacts.into_iter().collect();
                }
            }
            ScreenUpdate::Message(text) => self.messages += &text,
            ScreenUpdate::Status(text) => self.status = text,
            ScreenUpdate::Chunk { id, text, append } => {
                if append {
                    *self.artifacts.entry(id).or_default() += &text;
                } else {
                    self.artifacts.insert(id, text);
                }
            }
        }
    }

    /// Returns the text of a message, or nothing if the user sent it.
    fn message_text(&self, message: Json<'_>, encoding: JsonEncoding) -> String {
        let is_from_user = message
            .get("role")
            .is_some_and(|role| matches!(&*role.to_text(), "user" | "ROLE_USER"));
        if is_from_user {
            return String::new();
        }
        self.parts_text(payload::message_parts(message, encoding))
    }

    fn artifact_id_and_text(&self, artifact: Json<'_>) -> (String, String) {
        let text = self.parts_text(payload::listed(artifact, "parts"));
        (payload::artifact_id(artifact), text)
    }

    fn parts_text<'a>(&self, parts: impl Iterator<Item = Json<'a>>) -> String {
        parts
            .filter_map(|part| part.get("text"))
            .map(|text| self.stored_text(text))
            .collect()
    }

    /// Converts a part's `text` to the form in which it is stored: still escaped, for JavaScript.
    fn stored_text(&self, text: Json<'_>) -> String {
        let raw = text.raw();
        if self.is_javascript {
            if let Some(escaped) = raw.strip_prefix('"').and_then(|raw| raw.strip_suffix('"')) {
                return escaped.to_owned();
            }
            if raw.contains('{') {
                return "[object Object]".to_owned();
            }
        }
        text.to_text().into_owned()
    }

    /// Returns the text of the artifacts, with a blank line between them.
    pub fn artifacts_text(&self) -> String {
        let texts = self.artifacts.values().map(String::as_str);
        let texts: Vec<_> = texts.filter(|text| !text.is_empty()).collect();
        texts.join("\n\n")
    }

    pub fn last_artifact_text(&self) -> String {
        let last = self.artifacts.last();
        last.map(|(_, text)| text.clone()).unwrap_or_default()
    }

    /// Returns the text that the application ends up showing.
    pub fn into_text(self) -> String {
        let text = [self.artifacts_text(), self.messages, self.status]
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
