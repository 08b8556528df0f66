//! Makes the timeline's row for an event.

use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Block, Body, Content, Delta, Kind, Target};

use crate::content::{ClassifiedContent, ClassifiedEvent};
use crate::text::secrets;
use crate::timeline::{RowContent, TimelineRow, ToolActivity};
use crate::transcript::{Transcript, state_name};

/// How much of a data part a row keeps.
const MAX_DATA_SIZE: usize = a2alab_wire::MIB;

/// Makes the row for an event that `transcript` has already taken in.
pub(super) fn of_event(
    event: &Event<'_>,
    classified: &ClassifiedEvent<'_>,
    transcript: &Transcript,
) -> TimelineRow {
    let mut pieces = Vec::with_capacity(classified.artifacts.len());
    for update in &classified.artifacts {
        let known = transcript.artifacts.get(&update.block.id);
        pieces.push(RowContent {
            artifact_id: Some(update.block.id.to_string()),
            artifact_name: known.and_then(|known| known.name.clone()),
            running_length: known.map_or(0, |known| known.characters),
            ..piece(Some(update.sent), &update.content)
        });
    }

    let message = event.contents().find(|content| {
        matches!(
            content.target,
            Target::Message { .. } | Target::Reasoning | Target::Progress
        )
    });
    let mut outside_artifacts = piece(message, &classified.message);
    if message.is_some_and(Content::is_from_user) {
        outside_artifacts.flags.push("user");
    }
    if message.is_some() || !outside_artifacts.tools.is_empty() {
        pieces.reserve_exact(1);
        pieces.push(outside_artifacts);
    }
    if !event.kind.is_reply() {
        let text = event.error().map_or(event.text, |error| &error.message);
        pieces.reserve_exact(1);
        pieces.push(RowContent {
            text: text.to_owned(),
            ..RowContent::default()
        });
    }

    // The type of a named event says what these flags would.
    let has_flag = |flag: fn(&Block<'_>) -> bool| {
        event.name.is_none() && classified.artifacts.iter().any(|update| flag(update.block))
    };
    TimelineRow {
        number: event.number,
        at: event.at,
        kind: event.kind,
        task_id: event.task_id.map(str::to_owned),
        state: event
            .status
            .map(|status| state_name(status.state, &status.name.value)),
        append: has_flag(|block| block.appends),
        last_chunk: has_flag(|block| block.is_last),
        is_final: event.a2a.is_some_and(|a2a| a2a.is_final.is_set),
        labels: labels(event),
        pieces,
        approval: event.approval().cloned().map(Box::new),
    }
}

/// Names the event's type, or what a model's chunk carries besides content, so that no row is blank.
fn labels(event: &Event<'_>) -> Vec<&'static str> {
    if let Some(name) = event.name {
        return vec![name];
    }
    if event.kind != Kind::Chunk {
        return Vec::new();
    }
    if event.deltas.is_empty() {
        return vec!["no content"];
    }
    let mut labels = Vec::new();
    for delta in event.deltas {
        match delta {
            Delta::Tool(tool) if tool.name.is_empty() => labels.push("tool arguments"),
            Delta::Finish(reason) => labels.extend(["finish", reason.name()]),
            Delta::Usage(_) => labels.push("usage"),
            _ => {}
        }
    }
    labels.dedup();
    labels
}

fn piece(sent: Option<&Content<'_>>, content: &ClassifiedContent<'_>) -> RowContent {
    let parts = sent.map_or(&[][..], |sent| &sent.parts);
    // Only the first piece of a streamed call has its name.
    let named_tools = content.tools.iter().filter(|tool| !tool.name.is_empty());
    let mut piece = RowContent {
        flags: content.flags.iter().map(|channel| channel.name()).collect(),
        parts: parts.len(),
        tools: named_tools
            .map(|tool| ToolActivity {
                name: secrets::masked(&tool.name),
                is_result: tool.is_result,
            })
            .collect(),
        ..RowContent::default()
    };
    for part in parts {
        match &part.body {
            Body::Text(text) => piece.text.push_str(text),
            Body::Data(data) => piece.data.push(on_one_line(data.raw())),
            Body::File(file) => piece
                .files
                .push(file.name().as_deref().unwrap_or("unnamed").to_owned()),
        }
    }
    piece
}

/// Returns the start of a data part's JSON, without its line breaks and indentation.
fn on_one_line(json: &str) -> String {
    let (start, rest) = json.split_at(json.floor_char_boundary(MAX_DATA_SIZE));
    let ellipsis = if rest.is_empty() { "" } else { "…" };
    start
        .lines()
        .map(str::trim_ascii)
        .chain([ellipsis])
        .collect()
}
