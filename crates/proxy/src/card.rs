//! The one reply that is changed: a card gets the proxy's address, so that clients stay on it.

use std::io::Read;

use a2alab_capture::{End, Ending};
use a2alab_http::serve::header;
use a2alab_wire::MIB;
use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::card::{Card, MAX_CARD_SIZE};
use a2alab_wire::url_host::is_local;
use axum::http::header::{CACHE_CONTROL, CONTENT_ENCODING, HeaderMap, HeaderValue};
use axum::response::Response;
use flate2::read::MultiGzDecoder;
use serde_json::Value;
use url::Url;

use crate::Shared;
use crate::queue::Witness;
use crate::route::is_well_known;

/// They describe the bytes that the agent sent.
const STALE_HEADERS: [&str; 8] = [
    "content-length",
    "content-encoding",
    "etag",
    "last-modified",
    "content-digest",
    "repr-digest",
    "digest",
    "content-md5",
];

/// A reply that turns out to be no card passes unchanged.
pub(crate) async fn rewritten(
    shared: &Shared,
    witness: &mut Witness,
    reply: reqwest::Response,
    mut headers: HeaderMap,
    origin: &str,
) -> Result<Response, End> {
    let request = witness.request.clone();
    let whole =
        tokio::time::timeout(shared.relay.timeout(), read_whole(shared, witness, reply)).await;
    let mut body = whole.map_err(|_| End::new(request.elapsed(), Ending::TimedOut))??;
    witness.close();

    let mut json = parsed(&body, &headers).unwrap_or_default();
    let place = if json.get("jsonrpc").is_some() {
        json.get_mut("result")
    } else {
        Some(&mut json)
    };
    if let Some(place) = place
        && let Some(mut card) = Card::new(place.take()).filter(is_an_agents)
    {
        let path = request.url.path();
        if is_well_known(path) || path == shared.relay.card_url.path() {
            shared.learn_card(card.clone());
        }
        explain_rewriting(shared, &card, &request.url);
        card.readdress(&request.url, origin);
        *place = card.json;
        body = json.to_string().into_bytes();
        STALE_HEADERS
            .into_iter()
            .for_each(|name| _ = headers.remove(name));
        // Kept, it would outlive the proxy.
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    let mut response = Response::new(body.into());
    *response.headers_mut() = headers;
    Ok(response)
}

async fn read_whole(
    shared: &Shared,
    witness: &mut Witness,
    mut reply: reqwest::Response,
) -> Result<Vec<u8>, End> {
    let mut body = Vec::new();
    while let Some(bytes) = reply
        .chunk()
        .await
        .map_err(|error| shared.relay.broken(&witness.request, error))?
    {
        let at = witness.request.elapsed();
        witness.body(at, &bytes);
        body.extend_from_slice(&bytes);
        if body.len() > MAX_CARD_SIZE {
            let detail = Some(format!("a card may be {} MiB", MAX_CARD_SIZE / MIB));
            return Err(End {
                at,
                how: Ending::TooLarge,
                detail,
            });
        }
    }
    Ok(body)
}

/// A static host may compress a card though nobody asked.
fn parsed(body: &[u8], headers: &HeaderMap) -> Option<Value> {
    let mut inflated = Vec::new();
    let is_gzip = header(headers, CONTENT_ENCODING.as_str())
        .is_some_and(|it| it.eq_ignore_ascii_case("gzip"));
    if is_gzip {
        MultiGzDecoder::new(body)
            .take(MAX_CARD_SIZE as u64)
            .read_to_end(&mut inflated)
            .ok()?;
    }
    serde_json::from_str(
        &encoding_rs::UTF_8
            .decode(if is_gzip { &inflated } else { body })
            .0,
    )
    .ok()
}

/// Many a JSON file has a `name` and a `url`.
fn is_an_agents(card: &Card) -> bool {
    [
        "supportedInterfaces",
        "capabilities",
        "skills",
        "protocolVersion",
    ]
    .iter()
    .any(|key| card.json.get(key).is_some())
}

/// Tells the user where clients get something else than the agent offers.
pub(crate) fn explain_rewriting(shared: &Shared, card: &Card, source: &Url) {
    let (relay, note) = (&shared.relay, |text| shared.queue.note(text));
    let losses = card.clone().readdress(source, "");
    if !losses.bindings.is_empty() {
        let bindings = losses.bindings.join(", ");
        note(format!(
            "clients get the card without its {bindings} interface, which the proxy cannot carry"
        ));
    }
    if losses.signatures {
        note("clients get the card without its signatures, which do not hold for the proxy's address".into());
    }
    let on_http = card
        .interfaces()
        .into_iter()
        .filter(|it| it.binding.parse() != Ok(Binding::Grpc));
    let mut listed = on_http
        .filter_map(|it| source.join(&it.url).ok())
        .filter(|url| url.has_host());
    if let Some(url) = listed.find(|url| !is_local(url) && url.origin() != relay.endpoint.origin())
    {
        let [named, used] = [&url, &relay.endpoint].map(|url| url.origin().ascii_serialization());
        note(format!(
            "the card names {named}, but calls go to {used}; --endpoint sends them elsewhere"
        ));
    }
}
