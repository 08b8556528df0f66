//! Verifies a card's signatures (A2A 1.0 §8.4) against keys that the user trusts.

mod canonical;
mod keys;

use std::cell::LazyCell;

use a2alab_capture::from_base64;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use canonical::Payload;
pub use canonical::SignatureForm;
use jsonwebtoken::{Algorithm, DecodingKey};
pub use keys::{KeyError, Keys};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::finding::CardFinding;
use crate::rules::cards;
use crate::text::shortened;

/// The most signatures that are checked. Each costs a check with every key, in every form.
const MAX_SIGNATURES: usize = 16;
/// The most characters of field names that a finding lists.
const MAX_LISTED_CHARACTERS: usize = 300;

/// One signature of a card, and the result of checking it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Signature {
    /// The `kid` that it claims.
    pub key_id: Option<String>,
    pub algorithm: Option<String>,
    pub status: SignatureStatus,
    /// The canonical form that matched.
    pub form: Option<SignatureForm>,
    /// The card's fields that this form leaves out, and that anyone could have changed.
    pub uncovered: Vec<String>,
}

/// The result of checking a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "SignatureStatus")]
pub enum SignatureStatus {
    Verified,
    /// No key was given.
    Unchecked,
    /// None of the keys has its id and type, or its algorithm is not supported.
    NoKey,
    /// The card was changed, or another key signed it.
    Mismatch,
}

impl Signature {
    pub(super) fn is_verified(&self) -> bool {
        self.status == SignatureStatus::Verified
    }
}

/// Checks each of the card's signatures against `keys`.
pub(super) fn verify(card: &Value, keys: Option<&Keys>) -> Vec<Signature> {
    let payloads = LazyCell::new(|| canonical::payloads(card));
    let entries = card["signatures"].as_array().into_iter().flatten();
    entries
        .take(MAX_SIGNATURES)
        .map(|entry| verify_entry(entry, keys, &payloads))
        .collect()
}

/// Checks one entry of `signatures`. The payloads are built only if a key fits it.
fn verify_entry(
    entry: &Value,
    keys: Option<&Keys>,
    payloads: &LazyCell<Vec<Payload>, impl FnOnce() -> Vec<Payload>>,
) -> Signature {
    let protected = entry["protected"].as_str().unwrap_or_default();
    let header: Value = from_base64(protected)
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default();
    let key_id = header["kid"].as_str();
    let unmatched = |status| Signature {
        key_id: key_id.map(str::to_owned),
        algorithm: header["alg"].as_str().map(str::to_owned),
        status,
        form: None,
        uncovered: Vec::new(),
    };

    let Some(keys) = keys else {
        return unmatched(SignatureStatus::Unchecked);
    };
    let Some(algorithm) = usable_algorithm(&header) else {
        return unmatched(SignatureStatus::NoKey);
    };
    let candidates = keys.candidates(key_id, algorithm);
    if candidates.is_empty() {
        return unmatched(SignatureStatus::NoKey);
    }
    let Some(signature) = entry["signature"].as_str() else {
        return unmatched(SignatureStatus::Mismatch);
    };

    for payload in payloads.iter() {
        let signed = format!("{protected}.{}", URL_SAFE_NO_PAD.encode(&payload.bytes));
        let verifies = |key: &DecodingKey| {
            jsonwebtoken::crypto::verify(signature, signed.as_bytes(), key, algorithm)
                .unwrap_or(false)
        };
        if candidates.iter().copied().any(verifies) {
            return Signature {
                form: Some(payload.form),
                uncovered: payload.uncovered.clone(),
                ..unmatched(SignatureStatus::Verified)
            };
        }
    }
    unmatched(SignatureStatus::Mismatch)
}

/// Returns the algorithm that a signature's header names, if such a signature can be checked.
fn usable_algorithm(header: &Value) -> Option<Algorithm> {
    // RFC 7515 §4.1.11: a signature that depends on extensions we do not know is not valid.
    if !header["crit"].is_null() {
        return None;
    }
    header["alg"].as_str()?.parse().ok()
}

/// Reports a card that no given key verifies, or fields that its best signature does not cover.
pub(super) fn finding(signatures: &[Signature], has_keys: bool) -> Option<CardFinding> {
    let verified = signatures
        .iter()
        .filter(|signature| signature.is_verified());
    let Some(best) = verified.min_by_key(|signature| signature.uncovered.len()) else {
        return has_keys.then(|| unverified(signatures));
    };
    let first_uncovered = best.uncovered.first()?;
    let message = format!(
        "the signature does not cover {}",
        shortened(&best.uncovered.join(", "), MAX_LISTED_CHARACTERS)
    );
    let fix = "do not trust those fields: the SDKs sign only the fields of their own version";
    Some(cards::unsigned_field::RULE.at(first_uncovered, message, fix))
}

/// Says why none of `signatures` was verified.
fn unverified(signatures: &[Signature]) -> CardFinding {
    let has_mismatch = signatures
        .iter()
        .any(|signature| signature.status == SignatureStatus::Mismatch);
    let (message, fix) = if signatures.is_empty() {
        (
            "the card is not signed",
            "do not trust it, or ask for a signed one",
        )
    } else if has_mismatch {
        (
            "no signature matches the card",
            "do not trust it: it was changed after signing, or the key is another's",
        )
    } else {
        (
            "no key that was given fits a signature",
            "give the key with that `kid`, and of that type",
        )
    };
    cards::unverified::RULE.at("signatures", message, fix)
}
