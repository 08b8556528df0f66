//! Masks credentials in the raw bytes of one event.

use a2alab_wire::decoder::{Decoder, Event};
use a2alab_wire::event::Target;
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;
use serde_json::Value;

use crate::timeline::TimelineRow;

/// Replaces each text in `raw` by its masked form from the event's timeline row.
///
/// A credential may come a few characters an event, so the bytes alone do not show what to mask.
pub(super) fn masked_like(row: &TimelineRow, raw: &str) -> String {
    let row_text: String = row.pieces.iter().map(|piece| piece.text.as_str()).collect();
    let mut rest = row_text.as_str();
    let mut shown = raw.to_owned();
    let mut mask = |event: &Event<'_>, _: &_| {
        // The row's pieces come in this order, and masking keeps each text's length.
        let artifacts = event
            .contents()
            .filter(|content| matches!(content.target, Target::Block(_)));
        let others = event
            .contents()
            .filter(|content| matches!(content.target, Target::Message { .. } | Target::Reasoning));
        let parts = artifacts
            .chain(others)
            .flat_map(|content| content.parts.iter());
        for part in parts {
            let Some(text) = part.text() else { continue };
            let Some((masked, after)) = rest.split_at_checked(text.len()) else {
                return;
            };
            rest = after;
            if masked != text
                && let Some(written) = event.text.get(part.span.range())
            {
                shown = shown.replace(written, &Value::from(masked).to_string());
            }
        }
    };
    let mut decoder = Decoder::new(LARGEST_MAX_EVENT_SIZE, None, None);
    decoder.feed(raw.as_bytes(), None, &mut mask);
    decoder.finish(&mut mask);
    shown
}
