//! Keeps the credentials of a request out of everything that is recorded or shown.
//!
//! [`SecretFinder`] finds the credentials in a request, a [`Mask`] learns them, and the mask then
//! overwrites them with asterisks in text, headers and streamed bodies. Lengths never change.

mod body;
mod cautious;
mod find;
mod harmless;
mod index;
mod json;
mod layout;
mod names;
pub mod pieces;
mod protobuf;
mod recent;
mod search;
mod spelling;
mod split;
mod strings;
mod template;

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
pub use body::{BodyMasker, merge_ranges};
pub use cautious::CautiousMasker;
pub use find::{SecretFinder, for_each_string};
use index::Index;
pub use layout::{BodyFormat, Boundaries};
pub use names::{holds_a_secret, mask_query, mask_url, names_a_credential};
use names::{is_masked, stars};
use parking_lot::RwLock;
pub use recent::{RecentSecrets, SecretFollower};
use reqwest::header::HeaderMap;
pub use spelling::MIN_SECRET_LENGTH;
pub use strings::{BodyString, TextId};

use crate::{Chunk, Headers, from_base64};

/// A set of secrets, in every spelling in which a server might send them back.
///
/// Clones share the set, so a token that one of them learns is masked by all.
#[derive(Clone, Default)]
pub struct Mask(Arc<RwLock<KnownSecrets>>);

#[derive(Default)]
struct KnownSecrets {
    secrets: Vec<String>,
    /// Built on first use, and again after a new secret.
    index: OnceLock<Arc<Index>>,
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
    /// Adds a secret, unless it is too short to tell from ordinary text, or is masked already.
    pub fn learn(&self, secret: &str) {
        if secret.len() < MIN_SECRET_LENGTH || is_masked(secret) {
            return;
        }
        let mut known = self.0.write();
        if !known.secrets.iter().any(|earlier| earlier == secret) {
            known.secrets.push(secret.to_owned());
            known.index = OnceLock::new();
        }
    }

    /// Adds the secrets that `other` has now. It leaves `other` as it is.
    pub fn include(&self, other: &Self) {
        let secrets = other.0.read().secrets.clone();
        for secret in secrets {
            self.learn(&secret);
        }
    }

    /// Counts the secrets.
    fn count(&self) -> usize {
        self.0.read().secrets.len()
    }

    fn index(&self) -> Option<Arc<Index>> {
        let KnownSecrets { secrets, index } = &*self.0.read();
        let build = || Arc::new(Index::new(secrets));
        (!secrets.is_empty()).then(|| index.get_or_init(build).clone())
    }

    /// Returns `text` with every secret masked, and every part that gives one away.
    pub fn text(&self, text: &str) -> String {
        let Some(index) = self.index() else {
            return text.to_owned();
        };
        let mut bytes = text.as_bytes().to_vec();
        index.find(text.as_bytes(), |range| {
            bytes[text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end)]
                .fill(b'*');
        });
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Like [`Self::text`], for a text that may be JSON, whose escapes have to stay whole.
    pub fn json(&self, text: &str) -> String {
        let body = Chunk::new(None, text.to_owned());
        String::from_utf8_lossy(&self.whole(body, BodyFormat::Json(&[])).bytes).into_owned()
    }

    /// Returns the headers as they are recorded.
    ///
    /// A value is masked whole if it is marked sensitive, or if its name suggests a credential.
    pub fn headers(&self, headers: &HeaderMap) -> Headers {
        let mut masked = Headers::with_capacity(headers.len());
        for (name, value) in headers {
            let name = name.as_str();
            let text = String::from_utf8_lossy(value.as_bytes());
            // Every `-H` value is marked sensitive, but the rules need to read these.
            let is_negotiation = || name.contains("a2a-") || name.starts_with("accept");
            let text = if value.is_sensitive() && !is_negotiation() && name != "authorization" {
                stars(&text)
            } else {
                self.header(name, &text)
            };
            masked.push((name.to_owned(), text));
        }
        masked
    }

    /// Returns the value of one header as it is recorded.
    pub fn header(&self, name: &str, text: &str) -> String {
        if name.eq_ignore_ascii_case("authorization")
            && let Some((scheme, credential)) = text.split_once(' ')
        {
            return format!("{scheme} {}", stars(credential));
        }
        if names_a_credential(name) {
            return stars(text);
        }
        // gRPC sends binary headers, such as an error's details, in base64.
        if name.ends_with("-bin")
            && let Some(bytes) = from_base64(text)
        {
            let masked = self.whole(Chunk::new(None, bytes), BodyFormat::Plain);
            return STANDARD_NO_PAD.encode(masked.bytes);
        }
        self.text(text)
    }

    /// Masks a body that came in one piece.
    pub fn whole(&self, body: Chunk, format: BodyFormat) -> Chunk {
        self.body(format).whole(body)
    }

    /// Makes the masker for one streamed body, with the secrets that are known now.
    pub fn body(&self, format: BodyFormat) -> BodyMasker {
        BodyMasker::new(self.index(), format)
    }

    /// Like [`Self::body`], for a masker that a [`SecretFollower`] may give more secrets.
    pub fn growing_body(&self, format: BodyFormat) -> BodyMasker {
        let index = self.index().unwrap_or_else(|| Arc::new(Index::new(&[])));
        BodyMasker::new(Some(index), format)
    }

    /// Like [`Self::body`], for a reader that cannot take back what it has passed on.
    pub fn cautious_body(&self, format: BodyFormat) -> CautiousMasker {
        CautiousMasker::new(self.body(format))
    }
}

impl BodyMasker {
    /// Also searches the rest of the body for what `mask` has learned since it made this masker.
    fn catch_up(&mut self, mask: &Mask) {
        // A mask only adds to its secrets, so a match that is under way keeps its meaning.
        if let Some(index) = mask.index() {
            self.set_index(index);
        }
    }
}

#[cfg(test)]
mod tests;
