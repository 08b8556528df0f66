//! Looks for an agent's card.

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::{Chunk, Ending, Record, Response};
use a2alab_http::address::with_segments;
use a2alab_http::client::{HttpClient, OutgoingRequest, read_body};
use a2alab_http::tap::{Tap, elapsed, wall_clock_time};
use a2alab_http::{CredentialError, Credentials, Settings, TransportError};
use a2alab_wire::MIB;
use a2alab_wire::a2a::Version;
use a2alab_wire::a2a::card::{Card, MAX_CARD_SIZE, WELL_KNOWN_NAMES};
use a2alab_wire::protocols::{self, Fingerprint, ProtocolId};
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use url::Url;

const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// How long one attempt may take once `--wait` has all but run out.
const SHORTEST_ATTEMPT: Duration = Duration::from_secs(10);

/// A card, and where it was found.
pub struct FoundCard {
    pub card: Card,
    pub url: Url,
    /// The card is the host's, found above the path that the user gave.
    pub is_above_address: bool,
}

/// A request for a card that gave none, kept as an exchange so that it is reported like any other.
pub struct CardMiss {
    pub records: Vec<Record>,
    status: Option<u16>,
    how: Ending,
    /// Why a body that came with a success is no card.
    not_a_card: Option<String>,
}

/// Returns whether the URL names the card itself, and not the agent.
pub fn is_card_url(url: &Url) -> bool {
    url.path().ends_with(".json")
}

/// Looks for the card, and also returns the client that asked for it.
///
/// The card may say where OAuth tokens come from, so a token is fetched for it only if it needs
/// one.
pub async fn find_card(
    settings: &Arc<Settings>,
) -> Result<(HttpClient, Result<FoundCard, CardMiss>), CredentialError> {
    let named: Vec<_> = settings.named_urls().collect();
    let without_oauth = Credentials {
        oauth: None,
        ..settings.credentials.clone()
    }
    .resolve(&named, None)?;
    let mut http = HttpClient::new(settings.clone(), without_oauth);
    let mut found = wait_for_card(&http, settings).await;
    if settings.credentials.oauth.is_some()
        && found
            .as_ref()
            .is_err_and(|miss| matches!(miss.status, Some(401 | 403)))
    {
        http = http.with_credentials(settings.resolve_credentials(None)?);
        found = wait_for_card(&http, settings).await;
    }
    Ok((http, found))
}

/// Returns a client for a server that has no card, once it answers or `--wait` has run out.
pub(crate) async fn wait_for_server(
    settings: &Arc<Settings>,
) -> Result<HttpClient, CredentialError> {
    let http = HttpClient::new(settings.clone(), settings.resolve_credentials(None)?);
    if !settings.wait.is_zero() {
        _ = wait_for_card(&http, settings).await;
    }
    Ok(http)
}

/// Retries for as long as `--wait` allows, while the agent may still be starting.
async fn wait_for_card(http: &HttpClient, settings: &Settings) -> Result<FoundCard, CardMiss> {
    let started = Instant::now();
    loop {
        let timeout = match settings.wait {
            Duration::ZERO => settings.timeout,
            wait => settings
                .timeout
                .min(wait.saturating_sub(started.elapsed()).max(SHORTEST_ATTEMPT)),
        };
        match try_candidates(http, settings, timeout).await {
            Err(miss) if miss.may_be_starting() && started.elapsed() < settings.wait => {
                tokio::time::sleep(RETRY_INTERVAL).await
            }
            outcome => return outcome,
        }
    }
}

/// Finds the protocol and base URL of a server with no card, by a route that only that protocol
/// has. A flag that asks for A2A settles the matter.
pub(crate) async fn fingerprint(
    http: &HttpClient,
    settings: &Settings,
) -> Option<(ProtocolId, Url)> {
    if settings.version.is_some() || settings.binding.is_some() {
        return None;
    }
    for protocol in protocols::all() {
        if let Some(fingerprint) = protocol.driver().and_then(|driver| driver.fingerprint())
            && let Some(base) = base_with(fingerprint, http, settings).await
        {
            return Some((protocol, base));
        }
    }
    None
}

async fn base_with(
    fingerprint: Fingerprint,
    http: &HttpClient,
    settings: &Settings,
) -> Option<Url> {
    let mut base = settings
        .endpoint
        .as_ref()
        .unwrap_or(&settings.address)
        .0
        .clone();
    if base.path_segments()?.next_back() == Some(fingerprint.message_route) {
        base.path_segments_mut().ok()?.pop();
    }
    let download = http.download(
        OutgoingRequest::get(with_segments(&base, [fingerprint.route])),
        MAX_CARD_SIZE,
    );
    let limit = settings.timeout.min(SHORTEST_ATTEMPT);
    let (_, body) = tokio::time::timeout(limit, download).await.ok()?.ok()?;
    (fingerprint.matches)(&serde_json::from_slice(&body).ok()?).then_some(base)
}

impl CardMiss {
    /// Describes what came instead, if the server is up and only has no card there.
    pub fn answer(&self) -> Option<String> {
        if self.how != Ending::Closed {
            return None;
        }
        let status = self.status?;
        Some(
            self.not_a_card
                .clone()
                .unwrap_or_else(|| format!("HTTP {status}")),
        )
    }

    /// Returns whether something listens, but does not speak HTTP/1.
    pub fn may_be_grpc(&self) -> bool {
        self.how == Ending::Cut
    }

    fn may_be_starting(&self) -> bool {
        matches!(self.status, None | Some(502..=504))
    }
}

/// Tries each place where the card may be. If all fail, it reports the first.
async fn try_candidates(
    http: &HttpClient,
    settings: &Settings,
    timeout: Duration,
) -> Result<FoundCard, CardMiss> {
    let attempt = async |(url, is_above_address): (Url, bool)| {
        let card = fetch(http, url.clone(), settings.version, timeout).await?;
        Ok(FoundCard {
            card,
            url,
            is_above_address,
        })
    };
    let (likeliest, others) = candidates(&settings.address.0);
    let first_miss: CardMiss = match attempt((likeliest, false)).await {
        Err(miss) => miss,
        found => return found,
    };
    if first_miss.answer().is_none() || first_miss.may_be_starting() {
        return Err(first_miss);
    }
    for candidate in others {
        match attempt(candidate).await {
            Err(miss) if !matches!(miss.how, Ending::TooLarge | Ending::Undecodable) => {}
            outcome => return outcome,
        }
    }
    Err(first_miss)
}

/// Returns the likeliest URL of the card, and the others with whether each is above `address`.
fn candidates(address: &Url) -> (Url, Vec<(Url, bool)>) {
    if is_card_url(address) {
        return (address.clone(), Vec::new());
    }
    let well_known = |base: &Url, is_above| {
        WELL_KNOWN_NAMES.map(|name| (with_segments(base, [".well-known", name]), is_above))
    };
    let mut all = well_known(address, false).to_vec();
    if address.path() != "/" {
        // Hosts with several agents put each card beside its endpoint.
        all.push((with_segments(address, [WELL_KNOWN_NAMES[0]]), false));
        let mut root = address.clone();
        root.set_path("/");
        all.extend(well_known(&root, true));
    }
    (all.remove(0).0, all)
}

async fn fetch(
    http: &HttpClient,
    url: Url,
    version: Option<Version>,
    timeout: Duration,
) -> Result<Card, CardMiss> {
    let mut headers = HeaderMap::new();
    headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    // The JavaScript SDK serves its 0.3 card to a request that names no version.
    if version.is_none_or(|version| version == Version::V10) {
        headers.insert("a2a-version", HeaderValue::from_static(Version::V10.name()));
    }
    let mut request = OutgoingRequest {
        headers,
        ..OutgoingRequest::get(url)
    };
    let mut download = CardDownload {
        tap: Tap::new(http.mask.clone()),
        started: Instant::now(),
        head: None,
        body: Vec::new(),
    };
    let outcome = tokio::time::timeout(timeout, download.run(http, &mut request))
        .await
        .unwrap_or(Err(Ending::TimedOut.into()));
    let CardDownload {
        tap,
        started,
        head,
        body,
    } = download;

    // The card is masked as one text, so that it is parsed as it would be from a capture.
    let text = tap.mask().text(&encoding_rs::UTF_8.decode(&body).0);
    let mut not_a_card = None;
    if outcome.is_ok() && head.as_ref().is_some_and(Response::is_success) {
        let path = request.url.path();
        not_a_card = Some(match serde_json::from_str(&text).map(Card::new) {
            Ok(Some(card)) => return Ok(card),
            Ok(None) => format!("{path} has none of a card's fields"),
            Err(error) if text.trim_start().starts_with('{') => {
                format!("{path} is not valid JSON: {error}")
            }
            Err(_) => format!("{path} is not JSON"),
        });
    }

    let cause = outcome.err().unwrap_or(Ending::Closed.into());
    let end = cause.into_end(Some(elapsed(started)));
    let how = end.how;
    let status = head.as_ref().map(|head| head.status);
    let mut recorded = tap.request(http, &request);
    recorded.started = Some(wall_clock_time(started).to_string());
    let mut records = vec![Record::Request(recorded)];
    if how == Ending::Closed
        && let Some(head) = head
    {
        records.push(Record::Response(head));
        records.push(Record::Chunk(Chunk::new(end.at, text)));
    }
    records.push(Record::End(end));
    Err(CardMiss {
        records,
        status,
        how,
        not_a_card,
    })
}

/// What has come in answer to a request for a card. It outlasts a timeout of that request.
struct CardDownload {
    tap: Tap,
    started: Instant,
    head: Option<Response>,
    body: Vec<u8>,
}

impl CardDownload {
    async fn run(
        &mut self,
        http: &HttpClient,
        request: &mut OutgoingRequest,
    ) -> Result<(), TransportError> {
        http.prepare(request).await?;
        self.started = Instant::now();
        let response = http.send(request).await?;
        let head = self.tap.response(
            elapsed(self.started),
            response.version(),
            response.status(),
            response.headers(),
        );
        // A catch-all route may answer every GET with an endless stream.
        if self.head.insert(head).is_event_stream() {
            return Ok(());
        }
        self.body = read_body(response, MAX_CARD_SIZE, &http.mask)
            .await?
            .ok_or_else(|| {
                let detail = format!("a card may be {} MiB", MAX_CARD_SIZE / MIB);
                TransportError::new(Ending::TooLarge, detail)
            })?;
        Ok(())
    }
}
