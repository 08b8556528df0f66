//! Renders a line for each event as it arrives, and folds a series of similar chunks into one.

use std::time::Duration;

use a2alab_check::timeline::{RowContent, TimelineRow};
use a2alab_check::{masked, safe, seconds};
use a2alab_wire::event::Kind;
use anstyle::Style;

use crate::macros::put;
use crate::style::{ACCENT, DIM, ERROR, GOOD, PLAIN, WARNING};
use crate::view::View;
use crate::{clip, facts};

/// How much of a data part is masked for its line, which shows far less.
const MAX_DATA_LENGTH: usize = 64 * 1024;
/// How many tool calls, files and data parts of an event are worded. No line has room for more.
const MAX_ITEMS: usize = 32;
/// How many chunks of a series get a line each before the rest are folded.
const UNFOLDED: u32 = 3;
/// A gap this long is highlighted, and ends a series.
const LONG_GAP: Duration = Duration::from_secs(1);
/// How many bytes of recent text are kept, so that a credential is recognised across chunks.
const RECENT_TEXT_LENGTH: usize = 512;
/// The width of the columns before the content.
const FIXED_WIDTH: usize = 48;

/// Turns the events of one exchange into lines for the terminal.
#[derive(Debug)]
pub struct TimelinePrinter {
    pub view: View,
    last_at: Option<Duration>,
    last_task: Option<String>,
    has_heading: bool,
    series: Option<ChunkSeries>,
    /// The line that stands for the folded chunks of the series. It is not yet written.
    folded: Option<LineStats>,
    recent_text: String,
    /// How many bytes of `recent_text` the previous event brought.
    last_length: usize,
}

/// Consecutive chunks that differ only in their text.
#[derive(Debug)]
struct ChunkSeries {
    first: TimelineRow,
    length: u32,
}

/// The numbers of one line, which may stand for several events.
#[derive(Clone, Copy, Debug)]
struct LineStats {
    /// The number of its last event.
    number: u32,
    at: Option<Duration>,
    /// The longest gap before any of its events.
    gap: Option<Duration>,
    events: u32,
    /// How many bytes at the end of the recent text belong to this line.
    bytes: usize,
}

impl TimelinePrinter {
    pub fn new(view: View) -> Self {
        Self {
            view,
            last_at: None,
            last_task: None,
            has_heading: false,
            series: None,
            folded: None,
            recent_text: String::new(),
            last_length: 0,
        }
    }

    /// Adds to `out` the lines that `row` completes.
    pub fn push(&mut self, row: &TimelineRow, out: &mut String) {
        if !self.has_heading {
            self.has_heading = true;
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
        let gap = row
            .at
            .zip(self.last_at)
            .map(|(at, last)| at.saturating_sub(last));
        self.last_at = row.at;
        let text = row.main_piece().map_or("", |piece| &piece.text);
        let stats = LineStats {
            number: row.number,
            at: row.at,
            gap,
            events: 1,
            bytes: text.len(),
        };

        let series_length = self.add_to_series(row, gap, out);
        // A snapshot replaces the text before it, and a delta adds to it.
        let previous = clip::tail(&self.recent_text, self.last_length);
        let is_delta = row.append || (row.kind != Kind::Artifact && !text.starts_with(previous));
        self.remember(text);
        if series_length > UNFOLDED {
            self.fold(stats, is_delta);
            return;
        }
        put!(out, "{}", self.line(row, stats));
        if row.task_id.is_some() {
            self.last_task.clone_from(&row.task_id);
        }
    }

    /// Returns the folded line as it stands, for a terminal to update in place.
    pub fn folded_line(&self) -> Option<String> {
        Some(self.line(&self.series.as_ref()?.first, self.folded?))
    }

    /// Adds the folded line to `out`, if there is one.
    pub fn flush(&mut self, out: &mut String) {
        if let Some(line) = self.folded_line() {
            put!(out, "{line}");
        }
        self.folded = None;
    }

    /// Renders the line that says how long no event has come.
    pub fn silence(length: Duration) -> String {
        format!(
            "{WARNING}{:>19.1} s{WARNING:#}  {DIM}waiting…{DIM:#}",
            length.as_secs_f64()
        )
    }

    /// Continues the current series with `row`, or ends it. Returns the row's place in its
    /// series, from 1.
    fn add_to_series(&mut self, row: &TimelineRow, gap: Option<Duration>, out: &mut String) -> u32 {
        if let Some(series) = &mut self.series
            && is_similar_chunk(&series.first, row)
            && !is_long(gap)
            && !self.view.verbose
        {
            series.length += 1;
            return series.length;
        }
        self.flush(out);
        self.series = is_chunk(row).then(|| ChunkSeries {
            first: row.clone(),
            length: 1,
        });
        1
    }

    fn fold(&mut self, mut stats: LineStats, is_delta: bool) {
        if let Some(earlier) = self.folded {
            stats.gap = stats.gap.max(earlier.gap);
            stats.events += earlier.events;
            if is_delta {
                stats.bytes += earlier.bytes;
            }
        }
        self.folded = Some(stats);
    }

    fn remember(&mut self, text: &str) {
        let recent = &mut self.recent_text;
        if recent.len() > 8 * RECENT_TEXT_LENGTH {
            recent.drain(..recent.floor_char_boundary(recent.len() - RECENT_TEXT_LENGTH));
        }
        recent.push_str(text);
        self.last_length = text.len();
    }

    fn line(&self, row: &TimelineRow, stats: LineStats) -> String {
        let time = stats
            .at
            .map(|at| format!("{:.3}", at.as_secs_f64()))
            .unwrap_or_default();
        let gap = stats
            .gap
            .map(|gap| format!("+{}", seconds(gap)))
            .unwrap_or_default();
        let gap_style = if is_long(stats.gap) { WARNING } else { DIM };
        let kind_style = if row.kind.is_reply() { PLAIN } else { ERROR };
        let content = self.content(row, stats);
        let (subject, subject_style) = subject_of(row);
        let subject = if content.is_empty() {
            safe::start(subject, 16)
        } else {
            safe::cell(subject, 16)
        };
        let line = format!(
            "{DIM}{:>4}{DIM:#} {time:>7} {gap_style}{gap:>8}{gap_style:#}  \
             {kind_style}{:8}{kind_style:#} {subject_style}{subject}{subject_style:#} {content}",
            stats.number, row.kind,
        );
        line.trim_end().to_owned()
    }

    /// Renders the count of folded chunks, the task if it is new, and the flags. A space follows
    /// each of them.
    fn labels(&self, row: &TimelineRow, stats: LineStats) -> String {
        let mut labels = String::new();
        if stats.events > 1 {
            labels += &format!("×{} ", stats.events);
        }
        if let Some(id) = &row.task_id
            && row.task_id != self.last_task
        {
            let start: String = id.chars().take(8).collect();
            labels += &format!("task {} ", safe::line(&start));
        }
        let mut flags = facts::event_flags(row);
        if let Some(piece) = row.main_piece()
            && piece.tools.is_empty()
        {
            flags.extend(&piece.flags);
        }
        for flag in flags {
            labels += flag;
            labels += " ";
        }
        labels
    }

    /// Renders the last column: the labels, the text, and then tool activity or attachments.
    fn content(&self, row: &TimelineRow, stats: LineStats) -> String {
        let labels = self.labels(row, stats);
        let Some(piece) = row.main_piece() else {
            if labels.is_empty() {
                return labels;
            }
            return format!("{DIM}{}{DIM:#}", labels.trim_end());
        };
        // A folded line is updated in place, so it must not wrap.
        let min_room = if stats.events > 1 { 1 } else { 12 };
        let room = self
            .view
            .width()
            .saturating_sub(FIXED_WIDTH + labels.len() + 3)
            .max(min_room);

        let items: Vec<_> = row
            .pieces
            .iter()
            .flat_map(non_text_items)
            .take(MAX_ITEMS)
            .collect();
        let has_only_empty_text = items.is_empty() && piece.parts > 0;
        let shows_text = stats.bytes > 0 || has_only_empty_text;
        let mut content = format!("{DIM}{labels}{DIM:#}");
        if shows_text {
            let room = if items.is_empty() { room } else { room / 2 };
            content += &format!("\"{}\" ", self.text_preview(stats, room));
        }
        let room = if shows_text { room / 2 } else { room + 2 };
        let items = safe::start(&items.join(", "), room);
        if !items.is_empty() {
            content += &format!("{ACCENT}{items}{ACCENT:#}");
        }
        content
    }

    /// Returns the start of a line's text or, if the line is folded, its end.
    fn text_preview(&self, stats: LineStats, room: usize) -> String {
        let recent = masked(&self.recent_text);
        let text = clip::tail(&recent, stats.bytes);
        if stats.events > 1 {
            safe::end(text, room)
        } else {
            safe::start(text, room)
        }
    }
}

/// Returns the event's state, or else its artifact, and the style to show it in.
fn subject_of(row: &TimelineRow) -> (&str, Style) {
    let Some(state) = row.state.as_deref() else {
        let artifact = row.pieces.first().and_then(RowContent::artifact);
        return (artifact.unwrap_or_default(), ACCENT);
    };
    let style = match state {
        "completed" => GOOD,
        "failed" | "rejected" => ERROR,
        "submitted" | "working" => PLAIN,
        _ => WARNING,
    };
    (state, style)
}

/// Describes a piece's tool calls and results, files and data.
fn non_text_items(piece: &RowContent) -> Vec<String> {
    let mut items = Vec::new();
    for tool in &piece.tools {
        let kind = if tool.is_result { "result" } else { "call" };
        items.push(format!("tool {kind}: {}", tool.name));
    }
    for name in &piece.files {
        items.push(format!("file {name}"));
    }
    if piece.tools.is_empty() {
        for data in &piece.data {
            let (start, _) = clip::split(data, MAX_DATA_LENGTH);
            items.push(format!("data {}", masked(start)));
        }
    }
    items
}

fn is_long(gap: Option<Duration>) -> bool {
    gap.is_some_and(|gap| gap >= LONG_GAP)
}

/// Returns whether the event carries nothing but text, and so may be folded.
fn is_chunk(row: &TimelineRow) -> bool {
    let is_only_text = |piece: &RowContent| {
        piece.tools.is_empty() && piece.files.is_empty() && piece.data.is_empty()
    };
    row.pieces.iter().all(is_only_text) && row.kind != Kind::Error
}

/// Returns whether `next` is a chunk that differs from `first` only in its text.
fn is_similar_chunk(first: &TimelineRow, next: &TimelineRow) -> bool {
    let is_similar_piece =
        |(a, b): (&RowContent, &RowContent)| a.artifact() == b.artifact() && a.flags == b.flags;
    first.kind == next.kind
        && first.append == next.append
        && first.last_chunk == next.last_chunk
        && first.is_final == next.is_final
        && first.labels == next.labels
        && first.pieces.len() == next.pieces.len()
        && first.state == next.state
        && first.task_id == next.task_id
        && first.pieces.iter().zip(&next.pieces).all(is_similar_piece)
        && is_chunk(next)
}
