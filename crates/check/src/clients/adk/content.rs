//! Turns the parts of one event into the text that ADK gives a model.

use std::borrow::Cow;

use a2alab_wire::json::Json;
use foldhash::HashSet;

use crate::clients::payload;
use crate::clients::validation::field;

/// The most characters of a file's name or media type that ADK quotes.
const MAX_QUOTED: usize = 128;

/// The parts of one event, as ADK converts them.
#[derive(Default)]
pub(super) struct Content<'a> {
    parts: Vec<Json<'a>>,
    /// All of it counts as reasoning, which the model is not given.
    pub is_thought: bool,
    /// It came with a state that waits for the user.
    pub asks_the_user: bool,
}

/// The calls that the remote agent waits on. A tool cannot answer them.
#[derive(Default)]
pub(super) struct PendingCalls {
    ids: HashSet<String>,
    has_question: bool,
}

impl PendingCalls {
    pub fn any(&self) -> bool {
        self.has_question || !self.ids.is_empty()
    }

    /// Notes a part that starts or answers a long-running call. Returns whether it starts one.
    fn note(&mut self, part: Json<'_>) -> bool {
        let id = || data_text(part, "id").unwrap_or_default().into_owned();
        match adk_type(part).as_deref() {
            Some("function_call") if is_flagged(part, "adk_is_long_running") => {
                self.ids.insert(id());
                return true;
            }
            Some("function_response") => _ = self.ids.remove(&id()),
            _ => {}
        }
        false
    }
}

impl<'a> Content<'a> {
    pub fn of(parts: impl Iterator<Item = Json<'a>>) -> Self {
        Self {
            parts: parts.collect(),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.parts.extend(other.parts);
    }

    /// Returns the text for the model, a part to a line, and notes the calls that now wait.
    pub fn into_text(self, pending: &mut PendingCalls) -> String {
        let mut starts_a_call = false;
        for &part in &self.parts {
            starts_a_call |= pending.note(part);
        }
        if self.asks_the_user && !starts_a_call {
            pending.has_question |= self.parts.iter().copied().any(is_a_prompt);
        }
        let texts = self
            .parts
            .into_iter()
            .filter(|part| !self.is_thought && !is_flagged(*part, "adk_thought"))
            .filter_map(text_of)
            .filter(|text| !text.is_empty());
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// Returns whether Python takes a value for true.
pub(super) fn is_truthy(value: Json<'_>) -> bool {
    !matches!(value.raw(), "false" | "0" | "\"\"" | "[]" | "{}")
}

/// Returns whether ADK makes a question of a part: one with text, or data that has its own `data`.
fn is_a_prompt(part: Json<'_>) -> bool {
    let prompt = part.get("text").or_else(|| part.get("data")?.get("data"));
    prompt.is_some_and(is_truthy)
}

/// Returns a part's text. Data has none, unless it is code or its output.
fn text_of(part: Json<'_>) -> Option<Cow<'_, str>> {
    if let Some(text) = part.get("text") {
        return Some(text.to_text());
    }
    match adk_type(part).as_deref() {
        Some("executable_code") => data_text(part, "code"),
        Some("code_execution_result") => {
            let output = data_text(part, "output")?;
            Some(output.trim_end_matches('\n').to_owned().into())
        }
        _ => file_notice(part).map(Cow::Owned),
    }
}

/// Returns what stands for a file that is given by its address, which ADK does not load.
fn file_notice(part: Json<'_>) -> Option<String> {
    let file = part.get("file").unwrap_or(part);
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| field(file, key));
    first_of(&["url", "uri", "fileWithUri"])?;
    let name = quoted(first_of(&["filename", "name"]));
    let media_type = quoted(first_of(&["mediaType", "mimeType"]));
    Some(format!(
        r#"[A2A file reference not loaded: name="{name}", mime="{media_type}"]"#
    ))
}

fn quoted(value: Option<Json<'_>>) -> String {
    let text = value.map(Json::to_text).unwrap_or_default();
    let clean = text.replace(['"', '\\'], "").replace(char::is_control, " ");
    clean.trim().chars().take(MAX_QUOTED).collect()
}

fn adk_type(part: Json<'_>) -> Option<Cow<'_, str>> {
    part.get("metadata")?.get("adk_type")?.as_str()
}

fn is_flagged(part: Json<'_>, flag: &str) -> bool {
    let metadata = part.get("metadata");
    metadata.is_some_and(|metadata| payload::is_set(metadata, flag))
}

fn data_text<'a>(part: Json<'a>, key: &str) -> Option<Cow<'a, str>> {
    part.get("data")?.get(key)?.as_str()
}
