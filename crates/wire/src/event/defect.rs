//! What a reader saw to be wrong with one event.

use std::ops::Range;

use crate::json::Span;

/// Something wrong with one event, seen while reading it.
#[derive(Clone, Debug)]
pub struct Defect {
    pub kind: DefectKind,
    pub span: Span,
    pub message: String,
}

/// The kind of a defect, which decides the rule that reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefectKind {
    Framing,
    Json,
    /// The body ended inside the event.
    Truncated,
    /// The event is whole, but the body ended before its blank line.
    Unterminated,
    Envelope,
    Schema,
    Unicode,
    Limit,
}

impl Defect {
    pub fn new(kind: DefectKind, range: Range<usize>, message: impl ToString) -> Self {
        Self {
            kind,
            span: Span::new(range),
            message: message.to_string(),
        }
    }
}
