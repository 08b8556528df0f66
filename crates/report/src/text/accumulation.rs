//! How each artifact grew, chunk by chunk.

use a2alab_check::timeline::TimelineRow;
use a2alab_check::{count_of, safe, timeline};

use super::run::quote;
use crate::style::{ACCENT, BOLD, DIM};
use crate::{View, put};

pub fn tables(entries: &[TimelineRow], view: View, out: &mut String) {
    for updates in timeline::by_artifact(entries) {
        let Some((_, first)) = updates.first() else {
            continue;
        };
        let name = updates
            .iter()
            .find_map(|(_, piece)| piece.artifact_name.as_deref())
            .unwrap_or("(unnamed)");
        let id = safe::start(first.artifact_id.as_deref().unwrap_or_default(), 40);
        put!(
            out,
            "\n{BOLD}Artifact{BOLD:#} {ACCENT}{}{ACCENT:#}  {DIM}{id}, {}{DIM:#}",
            safe::start(name, 40),
            count_of(updates.len(), "update")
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
        for (entry, piece) in &updates {
            let (flags, characters) = (piece.flags.join(","), piece.text.chars().count());
            let text = safe::start(&piece.text, view.width().saturating_sub(58).max(16));
            put!(
                out,
                "{:>7}  {:6}  {:9}  {flags:10} {characters:>6} {:>7}  \"{text}\"",
                entry.number,
                entry.append,
                entry.last_chunk,
                piece.running_length
            );
        }
    }
    for (entry, piece) in timeline::pieces(entries) {
        let place = format!(
            "event {}, {}",
            entry.number,
            safe::start(piece.artifact().unwrap_or("message"), 40)
        );
        for data in &piece.data {
            put!(out, "\n{BOLD}Data{BOLD:#}  {DIM}{place}{DIM:#}");
            quote(data, view, out);
        }
        piece.files.iter().for_each(|name| {
            put!(
                out,
                "\n{BOLD}File{BOLD:#} {}  {DIM}{place}{DIM:#}",
                safe::start(name, 80)
            )
        });
    }
}
