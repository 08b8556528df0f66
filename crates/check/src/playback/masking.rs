//! Masks credentials in the raw bytes of a playback.

use a2alab_capture::Record;
use a2alab_capture::mask::pieces::mask_in_chunks;
use a2alab_wire::decoder::{Decoder, Event};
use a2alab_wire::event::{Body, Target};
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;
use serde_json::Value;

use crate::timeline::TimelineRow;

/// Masks the first pieces of the request's credentials, as they are masked in a capture. If the
/// exchange has not ended, it also masks those that are still undecided.
pub(super) fn mask_split_secrets(records: &mut [Record]) {
    let mut length = 0;
    let mut pieces = Vec::new();
    let mut undecided = Vec::new();
    for record in records.iter_mut() {
        match record {
            Record::Chunk(chunk) => {
                length += chunk.bytes.len() as u64;
                let split = chunk.split_secrets.take().unwrap_or_default();
                pieces.extend(split.confirmed);
                undecided = split.undecided;
            }
            Record::End(_) => undecided.clear(),
            _ => {}
        }
    }
    pieces.extend(undecided);
    let chunks = records.iter_mut().filter_map(|record| match record {
        Record::Chunk(chunk) => Some(chunk),
        _ => None,
    });
    mask_in_chunks(chunks, length, &pieces);
}

/// Replaces each text in `raw` by its masked form from the event's timeline row.
///
/// A credential may come a few characters an event, so the bytes alone do not show what to mask.
pub(super) fn masked_like(row: &TimelineRow, raw: &str) -> String {
    let row_text: String = row.pieces.iter().map(|piece| piece.text.as_str()).collect();
    let mut rest = row_text.as_str();
    let mut row_data = row.pieces.iter().flat_map(|piece| &piece.data);
    let mut shown = raw.to_owned();
    let mut mask = |event: &Event<'_>, _: &_| {
        // The row's pieces come in this order, and masking keeps each text's length.
        let artifacts = event
            .contents()
            .filter(|content| matches!(content.target, Target::Block(_)));
        let others = event.contents().filter(|content| {
            matches!(
                content.target,
                Target::Message { .. } | Target::Reasoning | Target::Progress
            )
        });
        let parts = artifacts
            .chain(others)
            .flat_map(|content| content.parts.iter());
        for part in parts {
            if let Body::Data(data) = &part.body
                && let Some(masked) = row_data.next()
                && masked.contains('*')
            {
                shown = shown.replace(data.raw(), masked);
            }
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
