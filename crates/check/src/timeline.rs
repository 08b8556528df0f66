//! A line for one event, as timelines and accumulation tables show it.

use std::time::Duration;

use a2alab_wire::event::{Approval, Kind};
use indexmap::IndexMap;

/// One event, as timelines and accumulation tables show it.
#[derive(Clone, Debug, PartialEq)]
pub struct TimelineRow {
    pub number: u32,
    pub at: Option<Duration>,
    pub kind: Kind,
    pub task_id: Option<String>,
    /// The state in the 0.3 spelling, or as it was written if it is no A2A state.
    pub state: Option<String>,
    pub append: bool,
    pub last_chunk: bool,
    pub is_final: bool,
    /// What the event carries that is not content, such as `usage`.
    pub labels: Vec<&'static str>,
    pub pieces: Vec<RowContent>,
    pub approval: Option<Box<Approval>>,
}

/// One message or artifact of an event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowContent {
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

impl TimelineRow {
    /// Returns the piece that stands for the event in one line: the last with text, or else the last.
    pub fn main_piece(&self) -> Option<&RowContent> {
        let with_text = self.pieces.iter().rfind(|piece| !piece.text.is_empty());
        with_text.or(self.pieces.last())
    }

    /// Returns roughly how many bytes of memory the row takes.
    pub(crate) fn size(&self) -> usize {
        let pieces: usize = self.pieces.iter().map(RowContent::size).sum();
        size_of::<Self>() + size_of_texts(self.task_id.iter().chain(&self.state)) + pieces
    }
}

fn size_of_texts<'a>(texts: impl Iterator<Item = &'a String>) -> usize {
    /// What an allocation takes beside its bytes.
    const OVERHEAD: usize = 24;
    texts.map(|text| text.len() + OVERHEAD).sum()
}

impl RowContent {
    /// Whether some of its text or data may have been masked.
    pub(crate) fn has_mask(&self) -> bool {
        self.data
            .iter()
            .chain([&self.text])
            .any(|text| text.contains('*'))
    }

    fn size(&self) -> usize {
        let names = self.artifact_id.iter().chain(&self.artifact_name);
        let tools = self.tools.iter().map(|tool| &tool.name);
        let content = self.data.iter().chain(&self.files).chain([&self.text]);
        size_of::<Self>() + size_of_texts(names.chain(tools).chain(content))
    }

    /// The artifact's name, or its id if it has none.
    pub fn artifact(&self) -> Option<&str> {
        self.artifact_name
            .as_deref()
            .or(self.artifact_id.as_deref())
    }
}

pub fn pieces(rows: &[TimelineRow]) -> impl Iterator<Item = (&TimelineRow, &RowContent)> {
    rows.iter()
        .flat_map(|row| row.pieces.iter().map(move |piece| (row, piece)))
}

/// Each artifact's updates, in the order in which the artifacts first appeared.
pub fn by_artifact(rows: &[TimelineRow]) -> impl Iterator<Item = Vec<(&TimelineRow, &RowContent)>> {
    let mut updates: IndexMap<&str, Vec<_>> = IndexMap::new();
    for (row, piece) in pieces(rows) {
        if let Some(id) = &piece.artifact_id {
            updates.entry(id).or_default().push((row, piece));
        }
    }
    updates.into_values()
}

/// A tool call or its result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolActivity {
    pub name: String,
    /// This is a result, and not a call.
    pub is_result: bool,
}
