//! Decides where on the agent a request goes, and what it is for. Nothing in a request can choose the host.

use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::card::{Card, WELL_KNOWN_NAMES};
use a2alab_wire::a2a::request::{Call, Operation};
use a2alab_wire::protocols::{self, Protocol};
use axum::http::Method;
use axum::http::header::CONTENT_ENCODING;
use axum::http::request::Parts;
use serde_json::Value;
use url::Url;

use crate::Relay;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The public card, or another file that may be a card.
    Card,
    ExtendedCard,
    /// An A2A call, or an attempt at one.
    Call,
    Dialect(Protocol),
    /// Such as a health check, or a request for an OAuth token.
    Other,
}

impl Purpose {
    pub fn is_recorded(self) -> bool {
        matches!(self, Self::ExtendedCard | Self::Call | Self::Dialect(_))
    }

    pub fn gives_a_card(self) -> bool {
        matches!(self, Self::Card | Self::ExtendedCard)
    }
}

pub(crate) fn route(
    relay: &Relay,
    card: Option<&Card>,
    head: &Parts,
    body: &[u8],
) -> (Url, Purpose) {
    let (path, is_get) = (head.uri.path(), head.method == Method::GET);
    let on = |origin: &Url, path: &str| {
        let mut url = origin.clone();
        url.set_path(path);
        url.set_query(head.uri.query());
        url
    };
    // Clients are given the proxy's bare URL, wherever the agent keeps its card.
    if is_get && is_well_known(path) && !is_well_known(relay.card_url.path()) {
        return (on(&relay.address, relay.card_url.path()), Purpose::Card);
    }
    if is_get && (is_well_known(path) || path == relay.card_url.path()) {
        return (on(&relay.address, path), Purpose::Card);
    }
    let rpc_paths = rpc_paths(relay, card);
    let url = match rpc_paths.first() {
        Some(first)
            if path == "/" && head.method == Method::POST && !rpc_paths.contains(&path.into()) =>
        {
            on(&relay.endpoint, first)
        }
        _ => on(&relay.endpoint, path),
    };
    let is_endpoint = rpc_paths
        .iter()
        .any(|it| it.trim_end_matches('/') == url.path().trim_end_matches('/'));
    let purpose = purpose(head, url.path(), body, card, is_endpoint);
    (url, purpose)
}

pub(crate) fn is_well_known(path: &str) -> bool {
    path.strip_prefix("/.well-known/")
        .is_some_and(|name| WELL_KNOWN_NAMES.contains(&name))
}

/// Where JSON-RPC is served. With no card, that is the address that the user gave.
fn rpc_paths(relay: &Relay, card: Option<&Card>) -> Vec<String> {
    let Some(card) = card else {
        return vec![relay.endpoint.path().to_owned()];
    };
    let interfaces = card
        .interfaces()
        .into_iter()
        .filter(|it| it.binding.parse() == Ok(Binding::JsonRpc));
    interfaces
        .filter_map(|it| Some(relay.card_url.join(&it.url).ok()?.path().to_owned()))
        .collect()
}

fn purpose(
    head: &Parts,
    path: &str,
    body: &[u8],
    card: Option<&Card>,
    is_endpoint: bool,
) -> Purpose {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let is_post = head.method == Method::POST;
    // A card of another protocol makes none of its routes A2A.
    let by_card = card
        .and_then(protocols::of_card)
        .map(|(protocol, _)| protocol);
    let call = Call::read(head.method.as_str(), path, &json).filter(|_| by_card.is_none());
    match call.map(|call| call.operation) {
        // A credential in a compressed body could not be masked.
        _ if head.headers.contains_key(CONTENT_ENCODING) => Purpose::Other,
        Some(Operation::ExtendedCard) => Purpose::ExtendedCard,
        Some(_) => Purpose::Call,
        // The second is where 0.2 has its extended card.
        None if head.method == Method::GET
            && (path.ends_with(".json") || path.ends_with("/agent/authenticatedExtendedCard")) =>
        {
            Purpose::Card
        }
        None if !is_post => Purpose::Other,
        None if let Some(protocol) = by_card
            && path.ends_with("/message:stream") =>
        {
            Purpose::Dialect(Protocol::Other(protocol))
        }
        None if let Some(protocol) = protocols::of_request(path, &json) => {
            Purpose::Dialect(Protocol::Other(protocol))
        }
        None if by_card.is_none()
            && (is_endpoint || json.get("jsonrpc").is_some() || json["message"].is_object()) =>
        {
            Purpose::Call
        }
        None => Purpose::Other,
    }
}
