//! Decides what to mask in the requests that other clients wrote, and in the responses to them.

use std::collections::VecDeque;

use a2alab_capture::mask::{Mask, SecretFinder, mask_query};
use a2alab_http::client::OutgoingRequest;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::security::Scheme;

use crate::relay::RelayedRequest;

/// How many secrets of earlier requests are still searched for. Each one costs time.
const MAX_REMEMBERED: usize = 16;

/// The secrets of the latest requests, the newest first. A response may show another caller's.
#[derive(Default)]
pub(crate) struct RecentSecrets {
    secrets: VecDeque<String>,
    mask: Mask,
}

impl RecentSecrets {
    /// Adds the secrets of a new request, and returns a mask for them and the earlier ones.
    pub fn mask_with(&mut self, secrets: Vec<String>) -> Mask {
        let has_new = secrets.iter().any(|secret| !self.secrets.contains(secret));
        self.secrets.retain(|earlier| !secrets.contains(earlier));
        self.secrets.truncate(MAX_REMEMBERED);
        for secret in secrets {
            self.secrets.push_front(secret);
        }
        // Most requests bring the same secrets as the last, and a new mask has to build its index.
        if has_new {
            self.mask = self.secrets.iter().collect();
        }
        self.mask.clone()
    }
}

/// Returns the request as the tap is to see it, and the secrets in it.
///
/// The card may name a header or parameter for its API key, which the tap would not know to mask.
pub(crate) fn extract_secrets(
    request: &RelayedRequest,
    card: Option<&Card>,
) -> (OutgoingRequest, Vec<String>) {
    let mut finder = SecretFinder::with_declared_names(api_key_names(card));
    let mut recorded = request.head.clone();
    recorded.body = String::from_utf8_lossy(&request.body).into_owned();

    finder.search_headers(&recorded.headers);
    finder.search_query(recorded.url.query().unwrap_or_default());
    if let Ok(mut body) = serde_json::from_str(&recorded.body) {
        finder.search_and_mask_body(&mut body);
    }

    for (name, value) in &mut recorded.headers {
        if finder.masks(name.as_str()) {
            value.set_sensitive(true);
        }
    }
    if !request.keeps_bodies() {
        recorded.body.clear();
    }
    mask_query(&mut recorded.url, |name| finder.masks(name));
    (recorded, finder.into_secrets())
}

fn api_key_names(card: Option<&Card>) -> Vec<String> {
    let schemes = card.map(Card::schemes).unwrap_or_default();
    let names = schemes
        .into_iter()
        .filter_map(|declared| match declared.scheme {
            Scheme::ApiKey { name, .. } => Some(name),
            _ => None,
        });
    names.collect()
}
