//! Masks the first pieces of a credential in a transcript, once the rest has shown what they are.

use a2alab_capture::SecretPiece;
use a2alab_capture::mask::for_each_string;
use a2alab_capture::mask::pieces::mask_in_text;
use a2alab_wire::a2a::types::Part;
use a2alab_wire::json::{Parser, RawJson};
use serde_json::Value;

use super::state::Transcript;
use super::task_content::TaskContent;

/// How many of the latest artifacts, tool calls or parts are searched.
const SEARCHED: usize = 4096;

impl Transcript {
    pub fn mask_pieces(&mut self, pieces: &[SecretPiece]) {
        for artifact in self.artifacts.iter_mut().rev().take(SEARCHED) {
            artifact.text.mask_pieces(pieces);
            mask_in_parts(&mut artifact.parts, pieces);
        }
        self.artifacts.withdrawn.mask_pieces(pieces);
        self.messages.mask_pieces(pieces);
        self.progress.mask_pieces(pieces);
        for text in self
            .non_answer
            .iter_mut()
            .chain([&mut self.closing, &mut self.history])
        {
            text.mask_pieces(pieces);
        }
        for call in self.tools.calls.iter_mut().rev().take(SEARCHED) {
            mask_in_text(&mut call.arguments, pieces);
        }
    }
}

impl TaskContent {
    pub(crate) fn mask_pieces(&mut self, pieces: &[SecretPiece]) {
        mask_in_parts(&mut self.message_parts, pieces);
        for message in self.status.message.iter_mut().chain(&mut self.history) {
            mask_in_parts(&mut message.parts, pieces);
        }
    }
}

fn mask_in_parts(parts: &mut [Part], pieces: &[SecretPiece]) {
    for part in parts.iter_mut().rev().take(SEARCHED) {
        match part {
            Part::Text(text) => _ = mask_in_text(text, pieces),
            Part::RawData(data) => mask_in_data(data, pieces),
            // An agent's data is never kept parsed.
            Part::Data(_) | Part::File(_) => {}
        }
    }
}

fn mask_in_data(data: &mut RawJson, pieces: &[SecretPiece]) {
    if let Some(mut value) = data.parse() {
        for_each_string(&mut value, &mut |text| _ = mask_in_text(text, pieces));
        *data = RawJson::from(&value);
        return;
    }
    let mut text = data.to_string();
    if mask_in_text(&mut text, pieces) {
        // The mask may have fallen on a number or a bracket.
        *data = match Parser::default().parse(&text, 0) {
            Ok(document) => document.root().into(),
            Err(_) => RawJson::from(&Value::from(text.as_str())),
        };
    }
}
