//! Decides what to mask in the requests that other clients wrote, and in the responses to them.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use a2alab_capture::mask::{SecretFinder, mask_query};
use a2alab_http::client::OutgoingRequest;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::security::Scheme;

use crate::relay::RelayedRequest;

/// Shares the keys in a request's head with every open exchange of its system.
///
/// This cannot wait for the record loop, since the agent may repeat a key as soon as it is refused.
pub(crate) fn share_keys(request: &RelayedRequest, card: Option<&Card>) {
    if let Some(service) = &request.http.settings().service {
        let keys = search_head(&request.head, card).into_secrets();
        service.keys.mask_with(keys);
    }
}

/// Returns a number that is the same for requests with the same credentials, if there are any.
///
/// The hash has a random key that is never stored, so a capture gives no way to test a guess.
pub(crate) fn client_tag(request: &RelayedRequest, card: Option<&Card>) -> Option<u32> {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let secrets = search_head(&request.head, card).into_secrets();
    (!secrets.is_empty()).then(|| HASHER.hash_one(secrets) as u32)
}

fn search_head(head: &OutgoingRequest, card: Option<&Card>) -> SecretFinder {
    let mut finder = SecretFinder::with_declared_names(api_key_names(card));
    finder.search_headers(&head.headers);
    finder.search_query(head.url.query().unwrap_or_default());
    finder
}

/// Returns the request as the tap is to see it, and the secrets in it.
///
/// The card may name a header or parameter for its API key, which the tap would not know to mask.
pub(crate) fn extract_secrets(
    request: &RelayedRequest,
    card: Option<&Card>,
) -> (OutgoingRequest, Vec<String>) {
    let mut finder = search_head(&request.head, card);
    let mut recorded = request.head.clone();
    let body = String::from_utf8_lossy(&request.body);
    recorded.body = finder.search_body_text(&body).into_owned();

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
