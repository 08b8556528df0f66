//! Verifies a card's signatures (A2A 1.0 §8.4) against keys that the user trusts.

mod canonical;
mod keys;

use a2alab_capture::from_base64;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
pub use canonical::Form;
pub use keys::{KeyError, Keys};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::finding::{CardFinding, Fault};

/// Each costs a check with every key, in every form.
const MAX_SIGNATURES: usize = 16;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Signature {
    /// The `kid` that it claims.
    pub key_id: Option<String>,
    pub algorithm: Option<String>,
    pub status: Status,
    /// The canonical form that matched.
    pub form: Option<Form>,
    /// The card's fields that this form leaves out, and that anyone could have changed.
    pub uncovered: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "SignatureStatus")]
pub enum Status {
    Verified,
    /// No key was given.
    Unchecked,
    /// None of the keys has its id and type, or its algorithm is not supported.
    NoKey,
    /// The card was changed, or another key signed it.
    Mismatch,
}

pub(super) fn verify(card: &Value, keys: Option<&Keys>) -> Vec<Signature> {
    let listed = card["signatures"]
        .as_array()
        .into_iter()
        .flatten()
        .take(MAX_SIGNATURES);
    let payloads = std::cell::LazyCell::new(|| canonical::payloads(card));
    let check = |entry: &Value| {
        let (protected, signature) = (
            entry["protected"].as_str().unwrap_or_default(),
            entry["signature"].as_str(),
        );
        let header: Value = from_base64(protected)
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default();
        let [key_id, algorithm] =
            ["kid", "alg"].map(|name| header[name].as_str().map(str::to_owned));
        // RFC 7515 §4.1.11: a signature that depends on extensions we do not know is not valid.
        let usable = algorithm
            .as_deref()
            .and_then(|name| name.parse().ok())
            .filter(|_| header["crit"].is_null());
        let fitting = keys
            .zip(usable)
            .map(|(keys, algorithm)| (keys.fitting(key_id.as_deref(), algorithm), algorithm));
        let matched = fitting
            .as_ref()
            .zip(signature)
            .and_then(|((keys, algorithm), signature)| {
                payloads.iter().find(|payload| {
                    let signed = format!("{protected}.{}", URL_SAFE_NO_PAD.encode(&payload.bytes));
                    let verifies = |key| {
                        jsonwebtoken::crypto::verify(signature, signed.as_bytes(), key, *algorithm)
                    };
                    keys.iter().any(|key| verifies(key).unwrap_or(false))
                })
            });
        let status = match fitting {
            _ if matched.is_some() => Status::Verified,
            _ if keys.is_none() => Status::Unchecked,
            Some((keys, _)) if !keys.is_empty() => Status::Mismatch,
            _ => Status::NoKey,
        };
        let uncovered = matched
            .map(|payload| payload.uncovered.clone())
            .unwrap_or_default();
        Signature {
            key_id,
            algorithm,
            status,
            form: matched.map(|payload| payload.form),
            uncovered,
        }
    };
    listed.map(check).collect()
}

/// `None` if no key was given.
pub(super) fn finding(signatures: &[Signature], has_keys: bool) -> Option<CardFinding> {
    let verified = signatures
        .iter()
        .filter(|signature| signature.status == Status::Verified);
    let Some(best) = verified.min_by_key(|signature| signature.uncovered.len()) else {
        let (message, fix) = match signatures
            .iter()
            .any(|signature| signature.status == Status::Mismatch)
        {
            _ if signatures.is_empty() => (
                "the card is not signed",
                "do not trust it, or ask for a signed one",
            ),
            true => (
                "no signature matches the card",
                "do not trust it: it was changed after signing, or the key is another's",
            ),
            false => (
                "no key that was given fits a signature",
                "give the key with that `kid`, and of that type",
            ),
        };
        return has_keys.then(|| Fault::Unverified.at("signatures", message, fix));
    };
    let message = format!(
        "the signature does not cover {}",
        crate::text::shortened(&best.uncovered.join(", "), 300)
    );
    let fix = "do not trust those fields: the SDKs sign only the fields of their own version";
    Some(Fault::UnsignedField.at(best.uncovered.first()?, message, fix))
}
