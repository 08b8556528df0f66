//! What a reader saw to be wrong with one event.

use std::ops::Range;

use crate::json::Span;

/// Something wrong with one event, seen while reading it.
#[derive(Clone, Debug)]
pub struct Defect {
    pub kind: DefectKind,
    pub span: Span,
    pub message: String,
    pub gravity: Gravity,
    /// Set if the fix of its rule does not fit.
    pub fix: Option<&'static str>,
}

/// How much harm a defect does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gravity {
    /// A client fails, or shows a wrong answer.
    Breaks,
    /// Some applications go wrong.
    Risks,
    /// The current clients bear it.
    Harmless,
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
    /// The event is sound, but may not come here.
    Order,
    /// The event makes a client show again what it has shown.
    Doubling,
    Unicode,
    Limit,
}

impl Defect {
    pub fn new(kind: DefectKind, range: Range<usize>, message: impl ToString) -> Self {
        Self {
            kind,
            span: Span::new(range),
            message: message.to_string(),
            gravity: Gravity::Breaks,
            fix: None,
        }
    }

    pub fn with_fix(self, fix: &'static str) -> Self {
        Self {
            fix: Some(fix),
            ..self
        }
    }

    pub fn with_gravity(self, gravity: Gravity) -> Self {
        Self { gravity, ..self }
    }
}
