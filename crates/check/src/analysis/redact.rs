//! Masks credentials in a finished run, once, so that no renderer has to.

use foldhash::HashMap;

use crate::report::{Finding, Run};
use crate::text::secrets;
use crate::text::secrets::Secrets;
use crate::timeline::TimelineRow;

pub fn redact(run: &mut Run, found: &Secrets) {
    // The user's own message is no leak, so no rule has read it.
    run.message
        .iter_mut()
        .chain(&mut run.details.not_traffic)
        .for_each(secrets::mask);
    let pieces = run
        .details
        .entries
        .iter_mut()
        .flat_map(|entry| &mut entry.pieces);
    pieces
        .filter(|piece| piece.flags.contains(&"user"))
        .for_each(|piece| secrets::mask(&mut piece.text));
    redact_findings(&mut run.findings, found);
    if let Some(refusal) = &mut run.details.refusal {
        for text in [&mut refusal.message, &mut refusal.help] {
            secrets::mask(text);
            found.mask_fragments(text);
        }
    }
    run.clients
        .iter_mut()
        .flatten()
        .for_each(|view| secrets::mask(&mut view.text));
    if !found.is_empty() {
        // A client that drops chunks may be left with a piece of a secret.
        run.clients
            .iter_mut()
            .flatten()
            .for_each(|view| found.mask_fragments(&mut view.text));
        let asides = run.details.asides.iter_mut().map(|(_, text)| text);
        asides
            .chain([&mut run.answer])
            .chain(&mut run.status_message)
            .for_each(secrets::mask);
        redact_entries(&mut run.details.entries, found);
    }
}

pub fn redact_findings(findings: &mut [Finding], found: &Secrets) {
    for finding in findings {
        let excerpts = finding.excerpts.iter_mut().map(|excerpt| &mut excerpt.text);
        for text in excerpts.chain([&mut finding.message, &mut finding.effect, &mut finding.fix]) {
            secrets::mask(text);
            found.mask_fragments(text);
        }
    }
}

/// A secret may be spread over many chunks, so each artifact's chunks are masked as one text.
fn redact_entries(entries: &mut [TimelineRow], found: &Secrets) {
    let mut chunks: HashMap<Option<&str>, Vec<&mut String>> = HashMap::default();
    for piece in entries.iter_mut().flat_map(|entry| &mut entry.pieces) {
        piece.data.iter_mut().for_each(secrets::mask);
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
