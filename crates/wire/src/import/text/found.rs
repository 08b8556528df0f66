//! What a search for events gives.

use std::ops::Range;

use super::shape::Shape;
use crate::import::printed::Notation;

/// An event, and where it stands.
pub(super) struct Found {
    /// Its text in what was searched.
    pub range: Range<usize>,
    /// The event as JSON, if that is not the text itself.
    pub converted: Option<String>,
    pub notation: Notation,
    pub shape: Shape,
    /// What stands before it on its line.
    pub label: Range<usize>,
    /// Nothing but an array's punctuation stands before it.
    pub is_unlabelled: bool,
    /// It was inside another value.
    pub is_nested: bool,
    /// An SDK's own field names or layout were turned into the wire's.
    pub is_renamed: bool,
    pub follows_request: bool,
}

impl Found {
    pub fn is_verbatim(&self) -> bool {
        self.converted.is_none()
    }

    /// The event as JSON. `text` is what was searched.
    pub fn json<'a>(&'a self, text: &'a str) -> &'a str {
        let converted = self.converted.as_deref();
        converted.unwrap_or(&text[self.range.clone()])
    }
}

/// Why an event cannot be read.
#[derive(Clone, Copy)]
pub(super) enum Damage {
    Broken,
    Abridged,
}

/// What a text holds.
#[derive(Default)]
pub(super) struct Results {
    pub events: Vec<Found>,
    pub has_request: bool,
    /// The first event that cannot be read, and where it begins.
    pub damage: Option<(usize, Damage)>,
}
