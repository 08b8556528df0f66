//! Changes the few headers that cannot pass through a proxy as they are.

use a2alab_http::serve::{authority, header, header_items};
use a2alab_wire::url_host::is_public;
use axum::http::header::*;
use axum::http::request::Parts;
use url::{Position, Url};

/// Headers that are dropped: those of RFC 9110 §7.6.1, the two that are addressed to a proxy, and
/// `Alt-Svc`, which would lead the client around this one.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "proxy-authenticate",
    "proxy-authorization",
    "alt-svc",
];

fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let is_for_this_hop = |name: &str| {
        HOP_BY_HOP.contains(&name)
            || header_items(headers, "connection").any(|item| item.eq_ignore_ascii_case(name))
    };
    let kept = headers
        .iter()
        .filter(|(name, _)| !is_for_this_hop(name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Returns a request's headers as they go to the agent.
pub(crate) fn for_the_agent(given: &HeaderMap, asks_for_a_card: bool) -> HeaderMap {
    let mut headers = end_to_end(given);
    for name in [HOST, EXPECT, ACCEPT_ENCODING] {
        headers.remove(name);
    }
    // Compression is a common cause of a buffered stream, so gzip, which can be read, stays on
    // offer.
    let gzip = header_items(given, "accept-encoding")
        .find(|item| item.to_ascii_lowercase().starts_with("gzip"));
    if asks_for_a_card {
        // Only a whole card can be rewritten.
        for name in [IF_NONE_MATCH, IF_MODIFIED_SINCE, RANGE] {
            headers.remove(name);
        }
    } else if given.contains_key(ACCEPT_ENCODING)
        && let Ok(value) = gzip.unwrap_or("identity").parse()
    {
        headers.insert(ACCEPT_ENCODING, value);
    }
    headers
}

/// Returns a response's headers as they go to the client.
///
/// A redirect within the agent stays on the proxy, which clients know as `origin`.
pub(crate) fn for_the_client(given: &HeaderMap, asked: &Url, origin: &str) -> HeaderMap {
    let mut headers = end_to_end(given);
    // A length beside chunked framing is void (RFC 9112 §6.3).
    if given.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    if let Some(to) = location(given, asked).filter(|to| to.origin() == asked.origin())
        && let Ok(moved) = format!("{origin}{}", &to[Position::BeforePath..]).parse()
    {
        headers.insert(LOCATION, moved);
    }
    headers
}

/// Resolves the `Location` header against the URL that was `asked` for.
pub(crate) fn location(headers: &HeaderMap, asked: &Url) -> Option<Url> {
    asked.join(header(headers, LOCATION.as_str())?).ok()
}

/// Returns whether the user's credentials may be added to a request.
///
/// A web page can reach a port on localhost, also under a name of its own, and must not act as the
/// user.
pub(crate) fn may_use_credentials(head: &Parts) -> bool {
    let is_from_a_page =
        head.headers.contains_key(ORIGIN) || head.headers.contains_key("sec-fetch-site");
    !is_from_a_page
        && Url::parse(&format!("http://{}", authority(head))).is_ok_and(|url| !is_public(&url))
}
