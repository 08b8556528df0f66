//! A line for one event, as timelines and accumulation tables show it.

use std::time::Duration;

use a2alab_wire::event::{Approval, Artifact, Body, Event, Kind, Part};
use a2alab_wire::json::Json;
use a2alab_wire::state::State;
use indexmap::IndexMap;

use crate::content::{ClassifiedEvent, Content};
use crate::transcript::Transcript;

#[derive(Clone, Debug, PartialEq)]
pub struct TimelineRow {
    pub number: u32,
    pub at: Option<Duration>,
    pub kind: Kind,
    pub task_id: Option<String>,
    /// As it was written, if it is no A2A state.
    pub state: Option<String>,
    pub append: bool,
    pub last_chunk: bool,
    pub is_final: bool,
    pub pieces: Vec<Piece>,
    pub approval: Option<Box<Approval>>,
}

/// One message or artifact of an event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Piece {
    pub artifact_id: Option<String>,
    pub artifact_name: Option<String>,
    /// What its flags say it is: `answer`, `narration`, `thought`, `tool`, `plan`, `error` or `user`.
    pub flags: Vec<&'static str>,
    pub parts: usize,
    pub text: String,
    /// Each data part as JSON.
    pub data: Vec<String>,
    pub files: Vec<String>,
    pub tools: Vec<ToolActivity>,
    /// The characters that the artifact holds after this event.
    pub running_length: usize,
}

impl Piece {
    /// The artifact's name, or its id if it has none.
    pub fn artifact(&self) -> Option<&str> {
        self.artifact_name
            .as_deref()
            .or(self.artifact_id.as_deref())
    }

    fn new(parts: &[Part<'_>], content: &Content<'_>) -> Self {
        let flags = content.flags.iter().map(|channel| channel.name()).collect();
        let mut piece = Self {
            flags,
            parts: parts.len(),
            tools: content.tools.clone(),
            ..Self::default()
        };
        for part in parts {
            match &part.body {
                Body::Text(text) => piece.text.push_str(text),
                Body::Data(data) => piece
                    .data
                    .push(data.raw().lines().map(str::trim_ascii).collect()),
                Body::File(file) => piece
                    .files
                    .push(file.name().as_deref().unwrap_or("unnamed").to_owned()),
            }
        }
        piece
    }
}

impl TimelineRow {
    /// `after` has already taken the event in.
    pub(crate) fn new(event: &Event<'_>, sorted: &ClassifiedEvent<'_>, after: &Transcript) -> Self {
        let mut pieces = Vec::new();
        for (artifact, content) in event.artifacts.iter().zip(&sorted.artifacts) {
            let known = after.artifacts.get(&artifact.id.value);
            pieces.push(Piece {
                artifact_id: Some(artifact.id.value.to_string()),
                artifact_name: known.and_then(|known| known.name.clone()),
                running_length: known.map_or(0, |known| known.characters),
                ..Piece::new(&artifact.parts, content)
            });
        }
        if event.message.is_some() || !sorted.message.tools.is_empty() {
            let mut piece = Piece::new(
                event.message.as_ref().map_or(&[], |message| &message.parts),
                &sorted.message,
            );
            piece.flags.extend(
                event
                    .message
                    .iter()
                    .filter(|message| message.from_user)
                    .map(|_| "user"),
            );
            pieces.push(piece);
        }
        if !event.kind.is_a2a() {
            let text = event
                .error
                .as_ref()
                .map_or(event.text, |error| &error.message);
            pieces.push(Piece {
                text: text.to_owned(),
                ..Piece::default()
            });
        }
        Self {
            number: event.number,
            at: event.at,
            kind: event.kind,
            task_id: event.task_id.as_ref().map(|id| id.value.to_string()),
            state: event
                .status
                .as_ref()
                .map(|status| state_name(status.state, &status.name.value)),
            append: event.append.is_set,
            last_chunk: event.last_chunk.is_set,
            is_final: event.is_final.is_set,
            pieces,
            approval: event.approval.clone(),
        }
    }
}

pub fn pieces(entries: &[TimelineRow]) -> impl Iterator<Item = (&TimelineRow, &Piece)> {
    entries
        .iter()
        .flat_map(|entry| entry.pieces.iter().map(move |piece| (entry, piece)))
}

/// Each artifact's updates, in the order in which the artifacts first appeared.
pub fn by_artifact(entries: &[TimelineRow]) -> impl Iterator<Item = Vec<(&TimelineRow, &Piece)>> {
    let mut updates: IndexMap<&str, Vec<_>> = IndexMap::new();
    for (entry, piece) in pieces(entries) {
        if let Some(id) = &piece.artifact_id {
            updates.entry(id).or_default().push((entry, piece));
        }
    }
    updates.into_values()
}

/// The 0.3 spelling, or the name as written if no version has it.
pub(crate) fn state_name(state: State, written: &str) -> String {
    if state == State::Unknown && written != "TASK_STATE_UNSPECIFIED" {
        written.to_owned()
    } else {
        state.to_string()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolActivity {
    pub name: String,
    /// A result rather than a call.
    pub is_result: bool,
}

impl ToolActivity {
    pub(crate) fn read(data: Option<Json<'_>>, metadata: Option<Json<'_>>) -> Self {
        let nested = metadata.and_then(|metadata| metadata.get("tool_call"));
        let results = data.and_then(|data| data.get("tool_results"));
        let listed = results
            .or(data.and_then(|data| data.get("tool_calls")))
            .and_then(|list| list.items().next());
        let sources = || [listed, data, nested, metadata].into_iter().flatten();
        let name = sources().find_map(|json| {
            ["name", "tool_name", "toolName"]
                .iter()
                .find_map(|key| json.get(key))
        });
        let is_result = sources().flat_map(Json::members).any(|(key, value)| {
            matches!(&*key, "response" | "result" | "output" | "tool_results")
                || ((key.ends_with("type") || key == "status") && names_a_result(&value.to_text()))
        });
        Self {
            name: name.map_or("tool".into(), Json::to_text).into_owned(),
            is_result,
        }
    }

    /// For a notice such as `tool_notification_end`, described as "Tool call completed: search".
    pub(crate) fn announced_by(artifact: &Artifact<'_>) -> Self {
        let mut activity = Self::read(None, artifact.metadata);
        if let Some((_, name)) = artifact
            .description
            .as_deref()
            .and_then(|text| text.rsplit_once(": "))
        {
            name.clone_into(&mut activity.name);
        }
        activity.is_result |= artifact.name.as_deref().is_some_and(names_a_result);
        activity
    }
}

fn names_a_result(label: &str) -> bool {
    ["response", "result", "completed", "_end"]
        .iter()
        .any(|ending| label.ends_with(ending))
}
