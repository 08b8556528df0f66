//! The keys that a signature may be checked with.

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey};
use serde_json::Value;

/// The keys that the user trusts to have signed a card.
#[derive(Debug)]
pub struct Keys(Vec<Key>);

#[derive(Debug)]
struct Key {
    id: Option<String>,
    /// The only algorithm that the key may be used with, if its JWK names one.
    algorithm: Option<String>,
    key: DecodingKey,
}

/// A key file holds no usable key.
#[derive(Debug, thiserror::Error)]
#[error("it holds no key that can verify a signature")]
pub struct KeyError;

impl Keys {
    /// Reads a PEM public key, a JWK or a JWK set.
    pub fn parse(text: &str) -> Result<Self, KeyError> {
        let keys = match serde_json::from_str::<Value>(text) {
            Ok(json) => from_jwk_set(&json),
            Err(_) => from_pem(text),
        };
        if keys.is_empty() {
            return Err(KeyError);
        }
        Ok(Self(keys))
    }

    /// Returns the keys that could have made a signature with this key id and algorithm.
    pub(super) fn candidates(&self, id: Option<&str>, algorithm: Algorithm) -> Vec<&DecodingKey> {
        self.0
            .iter()
            .filter(|key| key.fits(id, algorithm))
            .map(|key| &key.key)
            .collect()
    }
}

impl Key {
    fn fits(&self, id: Option<&str>, algorithm: Algorithm) -> bool {
        let has_the_id = match (&self.id, id) {
            (Some(own), Some(wanted)) => own == wanted,
            _ => true,
        };
        let allows_the_algorithm = self
            .algorithm
            .as_deref()
            .is_none_or(|own| own.parse().ok() == Some(algorithm));
        has_the_id && allows_the_algorithm && self.key.family().algorithms().contains(&algorithm)
    }
}

/// Reads a public key of any type. The text is never taken as a shared secret, since anyone who
/// has the public key could then sign.
fn from_pem(text: &str) -> Vec<Key> {
    let parsers = [
        DecodingKey::from_ec_pem,
        DecodingKey::from_rsa_pem,
        DecodingKey::from_ed_pem,
    ];
    parsers
        .into_iter()
        .filter_map(|parse| parse(text.as_bytes()).ok())
        .map(|key| Key {
            id: None,
            algorithm: None,
            key,
        })
        .collect()
}

/// Reads a JWK set, or a single JWK.
fn from_jwk_set(json: &Value) -> Vec<Key> {
    match json["keys"].as_array() {
        Some(keys) => keys.iter().filter_map(from_jwk).collect(),
        None => from_jwk(json).into_iter().collect(),
    }
}

fn from_jwk(json: &Value) -> Option<Key> {
    let jwk: Jwk = serde_json::from_value(json.clone()).ok()?;
    if jwk.common.public_key_use == Some(PublicKeyUse::Encryption) {
        return None;
    }
    let key = DecodingKey::from_jwk(&jwk).ok()?;
    Some(Key {
        id: jwk.common.key_id,
        algorithm: json["alg"].as_str().map(str::to_owned),
        key,
    })
}
