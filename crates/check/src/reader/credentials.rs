//! What the reader does about the request's own credentials, which the tap has masked in the body.

use a2alab_capture::mask::pieces;
use a2alab_capture::{Chunk, SecretPiece};
use a2alab_wire::decoder::Event;

use super::ReaderState;
use crate::text::secrets::SHORTEST_MASK;

/// How many of the latest confirmed pieces are remembered.
const REMEMBERED_PIECES: usize = 256;

/// What is known of the credentials in the latest response.
#[derive(Default)]
pub(crate) struct EchoedCredentials {
    /// The event that is being read has masked bytes.
    is_event_masked: bool,
    /// Pieces that were read in the clear, and then turned out to be part of a credential.
    pub confirmed: Vec<SecretPiece>,
    /// Pieces that look like the start of a credential.
    pub undecided: Vec<SecretPiece>,
}

impl ReaderState {
    /// Notes that the next bytes are masked.
    pub(super) fn begin_mask(&mut self) {
        self.echoed.is_event_masked = true;
    }

    /// Masks the pieces that `chunk` confirms in all that has been read. The rules then compare
    /// masked text with masked text, as they do when they read the capture.
    pub(super) fn mask_confirmed_pieces(&mut self, chunk: &Chunk) {
        let known = &mut self.echoed.confirmed;
        let mut new = Vec::new();
        for piece in chunk.confirmed_pieces() {
            if !known.contains(piece) {
                known.push(piece.clone());
                new.push(piece.clone());
            }
        }
        if new.is_empty() {
            return;
        }
        known.drain(..known.len().saturating_sub(REMEMBERED_PIECES));
        new.sort_by_key(|piece| piece.range.start);
        self.transcript.mask_pieces(&new);
        pieces::mask_in_bytes(&mut self.exchange.body_sample, 0, &new);
        if let Some(client) = &mut self.client {
            client.task.mask_pieces(&new);
        }
    }

    /// Notes a leak if `event` has masked bytes, unless they only repeat the user's own message.
    pub(super) fn note_masks_in(&mut self, event: &Event<'_>) {
        if !std::mem::take(&mut self.echoed.is_event_masked) {
            return;
        }
        let was_sent = self
            .exchange
            .request
            .as_ref()
            .is_some_and(|request| request.body.contains(SHORTEST_MASK));
        if !(was_sent && are_masks_in_user_messages(event)) {
            self.note_echoed_credential();
        }
    }

    /// Notes a leak if the body has masked bytes that are in no event, as on an error page.
    pub(super) fn note_masks_outside_events(&mut self) {
        self.echoed.undecided.clear();
        if std::mem::take(&mut self.echoed.is_event_masked) {
            self.note_echoed_credential();
        }
    }

    fn note_echoed_credential(&mut self) {
        self.exchange
            .credential_echoed_in
            .get_or_insert(self.transcript.events + 1);
    }
}

fn are_masks_in_user_messages(event: &Event<'_>) -> bool {
    let mut spans = Vec::new();
    for message in event.contents().filter(|content| content.is_from_user()) {
        spans.extend(message.parts.iter().map(|part| part.span.range()));
        spans.extend(message.metadata.map(|metadata| metadata.span().range()));
    }
    let mut masks = event.text.match_indices(SHORTEST_MASK).peekable();
    masks.peek().is_some() && masks.all(|(at, _)| spans.iter().any(|span| span.contains(&at)))
}
