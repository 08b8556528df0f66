//! Compares the white space of two texts that are otherwise the same.

use std::ops::Range;

use super::{Damage, DamageKind, SentText};
use crate::text::words::is_word_character;

/// One odd place may be a wrapped line or a deliberate edit.
const FEWEST_PLACES: usize = 2;

/// Two characters of a text, and the white space between them.
struct Gap {
    before: char,
    after: char,
    range: Range<usize>,
}

fn gaps(text: &str) -> impl Iterator<Item = Gap> {
    let visible = text
        .char_indices()
        .filter(|(_, c)| !c.is_ascii_whitespace());
    let pairs = visible.clone().zip(visible.skip(1));
    pairs.map(|((start, before), (end, after))| Gap {
        before,
        after,
        range: start + before.len_utf8()..end,
    })
}

/// `skipped` is the number of bytes in `copy`, white space aside, that come before the source's text.
pub(super) fn compare(source: SentText<'_>, copy: &str, skipped: usize) -> Option<Damage> {
    let mut passed = 0;
    let copied = gaps(copy).skip_while(|gap| {
        passed += gap.before.len_utf8();
        passed <= skipped
    });
    let mut borders = 0;
    let mut broken_borders = 0;
    let mut new_breaks = Vec::new();
    let mut respaced = Vec::new();
    for (sent, copied) in gaps(source.text).zip(copied) {
        let has_break = copy[copied.range.clone()].contains('\n');
        let places = (sent.range.clone(), copied.range.clone());
        if source.has_border_in(sent.range.clone()) {
            borders += 1;
            broken_borders += usize::from(has_break);
            if has_break && !source.text[sent.range.clone()].contains('\n') {
                new_breaks.push(places.clone());
            }
        }
        let is_changed = sent.range.is_empty() != copied.range.is_empty();
        if is_changed && is_word_character(sent.before) && is_word_character(sent.after) {
            respaced.push(places);
        }
    }
    // A text that is wrapped to a width has far fewer lines than chunks.
    let (kind, places) = if new_breaks.len() >= FEWEST_PLACES && broken_borders * 5 >= borders * 4 {
        (DamageKind::LineBreakPerChunk, new_breaks)
    } else if respaced.len() >= FEWEST_PLACES {
        (DamageKind::Respaced, respaced)
    } else {
        return None;
    };
    let (in_source, in_copy) = places.into_iter().next()?;
    Some(Damage {
        kind,
        in_source,
        in_copy,
    })
}
