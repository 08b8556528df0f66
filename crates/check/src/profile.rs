//! Summarizes what a stream was made of, without its ids and chunk borders.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use a2alab_wire::event::Kind;
use foldhash::HashSet;
use foldhash::quality::FixedState;
use schemars::JsonSchema;
use serde::Serialize;

use crate::timeline::{RowContent, TimelineRow};

/// The most steps in a shape, and the most names that are counted apart.
const MAX_ENTRIES: usize = 10_000;
const OTHER_NAMES: &str = "(other names)";

/// A summary of a stream that is the same for two runs that behave alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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

/// Makes a [`Profile`] a row at a time.
#[derive(Debug, Default)]
pub(crate) struct ProfileBuilder {
    profile: Profile,
    /// The hashes of the artifacts' ids.
    artifacts: HashSet<u64>,
    seen_content: HashSet<String>,
    last_state: Option<String>,
}

impl ProfileBuilder {
    pub fn of(rows: &[TimelineRow]) -> Self {
        let mut builder = Self::default();
        for row in rows {
            builder.add(row);
        }
        builder
    }

    pub fn add(&mut self, row: &TimelineRow) {
        let profile = &mut self.profile;
        for piece in &row.pieces {
            if let Some(id) = &piece.artifact_id {
                let is_new = self.artifacts.insert(FixedState::default().hash_one(id));
                if is_new || row.kind == Kind::Artifact {
                    profile.count_update(piece);
                }
            }
            for tool in &piece.tools {
                let what = if tool.is_result { "result" } else { "call" };
                profile.push_step(format!("tool {what}: {}", tool.name));
            }
            if profile.shape.len() < MAX_ENTRIES
                && let Some(step) = content_step(row, piece)
                && self.seen_content.insert(step.clone())
            {
                profile.shape.push(step);
            }
        }
        if let Some(state) = &row.state
            && self.last_state != row.state
        {
            self.last_state = Some(state.clone());
            profile.push_step(format!("state: {state}"));
        }
    }

    pub fn finish(mut self) -> Profile {
        self.profile.counts.artifacts = self.artifacts.len();
        self.profile
    }
}

impl Profile {
    pub fn of(rows: &[TimelineRow]) -> Self {
        ProfileBuilder::of(rows).finish()
    }

    fn count_update(&mut self, piece: &RowContent) {
        let characters = piece.text.chars().count();
        self.counts.artifact_updates += 1;
        self.counts.characters += characters;
        self.counts.narration_events += usize::from(piece.flags.contains(&"narration"));
        self.counts.final_answer_events += usize::from(piece.flags.contains(&"answer"));
        let mut name = name_of(piece);
        if self.by_name.len() >= MAX_ENTRIES && !self.by_name.contains_key(name) {
            name = OTHER_NAMES;
        }
        let (updates, total_characters) = self.by_name.entry(name.to_owned()).or_default();
        *updates += 1;
        *total_characters += characters;
    }

    /// Adds a step to the shape, unless it repeats the last one.
    fn push_step(&mut self, step: String) {
        if self.shape.len() < MAX_ENTRIES && self.shape.last() != Some(&step) {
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
