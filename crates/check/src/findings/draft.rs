//! The builder with which a rule words a finding.

use std::ops::Range;

use a2alab_capture::MaskedLeak;
use a2alab_wire::decoder::Event;
use a2alab_wire::json::Span;

use crate::report::Excerpt;
use crate::text::secrets::masked;
use crate::text::words::last_bytes;
use crate::transcript::SourcedText;

/// How many bytes are highlighted as the end of a text.
const END_LENGTH: usize = 24;

/// A finding as a rule words it, before it is given a severity and a count.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub(super) message: String,
    pub(super) event: Option<u32>,
    pub(super) excerpts: Vec<Excerpt>,
    pub(super) effect: Option<String>,
    pub(super) fix: Option<String>,
}

impl Draft {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    /// Adds an excerpt that highlights bytes of an event.
    pub fn at(self, event: &Event<'_>, span: Span, label: impl Into<String>) -> Self {
        self.with_excerpt(Excerpt::of_event(event, span, label))
    }

    /// Adds an excerpt that highlights a range of assembled text.
    pub fn at_text(
        self,
        sourced_text: &SourcedText,
        range: Range<usize>,
        label: impl Into<String>,
    ) -> Self {
        let place = sourced_text.place_of(range.start);
        let excerpt = Excerpt::of_text(sourced_text.as_str(), range, label);
        self.with_excerpt(Excerpt {
            event: place.map(|place| place.event),
            line: place.map(|place| place.line),
            ..excerpt
        })
    }

    /// Adds an excerpt that highlights the last words of `text`, unless it is blank.
    pub fn at_end_of(self, text: &str, label: &str) -> Self {
        let text = text.trim_end();
        let end = text.len() - last_bytes(text, END_LENGTH).len()..text.len();
        self.with_excerpt((!text.is_empty()).then(|| Excerpt::of_text(text, end, label)))
    }

    /// Adds an excerpt, if there is one. The first that lies in an event sets the finding's event.
    pub fn with_excerpt(mut self, excerpt: impl Into<Option<Excerpt>>) -> Self {
        if let Some(excerpt) = excerpt.into() {
            self.event = self.event.or(excerpt.event);
            self.excerpts.push(excerpt);
        }
        self
    }

    /// Returns what a capture keeps of this finding, once the credential that it is about is masked.
    pub fn to_leak(&self) -> MaskedLeak {
        MaskedLeak {
            finding: masked(&self.message),
            event: self.event,
        }
    }

    /// Adds a cause to the message, in brackets.
    pub fn with_cause(self, cause: &str) -> Self {
        Self {
            message: format!("{} ({cause})", self.message),
            ..self
        }
    }

    /// Sets the number of the event that the finding is about.
    pub fn in_event(self, event: Option<u32>) -> Self {
        Self { event, ..self }
    }

    /// Replaces the rule's usual account of what the user sees.
    pub fn effect(self, effect: impl Into<String>) -> Self {
        Self {
            effect: Some(effect.into()),
            ..self
        }
    }

    /// Replaces the rule's usual fix.
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(fix.into()),
            ..self
        }
    }
}
