//! Names the layout in which events were found.

use super::OTHER_TEXT;
use super::found::Found;
use super::notes::Notes;
use crate::import::printed::Notation;

/// Notes the layout. One plain JSON reply is the wire's own, and gets no note.
pub(super) fn layout(events: &[Found], text: &str, notes: &mut Notes) {
    let first = &events[0];
    let label = text[first.label.clone()].trim_end_matches(' ');
    if first.is_nested {
        notes.read_as("JSON records");
    } else if label.ends_with("message\t") || text[..first.label.start].ends_with("message\n") {
        notes.read_as("rows of a browser's EventStream tab");
    } else if !first.is_unlabelled {
        notes.read_as("a log");
    }
    let is_indented = text[first.range.clone()].contains('\n');
    match first.notation {
        Notation::Python => notes.read_as("Python's printed objects"),
        Notation::JavaScript => notes.read_as("Node's printed objects"),
        Notation::Protobuf => notes.read_as("protobuf's text format"),
        Notation::Json if first.is_nested || !first.is_unlabelled => {}
        Notation::Json if text[..first.range.start].trim_end().ends_with('[') => {
            notes.read_as("a JSON array");
        }
        Notation::Json if events.len() == 1 => {}
        Notation::Json if is_indented => notes.read_as("indented JSON"),
        Notation::Json => notes.read_as("JSON Lines"),
    }
    if events.iter().any(|event| event.is_renamed) {
        notes.remark("the fields have an SDK's own names, so their spelling is not judged");
    }
    let mut ends = std::iter::once(0).chain(events.iter().map(|event| event.range.end));
    let starts = events.iter().map(|event| event.label.start);
    let has_other_text = starts.chain([text.len()]).any(|start| {
        let between = text.get(ends.next().unwrap_or_default()..start);
        let mut lines = between.unwrap_or_default().lines().skip(1);
        lines.any(|line| line.contains(char::is_alphabetic))
    });
    if has_other_text || text[..first.label.start].contains(char::is_alphabetic) {
        notes.leave_out(OTHER_TEXT);
    }
}
