//! Masks credentials in a finished run, once, so that no renderer has to.

use foldhash::HashMap;

use crate::report::{Finding, Run};
use crate::text::secrets;
use crate::text::secrets::Secrets;
use crate::timeline::TimelineRow;

/// Masks what looks like a credential, and every piece of those that the rules `found`.
pub fn redact(run: &mut Run, found: &Secrets) {
    redact_user_text(run);
    redact_findings(&mut run.findings, found);
    if let Some(refusal) = &mut run.details.refusal {
        mask_with_fragments(&mut refusal.message, found);
        mask_with_fragments(&mut refusal.help, found);
    }
    // A client that drops chunks may be left with a piece of a secret.
    for view in run.clients.iter_mut().flatten() {
        mask_with_fragments(&mut view.text, found);
    }
    if found.is_empty() {
        return;
    }
    secrets::mask(&mut run.answer);
    if let Some(message) = &mut run.status_message {
        secrets::mask(message);
    }
    for (_, text) in &mut run.details.non_answer {
        secrets::mask(text);
    }
    redact_timeline(&mut run.details.timeline, found);
}

/// Masks text that no rule has read, since a credential in the user's own message is no leak.
fn redact_user_text(run: &mut Run) {
    for text in run.message.iter_mut().chain(&mut run.details.not_traffic) {
        secrets::mask(text);
    }
    for piece in run
        .details
        .timeline
        .iter_mut()
        .flat_map(|row| &mut row.pieces)
    {
        if piece.flags.contains(&"user") {
            secrets::mask(&mut piece.text);
        }
    }
}

fn mask_with_fragments(text: &mut String, found: &Secrets) {
    secrets::mask(text);
    if !found.is_empty() {
        found.mask_fragments(text);
    }
}

pub fn redact_findings(findings: &mut [Finding], found: &Secrets) {
    for finding in findings {
        let excerpts = finding.excerpts.iter_mut().map(|excerpt| &mut excerpt.text);
        for text in excerpts.chain([&mut finding.message, &mut finding.effect, &mut finding.fix]) {
            mask_with_fragments(text, found);
        }
    }
}

/// Masks the timeline. A secret may be spread over many chunks, so each artifact's chunks are
/// masked as one text.
fn redact_timeline(timeline: &mut [TimelineRow], found: &Secrets) {
    let mut chunks: HashMap<Option<&str>, Vec<&mut String>> = HashMap::default();
    for piece in timeline.iter_mut().flat_map(|row| &mut row.pieces) {
        for data in &mut piece.data {
            secrets::mask(data);
        }
        chunks
            .entry(piece.artifact_id.as_deref())
            .or_default()
            .push(&mut piece.text);
    }
    for texts in chunks.into_values() {
        let mut joined: String = texts.iter().map(|text| text.as_str()).collect();
        secrets::mask(&mut joined);
        let mut rest = joined.as_str();
        for text in texts {
            let masked;
            (masked, rest) = rest.split_at(text.len());
            masked.clone_into(text);
            found.mask_fragments(text);
        }
    }
}
