//! A line for each event, with long runs of chunks folded into one.

use std::time::Duration;

use a2alab_check::timeline::{Piece, TimelineRow};
use a2alab_check::{masked, safe, seconds};
use a2alab_wire::event::Kind;

use crate::style::{ACCENT, DIM, ERROR, GOOD, PLAIN, WARNING};
use crate::{View, put};

/// Chunks of a run that get a line each before the rest are folded.
const UNFOLDED: u32 = 3;
/// A gap this long is marked, and ends a run.
const LONG_GAP: Duration = Duration::from_secs(1);
/// Recent text that is kept, so that a credential is recognised across chunks.
const TAIL_LENGTH: usize = 512;
/// The columns before the preview.
const FIXED_WIDTH: usize = 48;

#[derive(Debug)]
pub struct Timeline {
    pub view: View,
    last_at: Option<Duration>,
    last_task: Option<String>,
    has_heading: bool,
    /// The first entry of the current run of chunks, and the run's length.
    run: Option<(TimelineRow, u32)>,
    fold: Option<Row>,
    tail: String,
    last_length: usize,
}

/// What one line shows beyond its entry.
#[derive(Clone, Copy, Debug)]
struct Row {
    number: u32,
    at: Option<Duration>,
    gap: Option<Duration>,
    count: u32,
    /// How much of the tail is this row's text.
    bytes: usize,
}

impl Timeline {
    pub fn new(view: View) -> Self {
        Self {
            view,
            last_at: None,
            last_task: None,
            has_heading: false,
            run: None,
            fold: None,
            tail: String::new(),
            last_length: 0,
        }
    }

    /// Adds to `out` the lines that `entry` completes.
    pub fn push(&mut self, entry: &TimelineRow, out: &mut String) {
        if !std::mem::replace(&mut self.has_heading, true) {
            put!(
                out,
                "{DIM}{:>4} {:>7} {:>8}  {:8} {:16} content{DIM:#}",
                "#",
                "time",
                "gap",
                "event",
                "state, artifact"
            );
        }
        let gap = entry
            .at
            .zip(self.last_at)
            .map(|(at, last)| at.saturating_sub(last));
        self.last_at = entry.at;
        let text = entry.pieces.last().map_or("", |piece| &piece.text);
        let row = Row {
            number: entry.number,
            at: entry.at,
            gap,
            count: 1,
            bytes: text.len(),
        };

        let length = match &mut self.run {
            Some((first, length))
                if is_alike(first, entry) && gap < Some(LONG_GAP) && !self.view.verbose =>
            {
                *length += 1;
                *length
            }
            _ => {
                self.flush(out);
                self.run = is_chunk(entry).then(|| (entry.clone(), 1));
                1
            }
        };
        // A snapshot stands for the text before it, where a delta adds to it.
        let previous = &self.tail[self
            .tail
            .ceil_char_boundary(self.tail.len().saturating_sub(self.last_length))..];
        let is_delta =
            entry.append || (entry.kind != Kind::Artifact && !text.starts_with(previous));
        self.remember(text);
        if length <= UNFOLDED {
            put!(out, "{}", self.line(entry, row));
            self.last_task = entry.task_id.clone().or(self.last_task.take());
        } else {
            let earlier = self.fold.unwrap_or(Row {
                count: 0,
                bytes: 0,
                ..row
            });
            self.fold = Some(Row {
                gap: gap.max(earlier.gap),
                count: earlier.count + 1,
                bytes: row.bytes + if is_delta { earlier.bytes } else { 0 },
                ..row
            });
        }
    }

    /// The folded line as it stands.
    pub fn folding(&self) -> Option<String> {
        Some(self.line(&self.run.as_ref()?.0, self.fold?))
    }

    pub fn flush(&mut self, out: &mut String) {
        if let Some(line) = self.folding() {
            put!(out, "{line}");
        }
        self.fold = None;
    }

    pub fn silence(length: Duration) -> String {
        format!(
            "{WARNING}{:>19.1} s{WARNING:#}  {DIM}waiting…{DIM:#}",
            length.as_secs_f64()
        )
    }

    fn remember(&mut self, text: &str) {
        if self.tail.len() > 8 * TAIL_LENGTH {
            self.tail
                .drain(..self.tail.floor_char_boundary(self.tail.len() - TAIL_LENGTH));
        }
        self.tail.push_str(text);
        self.last_length = text.len();
    }

    fn line(&self, entry: &TimelineRow, row: Row) -> String {
        let time = row
            .at
            .map(|at| format!("{:.3}", at.as_secs_f64()))
            .unwrap_or_default();
        let gap = row
            .gap
            .map(|gap| format!("+{}", seconds(gap)))
            .unwrap_or_default();
        let gap_style = if row.gap >= Some(LONG_GAP) {
            WARNING
        } else {
            DIM
        };
        let kind_style = if entry.kind.is_reply() { PLAIN } else { ERROR };
        let (subject, subject_style) = match entry.state.as_deref() {
            Some(state @ "completed") => (state, GOOD),
            Some(state @ ("failed" | "rejected")) => (state, ERROR),
            Some(state @ ("submitted" | "working")) => (state, PLAIN),
            Some(state) => (state, WARNING),
            None => (
                entry
                    .pieces
                    .first()
                    .and_then(Piece::artifact)
                    .unwrap_or_default(),
                ACCENT,
            ),
        };
        let content = self.content(entry, row);
        let subject = if content.is_empty() {
            safe::start(subject, 16)
        } else {
            safe::cell(subject, 16)
        };
        let line = format!(
            "{DIM}{:>4}{DIM:#} {time:>7} {gap_style}{gap:>8}{gap_style:#}  {kind_style}{:8}{kind_style:#} {subject_style}{}{subject_style:#} {}",
            row.number, entry.kind, subject, content,
        );
        line.trim_end().to_owned()
    }

    /// The length of a folded run, the task when it changes, and the flags.
    fn labels(&self, entry: &TimelineRow, row: Row) -> String {
        let count = (row.count > 1).then(|| format!("×{}", row.count));
        let task = entry
            .task_id
            .as_ref()
            .filter(|id| Some(*id) != self.last_task.as_ref());
        let task = task.map(|id| safe::line(&id.chars().take(8).collect::<String>()));
        let flags = [
            (entry.append, "append"),
            (entry.last_chunk, "last"),
            (entry.is_final, "final"),
        ];
        let own = entry
            .pieces
            .last()
            .into_iter()
            .filter(|piece| piece.tools.is_empty())
            .flat_map(|piece| &piece.flags);
        let flags = flags
            .into_iter()
            .filter_map(|(is_set, name)| is_set.then_some(name))
            .chain(own.copied());
        let labels = count
            .into_iter()
            .chain(task.map(|id| format!("task {id}")))
            .chain(flags.map(str::to_owned));
        labels.map(|label| label + " ").collect()
    }

    /// The labels, then tool activity, attachments or text.
    fn content(&self, entry: &TimelineRow, row: Row) -> String {
        let flags = self.labels(entry, row);
        let Some(piece) = entry.pieces.last() else {
            return if flags.is_empty() {
                flags
            } else {
                format!("{DIM}{}{DIM:#}", flags.trim_end())
            };
        };
        // A line that updates in place must not wrap.
        let room = self
            .view
            .width()
            .saturating_sub(FIXED_WIDTH + flags.len() + 3)
            .max(if row.count > 1 { 1 } else { 12 });

        let tools = piece.tools.iter().map(|tool| {
            format!(
                "tool {} {}",
                if tool.is_result { "result:" } else { "call:" },
                tool.name
            )
        });
        let data = piece
            .data
            .iter()
            .filter(|_| piece.tools.is_empty())
            .map(|data| format!("data {}", masked(data)));
        let others: Vec<_> = tools
            .chain(piece.files.iter().map(|name| format!("file {name}")))
            .chain(data)
            .collect();
        let mut shown = String::new();
        if piece.tools.is_empty() && (row.bytes > 0 || others.is_empty() && piece.parts > 0) {
            let tail = masked(&self.tail);
            let text = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(row.bytes))..];
            let room = if others.is_empty() { room } else { room / 2 };
            shown = format!(
                "\"{}\" ",
                if row.count > 1 {
                    safe::end(text, room)
                } else {
                    safe::start(text, room)
                }
            );
        }
        let others = safe::start(
            &others.join(", "),
            if shown.is_empty() { room + 2 } else { room / 2 },
        );
        let others = if others.is_empty() {
            others
        } else {
            format!("{ACCENT}{others}{ACCENT:#}")
        };
        format!("{DIM}{flags}{DIM:#}{shown}{others}")
    }
}

fn is_chunk(entry: &TimelineRow) -> bool {
    entry
        .pieces
        .iter()
        .all(|piece| piece.tools.is_empty() && piece.files.is_empty() && piece.data.is_empty())
        && entry.kind != Kind::Error
}

fn is_alike(a: &TimelineRow, b: &TimelineRow) -> bool {
    let alike = |(a, b): (&Piece, &Piece)| a.artifact() == b.artifact() && a.flags == b.flags;
    (a.kind, a.append, a.last_chunk, a.is_final, a.pieces.len())
        == (b.kind, b.append, b.last_chunk, b.is_final, b.pieces.len())
        && (&a.state, &a.task_id) == (&b.state, &b.task_id)
        && a.pieces.iter().zip(&b.pieces).all(alike)
        && is_chunk(b)
}
