//! Reads Agent Shaker's tasks and status updates.

use super::{CANCELED, state};
use crate::event::{Block, Delta, Kind, Part, Target};
use crate::json::Json;
use crate::protocols::adapter::{EventReader, JsonEvent, Reading};
use crate::state::State;

/// Turns Agent Shaker's events into deltas.
pub(super) struct ShakerReader;

impl EventReader for ShakerReader {
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        let status = root.get("status")?;
        let result = root.get("result");
        let content = result.and_then(|result| result.get("content"));
        let state = match state(&status.as_str()?)? {
            _ if event.sse_name == b"cancelled" => State::Canceled,
            _ if event.sse_name == b"failed" => State::Failed,
            State::Failed if content.is_some_and(|text| text.to_text() == CANCELED) => {
                State::Canceled
            }
            state => state,
        };
        let timestamp = root.get("updated_at").or(root.get("created_at"));
        let mut deltas = vec![Delta::state(
            state,
            status.span(),
            timestamp.map(Json::to_text),
        )];

        if let Some(prompt) = root
            .get("message")
            .and_then(|message| message.get("content"))
        {
            deltas.push(Delta::content(
                Target::History { from_user: true },
                vec![text_part(prompt)],
            ));
        }
        let mut parts = Vec::from_iter(content.map(text_part));
        let mut target = Target::Message {
            id: None,
            from_user: false,
        };
        if state == State::Completed {
            target = Target::Block(Block {
                id: "result".into(),
                name: Some("result"),
                ..Block::default()
            });
            if let Some(data) = result.and_then(|result| result.get("data")) {
                parts.push(Part::of_data(data));
            }
        }
        if !parts.is_empty() {
            deltas.push(Delta::content(target, parts));
        }

        let is_task = root.get("id").is_some() || root.get("created_at").is_some();
        let kind = if is_task { Kind::Task } else { Kind::Status };
        Some(Reading {
            task_id: root.get("id").or(root.get("task_id")).map(Json::to_text),
            ..Reading::new(kind, deltas)
        })
    }
}

fn text_part(json: Json<'_>) -> Part<'_> {
    Part::of_text(json.to_text(), json)
}
