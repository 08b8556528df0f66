//! Summarizes what a stream was made of, without its ids and chunk borders.

use std::collections::BTreeMap;

use a2alab_wire::event::Kind;
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::timeline::{RowContent, TimelineRow};

/// A summary of a stream that is the same for two runs that behave alike.
#[derive(Debug, Default)]
pub struct Profile {
    pub counts: StreamCounts,
    /// The updates and characters of the artifacts of each name.
    pub by_name: BTreeMap<String, (usize, usize)>,
    /// States, tools and artifacts, in the order in which they appeared.
    pub shape: Vec<String>,
}

/// An artifact that a Task brings for the first time counts as one update.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Counts")]
pub struct StreamCounts {
    /// Distinct artifacts.
    pub artifacts: usize,
    pub artifact_updates: usize,
    /// Of text in all artifact updates, so a restated answer counts twice.
    pub characters: usize,
    /// Artifact updates that are flagged as narration.
    pub narration_events: usize,
    /// Artifact updates that are flagged as the answer.
    pub final_answer_events: usize,
}

impl Profile {
    pub fn of(rows: &[TimelineRow]) -> Self {
        let mut profile = Self::default();
        let mut artifact_ids = HashSet::default();
        let mut seen_content = HashSet::default();
        let mut last_state = None;
        for row in rows {
            for piece in &row.pieces {
                if let Some(id) = &piece.artifact_id {
                    let is_new = artifact_ids.insert(id);
                    if is_new || row.kind == Kind::Artifact {
                        profile.count_update(piece);
                    }
                }
                for tool in &piece.tools {
                    let what = if tool.is_result { "result" } else { "call" };
                    profile.push_step(format!("tool {what}: {}", tool.name));
                }
                if let Some(step) = content_step(row, piece)
                    && seen_content.insert(step.clone())
                {
                    profile.shape.push(step);
                }
            }
            if let Some(state) = &row.state
                && last_state != Some(state)
            {
                last_state = Some(state);
                profile.push_step(format!("state: {state}"));
            }
        }
        profile.counts.artifacts = artifact_ids.len();
        profile
    }

    fn count_update(&mut self, piece: &RowContent) {
        let characters = piece.text.chars().count();
        self.counts.artifact_updates += 1;
        self.counts.characters += characters;
        self.counts.narration_events += usize::from(piece.flags.contains(&"narration"));
        self.counts.final_answer_events += usize::from(piece.flags.contains(&"answer"));
        let (updates, total_characters) =
            self.by_name.entry(name_of(piece).to_owned()).or_default();
        *updates += 1;
        *total_characters += characters;
    }

    /// Adds a step to the shape, unless it repeats the last one.
    fn push_step(&mut self, step: String) {
        if self.shape.last() != Some(&step) {
            self.shape.push(step);
        }
    }
}

fn name_of(piece: &RowContent) -> &str {
    piece.artifact_name.as_deref().unwrap_or("(unnamed)")
}

/// Describes a piece of content as a step of the shape. Tools and the user's text give none.
fn content_step(row: &TimelineRow, piece: &RowContent) -> Option<String> {
    if !piece.tools.is_empty() || piece.flags.contains(&"user") {
        return None;
    }
    let mut step = if piece.artifact_id.is_some() {
        format!("artifact: {}", name_of(piece))
    } else if matches!(row.kind, Kind::Task | Kind::Status) {
        "status message".to_owned()
    } else {
        row.kind.to_string()
    };
    if !piece.flags.is_empty() {
        step = format!("{step} ({})", piece.flags.join(", "));
    }
    Some(step)
}
