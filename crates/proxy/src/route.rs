//! Decides where on the agent a request goes, and what it is for.
//!
//! Nothing in a request can choose the host.

use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::card::{Card, WELL_KNOWN_NAMES};
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use a2alab_wire::protocols::{self, Protocol, SentRequest};
use axum::http::Method;
use axum::http::header::CONTENT_ENCODING;
use axum::http::request::Parts;
use serde_json::Value;
use url::Url;

use crate::headers::may_use_credentials;
use crate::relay::Relay;

/// What a request is for, which decides whether it is recorded and whether its response is
/// rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestKind {
    /// The public card, or another file that may be a card.
    Card,
    ExtendedCard,
    /// An A2A call, or an attempt at one.
    Call,
    /// A call in a protocol other than A2A.
    OtherProtocol(Protocol),
    /// What an agent is asked beside its calls, such as a health check or an OAuth token.
    Unrecorded,
}

impl RequestKind {
    pub fn is_recorded(self) -> bool {
        matches!(
            self,
            Self::ExtendedCard | Self::Call | Self::OtherProtocol(_)
        )
    }

    /// Returns the protocol to name in the capture. That of an A2A call is read from its content.
    pub fn protocol(self) -> Option<Protocol> {
        match self {
            Self::OtherProtocol(protocol) => Some(protocol),
            _ => None,
        }
    }

    pub fn gives_a_card(self) -> bool {
        matches!(self, Self::Card | Self::ExtendedCard)
    }
}

/// Returns the URL on the agent that a request goes to, and what the request is for.
pub(crate) fn route(
    relay: &Relay,
    card: Option<&Card>,
    head: &Parts,
    body: &[u8],
) -> (Url, RequestKind) {
    let path = head.uri.path();
    let is_get = head.method == Method::GET;
    let on = |origin: &Url, path: &str| {
        let mut url = origin.clone();
        url.set_path(path);
        url.set_query(head.uri.query());
        if !relay.is_tap && may_use_credentials(head) {
            add_query_of(origin, &mut url);
        }
        url
    };
    if relay.is_tap {
        return (
            on(&relay.endpoint, path),
            classify_for_tap(relay, card, head, body),
        );
    }
    // Clients are given the proxy's bare URL, wherever the agent keeps its card.
    if is_get && is_well_known(path) && !is_well_known(relay.card_url.path()) {
        return (on(&relay.address, relay.card_url.path()), RequestKind::Card);
    }
    if is_get && (is_well_known(path) || path == relay.card_url.path()) {
        return (on(&relay.address, path), RequestKind::Card);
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
        .any(|rpc_path| rpc_path.trim_end_matches('/') == url.path().trim_end_matches('/'));
    let kind = classify(head, url.path(), body, card, is_endpoint);
    (url, kind)
}

/// Adds the query of the user's `address`, which may hold a key, in place of the client's own values.
fn add_query_of(address: &Url, url: &mut Url) {
    let Some(given) = address.query() else { return };
    let has_the_name_of =
        |pair: &str, other: &str| pair.split('=').next() == other.split('=').next();
    let is_replaced = |pair: &str| given.split('&').any(|other| has_the_name_of(pair, other));
    let sent = url.query().into_iter().flat_map(|query| query.split('&'));
    let pairs: Vec<_> = sent
        .filter(|pair| !is_replaced(pair))
        .chain([given])
        .collect();
    url.set_query(Some(&pairs.join("&")));
}

/// Returns whether `path` is where the service keeps its public card.
pub(crate) fn is_public_card(relay: &Relay, path: &str) -> bool {
    let file = path.rsplit('/').next().unwrap_or_default();
    is_well_known(path)
        || path == relay.card_url.path()
        || (relay.is_tap && WELL_KNOWN_NAMES.contains(&file))
}

fn is_well_known(path: &str) -> bool {
    path.strip_prefix("/.well-known/")
        .is_some_and(|name| WELL_KNOWN_NAMES.contains(&name))
}

/// Returns the paths that serve JSON-RPC. With no card, that is the address that the user gave.
fn rpc_paths(relay: &Relay, card: Option<&Card>) -> Vec<String> {
    let Some(card) = card else {
        return vec![relay.endpoint.path().to_owned()];
    };
    let interfaces = card
        .interfaces()
        .into_iter()
        .filter(|interface| interface.binding.parse() == Ok(Binding::JsonRpc));
    interfaces
        .filter_map(|interface| Some(relay.card_url.join(&interface.url).ok()?.path().to_owned()))
        .collect()
}

/// Returns whether a client that gets `path` is only finding out what kind of server this is.
fn is_for_discovery(path: &str) -> bool {
    let mut fingerprints = protocols::all().filter_map(|protocol| protocol.driver()?.fingerprint());
    path.contains("/.well-known/")
        || fingerprints.any(|fingerprint| path.rsplit('/').next() == Some(fingerprint.route))
}

/// Classifies a request to a service that may be anything. It is taken for A2A only on evidence,
/// and what no reader knows is a plain HTTP call.
fn classify_for_tap(relay: &Relay, card: Option<&Card>, head: &Parts, body: &[u8]) -> RequestKind {
    let path = head.uri.path();
    let is_a2a = || {
        // Many other APIs have a route such as `GET /tasks/1`.
        let is_call = || {
            let json = serde_json::from_slice(body).unwrap_or_default();
            head.method == Method::POST && ParsedRequest::read("POST", path, &json).is_some()
        };
        card.is_some() || head.headers.contains_key("a2a-version") || is_call()
    };
    let is_card = || is_public_card(relay, path) || path.ends_with("/authenticatedExtendedCard");
    let plain_http = RequestKind::OtherProtocol(Protocol::Other(protocols::http::ID));
    match classify(head, path, body, card, false) {
        RequestKind::Card if !is_card() => plain_http,
        RequestKind::Call | RequestKind::ExtendedCard if !is_a2a() => plain_http,
        kind => kind,
    }
}

fn classify(
    head: &Parts,
    path: &str,
    body: &[u8],
    card: Option<&Card>,
    is_endpoint: bool,
) -> RequestKind {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let is_post = head.method == Method::POST;
    // A card of another protocol makes none of its routes A2A.
    let by_card = card
        .and_then(protocols::of_card)
        .map(|(protocol, _)| protocol);
    let sent = SentRequest {
        method: head.method.as_str(),
        path,
        body: &json,
        has_header: &|name| head.headers.contains_key(name),
    };
    let by_request = protocols::of_request(&sent);
    let call = match by_card.or(by_request) {
        Some(_) => None,
        None => ParsedRequest::read(head.method.as_str(), path, &json),
    };
    // With no card, the server may be anything, so the request itself has to show what it is.
    let is_broken_call = || match card {
        Some(_) => is_endpoint || json.get("jsonrpc").is_some() || json["message"].is_object(),
        None => protocols::is_meant_as_a2a(&sent, body),
    };
    let is_to_another_api = match card {
        Some(_) => is_post && json.is_object(),
        None => is_post || !is_for_discovery(path),
    };
    match call.map(|call| call.operation) {
        // A credential in a compressed body could not be masked.
        _ if head.headers.contains_key(CONTENT_ENCODING) => RequestKind::Unrecorded,
        Some(Operation::ExtendedCard) => RequestKind::ExtendedCard,
        Some(_) => RequestKind::Call,
        // The second is where 0.2 has its extended card.
        None if head.method == Method::GET
            && (path.ends_with(".json") || path.ends_with("/agent/authenticatedExtendedCard")) =>
        {
            RequestKind::Card
        }
        None if let Some(protocol) = by_card
            && is_post
            && path.ends_with("/message:stream") =>
        {
            RequestKind::OtherProtocol(Protocol::Other(protocol))
        }
        None if let Some(protocol) = by_request => {
            RequestKind::OtherProtocol(Protocol::Other(protocol))
        }
        None if is_post && by_card.is_none() && is_broken_call() => RequestKind::Call,
        None if is_to_another_api => {
            RequestKind::OtherProtocol(Protocol::Other(protocols::http::ID))
        }
        None => RequestKind::Unrecorded,
    }
}
