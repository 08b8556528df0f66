//! Keeps the credentials that we send out of everything that we record.

mod body;
mod lexer;
mod protobuf;

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
pub use body::BodyMasker;
use reqwest::header::HeaderMap;
use url::Url;

use crate::{Chunk, Headers, from_base64};

/// A shorter value would match ordinary text in a body.
const SHORTEST_IN_BODY: usize = 8;

pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_public = name.ends_with("-authenticate")
        || name.contains("idempotency")
        || name.contains("ratelimit");
    let words = [
        "auth",
        "cookie",
        "key",
        "token",
        "secret",
        "passw",
        "credential",
        "signature",
        "jwt",
    ];
    !is_public
        && (words.iter().any(|word| name.contains(word)) || matches!(name.as_str(), "code" | "sig"))
}

fn stars(text: &str) -> String {
    "*".repeat(text.len())
}

pub fn mask_url(url: &Url) -> String {
    let mut url = url.clone();
    _ = (url.set_username(""), url.set_password(None));
    let mask_pair = |pair: &str| match pair.split_once('=') {
        Some((name, value)) if names_a_credential(name) => format!("{name}={}", stars(value)),
        _ => pair.to_owned(),
    };
    let query = url.query().map(|query| {
        query
            .split('&')
            .map(mask_pair)
            .collect::<Vec<_>>()
            .join("&")
    });
    url.set_query(query.as_deref());
    url.into()
}

/// As it is, in JSON, in a URL as various libraries encode it, and in base64.
fn spellings_of(secret: &str) -> [String; 7] {
    let quoted = serde_json::Value::from(secret).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let mut escapes = in_url.split('%');
    let start = escapes.next().unwrap_or_default().to_owned();
    let in_lower_case = escapes.fold(start, |text, it| {
        text + "%" + &it[..2].to_lowercase() + &it[2..]
    });
    let in_path = in_url.replace("%2F", "/");
    [
        secret.to_owned(),
        in_json.to_owned(),
        in_json.replace('/', "\\/"),
        in_url,
        in_lower_case,
        in_path,
        STANDARD_NO_PAD.encode(secret),
    ]
}

/// Every spelling in which the agent might send our credentials back. Clones learn of new ones together.
#[derive(Clone, Default)]
pub struct Mask {
    spellings: Arc<RwLock<Vec<String>>>,
}

impl Mask {
    pub fn learn(&self, secret: &str) {
        let mut known = self
            .spellings
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        for spelling in spellings_of(secret) {
            if secret.len() >= SHORTEST_IN_BODY && !known.contains(&spelling) {
                known.push(spelling);
            }
        }
    }

    /// Learns what `other` knows by now, and teaches it nothing.
    pub fn include(&self, other: &Self) {
        let mut known = self
            .spellings
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        let new: Vec<_> = other
            .spellings()
            .iter()
            .filter(|it| !known.contains(it))
            .cloned()
            .collect();
        known.extend(new);
    }

    fn spellings(&self) -> RwLockReadGuard<'_, Vec<String>> {
        self.spellings
            .read()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub fn text(&self, text: &str) -> String {
        self.spellings()
            .iter()
            .fold(text.to_owned(), |text, spelling| {
                text.replace(spelling, &stars(spelling))
            })
    }

    pub fn headers(&self, headers: &HeaderMap) -> Headers {
        let masked = headers.iter().map(|(name, value)| {
            let text = String::from_utf8_lossy(value.as_bytes());
            let is_protocol = name.as_str().contains("a2a-") || name.as_str().starts_with("accept");
            let text = match text.split_once(' ') {
                Some((scheme, rest)) if name == "authorization" => {
                    format!("{scheme} {}", stars(rest))
                }
                _ if names_a_credential(name.as_str())
                    || (value.is_sensitive() && !is_protocol) =>
                {
                    stars(&text)
                }
                // gRPC's binary headers, such as an error's details.
                _ if name.as_str().ends_with("-bin")
                    && let Some(bytes) = from_base64(&text) =>
                {
                    STANDARD_NO_PAD.encode(self.whole(Chunk::new(None, bytes), true).bytes)
                }
                _ => self.text(&text),
            };
            (name.to_string(), text)
        });
        masked.collect()
    }

    /// For a body that came in one piece.
    pub fn whole(&self, mut body: Chunk, is_protobuf: bool) -> Chunk {
        let mut masker = self.body(is_protobuf);
        masker.feed(body.clone(), |masked| body = masked);
        masker.finish(|masked| body = masked);
        body
    }

    pub fn body(&self, is_protobuf: bool) -> BodyMasker {
        BodyMasker::new(&self.spellings(), is_protobuf)
    }
}
