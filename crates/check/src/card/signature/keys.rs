//! The keys that a signature may be checked with.

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey};
use serde_json::Value;

#[derive(Debug)]
pub struct Keys(Vec<Key>);

#[derive(Debug)]
struct Key {
    id: Option<String>,
    /// The only one that it may be used with.
    algorithm: Option<String>,
    key: DecodingKey,
}

#[derive(Debug, thiserror::Error)]
#[error("it holds no key that can verify a signature")]
pub struct KeyError;

impl Keys {
    /// A PEM public key, a JWK or a JWK set.
    pub fn parse(text: &str) -> Result<Self, KeyError> {
        let keys: Vec<_> = match serde_json::from_str::<Value>(text) {
            Ok(json) => json["keys"]
                .as_array()
                .map_or(std::slice::from_ref(&json), Vec::as_slice)
                .iter()
                .filter_map(from_jwk)
                .collect(),
            // Never as a shared secret: anyone who has the public key could then sign.
            Err(_) => [
                DecodingKey::from_ec_pem,
                DecodingKey::from_rsa_pem,
                DecodingKey::from_ed_pem,
            ]
            .into_iter()
            .filter_map(|read| {
                Some(Key {
                    id: None,
                    algorithm: None,
                    key: read(text.as_bytes()).ok()?,
                })
            })
            .collect(),
        };
        if keys.is_empty() {
            Err(KeyError)
        } else {
            Ok(Self(keys))
        }
    }

    pub(super) fn fitting(&self, id: Option<&str>, algorithm: Algorithm) -> Vec<&DecodingKey> {
        let fits = |key: &&Key| {
            key.id
                .as_deref()
                .zip(id)
                .is_none_or(|(own, wanted)| own == wanted)
                && key
                    .algorithm
                    .as_deref()
                    .is_none_or(|own| own.parse().ok() == Some(algorithm))
                && key.key.family().algorithms().contains(&algorithm)
        };
        self.0.iter().filter(fits).map(|key| &key.key).collect()
    }
}

fn from_jwk(json: &Value) -> Option<Key> {
    let jwk: Jwk = serde_json::from_value(json.clone()).ok()?;
    let key = DecodingKey::from_jwk(&jwk)
        .ok()
        .filter(|_| jwk.common.public_key_use != Some(PublicKeyUse::Encryption))?;
    Some(Key {
        id: jwk.common.key_id,
        algorithm: json["alg"].as_str().map(str::to_owned),
        key,
    })
}
