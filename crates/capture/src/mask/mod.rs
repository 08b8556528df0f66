//! Keeps the credentials of a request out of everything that is recorded or shown.
//!
//! [`SecretFinder`] finds the credentials in a request, a [`Mask`] learns them, and the mask then
//! overwrites them with asterisks in text, headers and streamed bodies. Lengths never change.

mod body;
mod find;
mod json;
mod layout;
mod names;
mod protobuf;
mod search;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
pub use body::BodyMasker;
pub use find::{SecretFinder, for_each_string};
pub use layout::{BlockKeys, BodyFormat, ProtobufText, TextLayout};
use names::stars;
pub use names::{mask_query, mask_url, names_a_credential};
use parking_lot::RwLock;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

use crate::{Chunk, Headers, from_base64};

/// A shorter secret is not searched for, since it would match ordinary text.
const MIN_SECRET_LENGTH: usize = 8;

/// A set of secrets, in every spelling in which a server might send them back.
///
/// Clones share the set, so a token that one of them learns is masked by all.
#[derive(Clone, Default)]
pub struct Mask {
    spellings: Arc<RwLock<Vec<Arc<str>>>>,
}

impl<S: AsRef<str>> FromIterator<S> for Mask {
    fn from_iter<I: IntoIterator<Item = S>>(secrets: I) -> Self {
        let mask = Self::default();
        for secret in secrets {
            mask.learn(secret.as_ref());
        }
        mask
    }
}

impl Mask {
    /// Adds a secret, unless it is too short to tell from ordinary text.
    pub fn learn(&self, secret: &str) {
        if secret.len() >= MIN_SECRET_LENGTH {
            self.add_spellings(spellings_of(secret).map(Arc::from));
        }
    }

    /// Adds the secrets that `other` has now. It leaves `other` as it is.
    pub fn include(&self, other: &Self) {
        let spellings = other.spellings.read().clone();
        self.add_spellings(spellings);
    }

    fn add_spellings(&self, spellings: impl IntoIterator<Item = Arc<str>>) {
        let mut known = self.spellings.write();
        for spelling in spellings {
            if !known.contains(&spelling) {
                known.push(spelling);
            }
        }
    }

    /// Returns whether `text` holds any of the secrets.
    pub fn occurs_in(&self, text: &str) -> bool {
        self.spellings
            .read()
            .iter()
            .any(|spelling| text.contains(&**spelling))
    }

    /// Returns `text` with every secret masked.
    pub fn text(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        for spelling in self.spellings.read().iter() {
            if masked.contains(&**spelling) {
                masked = masked.replace(&**spelling, &stars(spelling));
            }
        }
        masked
    }

    /// Returns the headers as they are recorded.
    ///
    /// A value is masked whole if it is marked sensitive, or if its name suggests a credential.
    pub fn headers(&self, headers: &HeaderMap) -> Headers {
        headers
            .iter()
            .map(|(name, value)| (name.to_string(), self.header_value(name, value)))
            .collect()
    }

    fn header_value(&self, name: &HeaderName, value: &HeaderValue) -> String {
        let text = String::from_utf8_lossy(value.as_bytes());
        if name == AUTHORIZATION
            && let Some((scheme, credential)) = text.split_once(' ')
        {
            return format!("{scheme} {}", stars(credential));
        }
        let name = name.as_str();
        // Every `-H` value is marked sensitive, but the rules need to read these.
        let is_negotiation = name.contains("a2a-") || name.starts_with("accept");
        if names_a_credential(name) || (value.is_sensitive() && !is_negotiation) {
            return stars(&text);
        }
        // gRPC sends binary headers, such as an error's details, in base64.
        if name.ends_with("-bin")
            && let Some(bytes) = from_base64(&text)
        {
            let masked = self.whole(Chunk::new(None, bytes), BodyFormat::Protobuf(&[]));
            return STANDARD_NO_PAD.encode(masked.bytes);
        }
        self.text(&text)
    }

    /// Masks a body that came in one piece.
    pub fn whole(&self, mut body: Chunk, format: BodyFormat) -> Chunk {
        let mut masker = self.body(format);
        masker.feed(body.clone(), |masked| body = masked);
        masker.flush(|masked| body = masked);
        body
    }

    /// Makes the masker for one streamed body, with the secrets that are known now.
    pub fn body(&self, format: BodyFormat) -> BodyMasker {
        BodyMasker::new(&self.spellings.read(), format)
    }
}

/// Spells a secret as it is, in JSON, in a URL as various libraries encode it, and in base64.
fn spellings_of(secret: &str) -> [String; 7] {
    let quoted = serde_json::Value::from(secret).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let mut in_lower_case_url = in_url.clone();
    for (at, _) in in_url.match_indices('%') {
        in_lower_case_url[at..at + 3].make_ascii_lowercase();
    }
    let in_path = in_url.replace("%2F", "/");
    [
        secret.to_owned(),
        in_json.to_owned(),
        in_json.replace('/', "\\/"),
        in_url,
        in_lower_case_url,
        in_path,
        STANDARD_NO_PAD.encode(secret),
    ]
}
