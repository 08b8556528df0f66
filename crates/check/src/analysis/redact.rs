//! Masks credentials in a finished run, once, so that no renderer has to.

use a2alab_capture::mask::pieces::mask_in_text;
use a2alab_capture::{Chunk, SecretPiece};
use a2alab_wire::protocols::Asked;
use foldhash::HashMap;

use super::rule_runner::RuleRunner;
use crate::report::{Finding, Run};
use crate::text::found_secrets::Secrets;
use crate::text::live_mask::{self, LiveMask};
use crate::text::secrets;
use crate::text::spacing;
use crate::timeline::TimelineRow;

/// How many of the latest rows are searched for a piece of a credential.
const SEARCHED_ROWS: usize = 4096;
/// A shorter piece of a credential would be found in findings that do not hold it.
const SHORTEST_SEARCHED_PIECE: usize = 3;

/// Masks the credentials that the rules found in the answer, and in the body for the client mirrors.
/// This comes first, since each client's text is compared with the answer.
pub fn mask_before_mirrors(run: &mut Run, rules: &mut RuleRunner) {
    let leaks = rules.findings.secrets.leaks();
    if !leaks.is_empty() {
        let mask = secrets::mask_of(leaks.iter().map(|(_, secret)| secret.as_str()));
        rules.mirrors.mask(&mask);
        mask_answer(&mut run.answer);
    }
}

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
    if let Some(text) = &mut run.text_before_failure {
        mask_with_fragments(text, found);
        live_mask::mask_unfinished(text);
    }
    if found.is_empty() {
        return;
    }
    // A chunk that overwrote the others may be the last piece of a credential.
    if run.answer.len() <= secrets::LONGEST_TOKEN {
        found.mask_fragments(&mut run.answer);
    }
    if let Some(message) = &mut run.status_message {
        secrets::mask(message);
    }
    for (_, text) in &mut run.details.non_answer {
        secrets::mask(text);
    }
    redact_timeline(&mut run.details.timeline, found);
    // This finds what is spread over data parts, or over artifacts.
    mask_as_if_live(&mut run.details.timeline);
}

/// Masks text that no rule has read, since a credential in the user's own message is no leak.
fn redact_user_text(run: &mut Run) {
    for text in run.message.iter_mut().chain(&mut run.details.not_traffic) {
        secrets::mask(text);
    }
    if let Some(asked) = &mut run.request {
        redact_request(asked);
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

fn redact_request(asked: &mut Asked) {
    let mut texts: Vec<_> = asked.tools.iter_mut().collect();
    texts.extend(
        [
            &mut asked.model,
            &mut asked.system,
            &mut asked.previous_response_id,
            &mut asked.method,
        ]
        .into_iter()
        .flatten(),
    );
    let mut calls: Vec<_> = asked.tool_call.iter_mut().collect();
    for message in &mut asked.messages {
        texts.push(&mut message.text);
        calls.extend(&mut message.tool_calls);
        if let Some(result) = &mut message.result_of {
            texts.extend(result.id.iter_mut().chain(&mut result.name));
        }
    }
    for call in calls {
        texts.extend(call.id.iter_mut().chain([&mut call.name]));
        // Some credentials are known only by the key that they stand under.
        let written = call.arguments.to_string();
        let masked = secrets::masked(&written);
        if masked != written {
            call.arguments = serde_json::from_str(&masked).unwrap_or_else(|_| masked.into());
        }
    }
    for text in texts {
        secrets::mask(text);
    }
}

fn mask_with_fragments(text: &mut String, found: &Secrets) {
    secrets::mask(text);
    if !found.is_empty() {
        found.mask_fragments(text);
    }
}

pub fn redact_findings(findings: &mut [Finding], found: &Secrets) {
    for text in texts_of(findings) {
        mask_with_fragments(text, found);
    }
}

fn texts_of(findings: &mut [Finding]) -> impl Iterator<Item = &mut String> {
    findings.iter_mut().flat_map(|finding| {
        let excerpts = finding.excerpts.iter_mut().map(|excerpt| &mut excerpt.text);
        excerpts.chain([&mut finding.message, &mut finding.effect, &mut finding.fix])
    })
}

/// Masks pieces of the request's credential in findings that quoted them before that was known.
pub fn mask_pieces_in_findings(findings: &mut [Finding], pieces: &[SecretPiece]) {
    let mut pieces = pieces.to_vec();
    pieces.retain(|piece| piece.text.len() >= SHORTEST_SEARCHED_PIECE);
    for text in texts_of(findings) {
        mask_in_text(text, &pieces);
    }
}

/// Masks in the timeline each piece of the request's credential that `chunk` confirms or suspects.
pub fn mask_pieces_in_rows(rules: &mut RuleRunner, chunk: &Chunk) {
    for piece in chunk
        .confirmed_pieces()
        .iter()
        .chain(chunk.undecided_pieces())
        .rev()
    {
        let Err(position) = rules.masked_in_rows.binary_search(&piece.range.start) else {
            continue;
        };
        let rows = rules.timeline.iter_mut().rev().take(SEARCHED_ROWS);
        let mut texts = rows
            .flat_map(|row| &mut row.pieces)
            .flat_map(|content| content.data.iter_mut().chain([&mut content.text]));
        if texts.any(|text| mask_in_text(text, std::slice::from_ref(piece))) {
            rules.masked_in_rows.insert(position, piece.range.start);
        }
    }
}

/// Masks a credential that was still arriving when the run stopped.
pub fn mask_unfinished(run: &mut Run) {
    if let Some(secret) = live_mask::unfinished_value(&run.answer) {
        for view in run.clients.iter_mut().flatten() {
            spacing::mask_ending(&mut view.text, secret);
        }
    }
    let views = run.clients.iter_mut().flatten().map(|view| &mut view.text);
    let non_answer = run.details.non_answer.iter_mut().map(|(_, text)| text);
    for text in views.chain(non_answer).chain([&mut run.answer]) {
        live_mask::mask_unfinished(text);
    }
    mask_as_if_live(&mut run.details.timeline);
}

fn mask_as_if_live(timeline: &mut [TimelineRow]) {
    let mut mask = LiveMask::default();
    for row in timeline {
        mask.row(row);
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
    for mut texts in chunks.into_values() {
        mask_as_one_text(&mut texts);
        for text in texts {
            found.mask_fragments(text);
        }
    }
}

/// Masks an answer. One that came as an artifact for each token has blank lines between them.
fn mask_answer(answer: &mut String) {
    secrets::mask(answer);
    let mut paragraphs: Vec<_> = answer.split("\n\n").map(str::to_owned).collect();
    let mut tokens: Vec<_> = paragraphs
        .iter_mut()
        .filter(|text| text.len() <= secrets::LONGEST_TOKEN)
        .collect();
    mask_as_one_text(&mut tokens);
    *answer = paragraphs.join("\n\n");
}

fn mask_as_one_text(texts: &mut [&mut String]) {
    let mut joined: String = texts.iter().map(|text| text.as_str()).collect();
    secrets::mask(&mut joined);
    let mut rest = joined.as_str();
    for text in texts {
        let masked;
        (masked, rest) = rest.split_at(text.len());
        masked.clone_into(text);
    }
}
