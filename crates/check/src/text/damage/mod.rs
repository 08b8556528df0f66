//! Tells a damaged copy of a text from a faithful one, and from a summary or a translation.
//!
//! Only a program stands between the source and the copy, so a copy that has words of its own in the
//! middle was rewritten on purpose. One that only lacks, moves or mangles pieces was damaged.

mod edits;
mod omission;
mod spacing;

use std::ops::Range;

use super::spacing::compact;

/// What happened to a text on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DamageKind {
    /// None of it arrived.
    Gone,
    OnlyFirstChunk,
    OnlyLastChunk,
    Missing,
    Reordered,
    /// Characters were replaced, as by a wrong encoding.
    Mangled,
    LineBreakPerChunk,
    /// Words are split or run together.
    Respaced,
}

/// The first damage in a copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub kind: DamageKind,
    pub in_source: Range<usize>,
    pub in_copy: Range<usize>,
}

/// A text as it was sent.
#[derive(Clone, Copy)]
pub struct SentText<'a> {
    pub text: &'a str,
    /// The offset at which each chunk but the first begins.
    pub borders: &'a [u32],
}

impl SentText<'_> {
    fn is_streamed(self) -> bool {
        !self.borders.is_empty()
    }

    fn has_border_in(self, range: Range<usize>) -> bool {
        let next = self
            .borders
            .partition_point(|at| (*at as usize) < range.start);
        let border = self.borders.get(next);
        border.is_some_and(|at| *at as usize <= range.end)
    }
}

impl Damage {
    /// Returns the damage in `copy`, or `None` if it is faithful or no copy at all.
    pub fn find(source: SentText<'_>, copy: &str) -> Option<Self> {
        let text = source.text.trim();
        if !text.contains(char::is_alphanumeric) || copy.contains(text) {
            return None;
        }
        if copy.trim().is_empty() || is_an_object_s_name(copy.trim()) {
            return Some(Self {
                kind: DamageKind::Gone,
                in_source: 0..source.text.len(),
                in_copy: 0..copy.len(),
            });
        }
        // A program takes JSON apart and writes it again as it likes.
        let is_json = text.starts_with(['{', '['])
            && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        if is_json {
            return None;
        }
        if let Some(skipped) = compact(copy).find(&compact(text)) {
            return spacing::compare(source, copy, skipped);
        }
        one_chunk_only(source, copy).or_else(|| edits::compare(source, copy))
    }
}

/// Returns whether `copy` is what JavaScript or Python prints for an object in place of its content.
fn is_an_object_s_name(copy: &str) -> bool {
    let is_javascript = copy.starts_with("[object ") && copy.ends_with(']');
    let is_python = copy.starts_with('<') && copy.ends_with('>') && copy.contains(" at 0x");
    is_javascript || is_python
}

/// Finds a copy that is just the first or the last chunk of its source.
fn one_chunk_only(source: SentText<'_>, copy: &str) -> Option<Damage> {
    let text = source.text;
    let has_text_after = |at: &&u32| !text[**at as usize..].trim().is_empty();
    let first_end = *source.borders.first()? as usize;
    let last_start = *source.borders.iter().rfind(has_text_after)? as usize;
    let (kind, lost) = if text[last_start..].trim() == copy.trim() {
        (DamageKind::OnlyLastChunk, 0..last_start)
    } else if text[..first_end].trim() == copy.trim() {
        (DamageKind::OnlyFirstChunk, first_end..text.len())
    } else {
        return None;
    };
    // A blank line stands between two artifacts, of which a caller may well want only one.
    let is_apart = text[..lost.end.min(last_start)].ends_with("\n\n");
    (!is_apart && !omission::is_markup(&text[lost.clone()])).then_some(Damage {
        kind,
        in_source: lost,
        in_copy: 0..copy.len(),
    })
}

#[cfg(test)]
mod tests;
