//! Shows how each artifact grew, chunk by chunk, and the data and files that came.

use a2alab_check::timeline::{RowContent, TimelineRow};
use a2alab_check::{count_of, safe, timeline};

use super::quote::write_quote;
use crate::macros::put;
use crate::style::{ACCENT, BOLD, DIM};
use crate::view::View;

pub(super) fn write_artifacts(rows: &[TimelineRow], view: View, out: &mut String) {
    for updates in timeline::by_artifact(rows) {
        write_updates(&updates, view, out);
    }
    for (row, piece) in timeline::pieces(rows) {
        write_attachments(row, piece, view, out);
    }
}

/// Writes the table of one artifact's updates.
fn write_updates(updates: &[(&TimelineRow, &RowContent)], view: View, out: &mut String) {
    let Some((_, first)) = updates.first() else {
        return;
    };
    let name = updates
        .iter()
        .find_map(|(_, piece)| piece.artifact_name.as_deref());
    let name = safe::start(name.unwrap_or("(unnamed)"), 40);
    let id = safe::start(first.artifact_id.as_deref().unwrap_or_default(), 40);
    let count = count_of(updates.len(), "update");
    put!(
        out,
        "\n{BOLD}Artifact{BOLD:#} {ACCENT}{name}{ACCENT:#}  {DIM}{id}, {count}{DIM:#}"
    );
    put!(
        out,
        "{DIM}{:>7}  {:6}  {:9}  {:10} {:>6} {:>7}  text{DIM:#}",
        "event",
        "append",
        "lastChunk",
        "flags",
        "chars",
        "running"
    );
    for (row, piece) in updates {
        let flags = piece.flags.join(",");
        let characters = piece.text.chars().count();
        let text = safe::start(&piece.text, view.width().saturating_sub(58).max(16));
        put!(
            out,
            "{:>7}  {:6}  {:9}  {flags:10} {characters:>6} {:>7}  \"{text}\"",
            row.number,
            row.append,
            row.last_chunk,
            piece.running_length
        );
    }
}

fn write_attachments(row: &TimelineRow, piece: &RowContent, view: View, out: &mut String) {
    let artifact = safe::start(piece.artifact().unwrap_or("message"), 40);
    let place = format!("event {}, {artifact}", row.number);
    for data in &piece.data {
        put!(out, "\n{BOLD}Data{BOLD:#}  {DIM}{place}{DIM:#}");
        write_quote(data, view, out);
    }
    for name in &piece.files {
        let name = safe::start(name, 80);
        put!(out, "\n{BOLD}File{BOLD:#} {name}  {DIM}{place}{DIM:#}");
    }
}
