//! Assembled text that remembers which event brought each piece.

use std::ops::Range;
use std::time::Duration;

use a2alab_capture::SecretPiece;
use a2alab_capture::mask::pieces::mask_in_text;
use a2alab_wire::decoder::Event;

/// How much of a text identifies it, when looking for where it first appeared.
const OPENING_LENGTH: usize = 16;
const TICK_MICROS: u64 = 100;

/// An event's position and time. It is small because there is one for every chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventPosition {
    pub event: u32,
    pub line: u32,
    ticks: u32,
}

impl EventPosition {
    const NO_TIME: u32 = u32::MAX;

    pub fn of(event: &Event<'_>) -> Self {
        let ticks = event
            .at
            .and_then(|at| (at.as_micros() as u64 / TICK_MICROS).try_into().ok());
        Self {
            event: event.number,
            line: event.line,
            ticks: ticks.unwrap_or(Self::NO_TIME),
        }
    }

    pub fn at(self) -> Option<Duration> {
        (self.ticks != Self::NO_TIME)
            .then(|| Duration::from_micros(u64::from(self.ticks) * TICK_MICROS))
    }
}

/// Where a piece begins, and the event that brought it.
#[derive(Clone, Copy, Debug)]
struct Mark {
    offset: u32,
    place: EventPosition,
}

/// Assembled text, with the event that brought each piece of it.
#[derive(Clone, Debug, Default)]
pub struct SourcedText {
    text: String,
    marks: Vec<Mark>,
    /// Where the opening words first appeared, if that was in text since replaced.
    since: Option<EventPosition>,
}

/// Room to reserve for `more`. Small texts do not double, since a load holds thousands of them.
#[inline]
fn growth(length: usize, capacity: usize, more: usize) -> usize {
    match length {
        _ if length + more <= capacity => 0,
        // A stream may have a million artifacts of one chunk each.
        0 => more,
        1..16_384 => more + length / 4 + 16,
        _ => more + length,
    }
}

impl SourcedText {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }

    pub fn push(&mut self, text: &str, place: EventPosition) {
        if text.is_empty() {
            return;
        }
        // Past 4 GiB, further text is credited to the last chunk that fitted.
        if let Ok(offset) = self.text.len().try_into() {
            self.marks
                .reserve_exact(growth(self.marks.len(), self.marks.capacity(), 1));
            self.marks.push(Mark { offset, place });
        }
        self.text
            .reserve_exact(growth(self.text.len(), self.text.capacity(), text.len()));
        self.text.push_str(text);
    }

    /// Makes `text` the whole text. What it keeps from before keeps its origin.
    pub fn replace(&mut self, text: &str, place: EventPosition) {
        if let Some(added) = text.strip_prefix(&self.text) {
            return self.push(added, place);
        }
        self.since = self.first_showing(text);
        self.text.clear();
        self.marks.clear();
        self.push(text, place);
    }

    /// Drops the pieces from `length` on, which must be where one begins.
    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.marks.truncate(
            self.marks
                .partition_point(|mark| (mark.offset as usize) < length),
        );
    }

    /// Adds a stretch of another text, with its origins.
    pub fn extend_from(&mut self, other: &Self, range: Range<usize>) {
        for index in other.index_of(range.start)..other.marks.len() {
            let piece = other.piece_range(index);
            if piece.start >= range.end {
                break;
            }
            self.push(
                &other.text[piece.start.max(range.start)..piece.end.min(range.end)],
                other.marks[index].place,
            );
        }
    }

    /// Adds text of our own, such as the blank line between artifacts.
    pub fn push_separator(&mut self, separator: &str) {
        if !self.text.is_empty() {
            self.text.push_str(separator);
        }
    }

    /// Masks pieces of a credential. No offset changes.
    pub(super) fn mask_pieces(&mut self, pieces: &[SecretPiece]) {
        mask_in_text(&mut self.text, pieces);
    }

    pub fn piece_count(&self) -> usize {
        self.marks.len()
    }

    pub fn piece_range(&self, index: usize) -> Range<usize> {
        let offset = |index: usize| {
            self.marks
                .get(index)
                .map_or(self.text.len(), |mark| mark.offset as usize)
        };
        offset(index)..offset(index + 1)
    }

    /// The piece that came `back` pieces before the last one.
    pub fn piece_from_end(&self, back: usize) -> Option<&str> {
        Some(&self.text[self.piece_range(self.marks.len().checked_sub(back + 1)?)])
    }

    pub fn pieces(&self) -> impl Iterator<Item = (&str, EventPosition)> {
        self.marks
            .iter()
            .enumerate()
            .map(|(index, mark)| (&self.text[self.piece_range(index)], mark.place))
    }

    /// The index of the piece that holds the byte at `offset`.
    pub fn index_of(&self, offset: usize) -> usize {
        self.marks
            .partition_point(|mark| mark.offset as usize <= offset)
            .saturating_sub(1)
    }

    pub fn place_of(&self, offset: usize) -> Option<EventPosition> {
        self.marks.get(self.index_of(offset)).map(|mark| mark.place)
    }

    /// Where this text first showed the opening words of `text`.
    pub fn first_showing(&self, text: &str) -> Option<EventPosition> {
        let text = text.trim_start();
        let own = self.text.trim_start();
        let opening = text[..text.floor_char_boundary(OPENING_LENGTH)].trim_end();
        let start = self.text.len() - own.len();
        let is_cut_short = !own.is_empty() && opening.starts_with(own);
        let offset = if is_cut_short {
            start
        } else if opening.is_empty() {
            return None;
        } else {
            self.text.find(opening)?
        };
        match self.since {
            Some(since) if offset == start => Some(since),
            _ => self.place_of(offset),
        }
    }
}
