//! Gives a card the proxy's address, so that clients stay on it. No other body is changed.

use a2alab_capture::{End, Ending};
use a2alab_http::TransportError;
use a2alab_http::encoding::BodyDecoder;
use a2alab_wire::MIB;
use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::card::{Card, MAX_CARD_SIZE};
use a2alab_wire::a2a::readdress::Losses;
use a2alab_wire::url_host::is_local;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, HeaderMap, HeaderValue};
use axum::response::Response;
use bytes::Bytes;
use serde_json::Value;
use url::Url;

use crate::call_recorder::CallRecorder;
use crate::route::is_public_card;
use crate::state::ProxyState;

/// Headers that describe the agent's own bytes, and so do not hold for a rewritten card.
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

/// Returns whether a response may hold a card. Any other JSON file may be too large to be one.
pub(crate) fn may_be_in(state: &ProxyState, upstream: &reqwest::Response) -> bool {
    let path = upstream.url().path();
    let is_other_file = path.ends_with(".json") && !is_public_card(&state.relay, path);
    let is_large = upstream.content_length() > Some(MAX_CARD_SIZE as u64);
    upstream.status() == StatusCode::OK && !(is_other_file && is_large)
}

/// Reads the whole response and rewrites the card in it. One that holds no card passes unchanged.
pub(crate) async fn rewritten(
    state: &ProxyState,
    recorder: &mut CallRecorder,
    upstream: reqwest::Response,
    mut headers: HeaderMap,
    origin: &str,
) -> Result<Response, End> {
    let request = recorder.request.clone();
    let whole = tokio::time::timeout(state.relay.timeout(), read_whole(recorder, upstream)).await;
    let mut body = whole.map_err(|_| request.end(Ending::TimedOut))??;
    recorder.close();

    let mut json = parsed(&body, &headers).unwrap_or_default();
    let slot = if json.get("jsonrpc").is_some() {
        json.get_mut("result")
    } else {
        Some(&mut json)
    };
    if let Some(slot) = slot
        && let Some(mut card) = Card::new(slot.take()).filter(is_agent_card)
    {
        let path = request.head.url.path();
        if is_public_card(&state.relay, path) {
            state.set_card(card.clone());
        }
        explain_rewriting(state, &card, &request.head.url);
        readdress(state, &mut card, &request.head.url, origin);
        *slot = card.json;
        body = json.to_string().into_bytes();
        for name in STALE_HEADERS {
            headers.remove(name);
        }
        // A cached copy would outlive the proxy.
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    let mut response = Response::new(body.into());
    *response.headers_mut() = headers;
    Ok(response)
}

fn readdress(state: &ProxyState, card: &mut Card, source: &Url, origin: &str) -> Losses {
    if state.relay.keeps_grpc {
        card.readdress_keeping_grpc(source, origin)
    } else {
        card.readdress(source, origin)
    }
}

async fn read_whole(
    recorder: &mut CallRecorder,
    mut upstream: reqwest::Response,
) -> Result<Vec<u8>, End> {
    let mut body = Vec::new();
    while let Some(bytes) = upstream
        .chunk()
        .await
        .map_err(|error| recorder.request.end_by_error(error))?
    {
        recorder.body(recorder.request.elapsed(), &bytes);
        body.extend_from_slice(&bytes);
        if body.len() > MAX_CARD_SIZE {
            let detail = format!("a card may be {} MiB", MAX_CARD_SIZE / MIB);
            return Err(recorder
                .request
                .end(TransportError::new(Ending::TooLarge, detail)));
        }
    }
    Ok(body)
}

/// Parses the body as JSON. A static host may have compressed it though nobody asked.
fn parsed(body: &[u8], headers: &HeaderMap) -> Option<Value> {
    let mut decoder = BodyDecoder::new(headers);
    let mut received = Bytes::copy_from_slice(body);
    let mut decoded = Vec::new();
    while decoded.len() <= MAX_CARD_SIZE
        && let Some(piece) = decoder.decode(&mut received).ok()?
    {
        decoded.extend_from_slice(&piece);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&decoded);
    serde_json::from_str(&text).ok()
}

/// Tells a card from the many other JSON files that have a `name` and a `url`.
fn is_agent_card(card: &Card) -> bool {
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
pub(crate) fn explain_rewriting(state: &ProxyState, card: &Card, source: &Url) {
    let endpoint = &state.relay.endpoint;
    let note = |text| state.note(text);
    let losses = readdress(state, &mut card.clone(), source, "");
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
        .filter(|interface| interface.binding.parse() != Ok(Binding::Grpc));
    let mut listed = on_http
        .filter_map(|interface| source.join(&interface.url).ok())
        .filter(|url| url.has_host());
    if let Some(url) = listed.find(|url| !is_local(url) && url.origin() != endpoint.origin()) {
        let named = url.origin().ascii_serialization();
        let used = endpoint.origin().ascii_serialization();
        let advice = if state.relay.is_tap {
            "a tap forwards only to its own URL"
        } else {
            "--endpoint sends them elsewhere"
        };
        note(format!(
            "the card names {named}, but calls go to {used}; {advice}"
        ));
    }
}
