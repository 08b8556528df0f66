//! What a stream was made of, with its ids and chunk borders left out.

use std::collections::BTreeMap;

use a2alab_wire::event::Kind;
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::timeline::{Piece, TimelineRow};

#[derive(Debug, Default)]
pub struct Profile {
    pub counts: Counts,
    /// The updates and characters of the artifacts of each name.
    pub by_name: BTreeMap<String, (usize, usize)>,
    /// States, tools and artifacts, in the order in which they appeared.
    pub shape: Vec<String>,
}

/// An artifact that a Task brings for the first time counts as one update.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Counts {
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
    pub fn of(entries: &[TimelineRow]) -> Self {
        let (mut profile, mut ids, mut steps) =
            (Self::default(), HashSet::default(), HashSet::default());
        let mut state = None;
        for entry in entries {
            for piece in &entry.pieces {
                if piece
                    .artifact_id
                    .as_ref()
                    .is_some_and(|id| ids.insert(id) || entry.kind == Kind::Artifact)
                {
                    profile.count(piece);
                }
                for tool in &piece.tools {
                    profile.step(format!(
                        "tool {}: {}",
                        if tool.is_result { "result" } else { "call" },
                        tool.name
                    ));
                }
                profile
                    .shape
                    .extend(content_step(entry, piece).filter(|step| steps.insert(step.clone())));
            }
            if let Some(new) = entry
                .state
                .as_ref()
                .filter(|new| state.replace(*new) != Some(*new))
            {
                profile.step(format!("state: {new}"));
            }
        }
        profile.counts.artifacts = ids.len();
        profile
    }

    fn count(&mut self, piece: &Piece) {
        let characters = piece.text.chars().count();
        self.counts.artifact_updates += 1;
        self.counts.characters += characters;
        self.counts.narration_events += usize::from(piece.flags.contains(&"narration"));
        self.counts.final_answer_events += usize::from(piece.flags.contains(&"answer"));
        let named = self.by_name.entry(name_of(piece).to_owned()).or_default();
        *named = (named.0 + 1, named.1 + characters);
    }

    fn step(&mut self, step: String) {
        if self.shape.last() != Some(&step) {
            self.shape.push(step);
        }
    }
}

fn name_of(piece: &Piece) -> &str {
    piece.artifact_name.as_deref().unwrap_or("(unnamed)")
}

fn content_step(entry: &TimelineRow, piece: &Piece) -> Option<String> {
    let what = match entry.kind {
        _ if !piece.tools.is_empty() || piece.flags.contains(&"user") => return None,
        _ if piece.artifact_id.is_some() => format!("artifact: {}", name_of(piece)),
        Kind::Task | Kind::Status => "status message".to_owned(),
        kind => kind.to_string(),
    };
    Some(if piece.flags.is_empty() {
        what
    } else {
        format!("{what} ({})", piece.flags.join(", "))
    })
}
