//! Cuts out the text that a finding points at.

use std::ops::Range;

use a2alab_wire::decoder::Event;
use a2alab_wire::json::Span;

use crate::report::Excerpt;

/// How many bytes are kept on each side of a highlight, and the most that one covers.
const CONTEXT: usize = 160;

impl Excerpt {
    /// Highlights `range` of `text`, with some text on either side.
    pub(crate) fn of_text(text: &str, range: Range<usize>, label: impl Into<String>) -> Self {
        let start = text.floor_char_boundary(range.start);
        let end = text.ceil_char_boundary(range.end.clamp(start, start + CONTEXT));
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT));
        let to = text.ceil_char_boundary(end + CONTEXT);
        let highlight = start - from..end - from;
        Self {
            text: text[from..to].to_owned(),
            highlight,
            label: label.into(),
            event: None,
            line: None,
            column: None,
        }
    }

    /// Shows the one line of the event on which `span` starts.
    pub(crate) fn of_event(event: &Event<'_>, span: Span, label: impl Into<String>) -> Self {
        let (before, after) = event
            .text
            .split_at(event.text.floor_char_boundary(span.range().start));
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = before.len() + after.find('\n').unwrap_or(after.len());
        let line = &event.text[line_start..line_end];
        let range = before.len() - line_start..span.range().end.saturating_sub(line_start);
        let lines_before = before.matches('\n').count() as u32;
        let columns_before = before[line_start..].chars().count() as u32;
        Self {
            event: Some(event.number),
            line: Some(event.line.saturating_add(lines_before)),
            column: Some(event.column + columns_before),
            ..Self::of_text(line, range, label)
        }
    }
}
