//! Looks for an agent's card.

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::{Chunk, End, Ending, Record};
use a2alab_http::address::with_segments;
use a2alab_http::client::{Broken, Http, Outbound, elapsed};
use a2alab_http::{CredentialError, Credentials, Settings};
use a2alab_wire::MIB;
use a2alab_wire::a2a::Version;
use a2alab_wire::a2a::card::{Card, MAX_CARD_SIZE, WELL_KNOWN_NAMES};
use a2alab_wire::protocols::{self, Fingerprint, ProtocolId};
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use url::Url;

const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// How long one attempt may take once `--wait` has all but run out.
const SHORTEST_ATTEMPT: Duration = Duration::from_secs(10);

pub struct Found {
    pub card: Card,
    pub url: Url,
    /// The card is the host's, found above the path that the user gave.
    pub is_above_address: bool,
}

/// A request for a card that gave none, kept as an exchange so that it is reported like any other.
pub struct Miss {
    pub records: Vec<Record>,
    status: Option<u16>,
    how: Ending,
    /// Why a body that came with a success is no card.
    not_a_card: Option<String>,
}

pub fn is_card_url(url: &Url) -> bool {
    url.path().ends_with(".json")
}

/// The card may say where OAuth tokens come from, so one is fetched for it only if it is guarded.
pub async fn find_card(
    settings: &Arc<Settings>,
) -> Result<(Http, Result<Found, Miss>), CredentialError> {
    let named: Vec<_> = settings.named_urls().collect();
    let without_oauth = Credentials {
        oauth: None,
        ..settings.credentials.clone()
    }
    .place(&named, None)?;
    let mut http = Http::new(settings.clone(), without_oauth);
    let mut found = wait_for_card(&http, settings).await;
    if settings.credentials.oauth.is_some()
        && found
            .as_ref()
            .is_err_and(|miss| matches!(miss.status, Some(401 | 403)))
    {
        http = http.with_credentials(settings.placed_credentials(None)?);
        found = wait_for_card(&http, settings).await;
    }
    Ok((http, found))
}

async fn wait_for_card(http: &Http, settings: &Settings) -> Result<Found, Miss> {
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

/// The protocol and base URL of a server with no card, if it answers some protocol's telltale route.
/// A flag that asks for A2A settles the matter.
pub(crate) async fn fingerprint(http: &Http, settings: &Settings) -> Option<(ProtocolId, Url)> {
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

async fn base_with(fingerprint: Fingerprint, http: &Http, settings: &Settings) -> Option<Url> {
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
        Outbound::get(with_segments(&base, [fingerprint.route])),
        MAX_CARD_SIZE,
    );
    let limit = settings.timeout.min(SHORTEST_ATTEMPT);
    let (_, body) = tokio::time::timeout(limit, download).await.ok()?.ok()?;
    (fingerprint.matches)(&serde_json::from_slice(&body).ok()?).then_some(base)
}

impl Miss {
    /// What came instead, if the server is up and only has no card there.
    pub fn answer(&self) -> Option<String> {
        let status = self.status.filter(|_| self.how == Ending::Closed)?;
        Some(
            self.not_a_card
                .clone()
                .unwrap_or_else(|| format!("HTTP {status}")),
        )
    }

    /// Something listens, but does not speak HTTP/1.
    pub fn may_be_grpc(&self) -> bool {
        self.how == Ending::Cut
    }

    fn may_be_starting(&self) -> bool {
        matches!(self.status, None | Some(502..=504))
    }
}

/// Of several misses, the first is the one to report.
async fn try_candidates(
    http: &Http,
    settings: &Settings,
    timeout: Duration,
) -> Result<Found, Miss> {
    let attempt = async |(url, is_above_address): (Url, bool)| {
        let card = fetch(http, url.clone(), settings.version, timeout).await?;
        Ok(Found {
            card,
            url,
            is_above_address,
        })
    };
    let (likeliest, others) = candidates(&settings.address.0);
    let first_miss: Miss = match attempt((likeliest, false)).await {
        Err(miss) => miss,
        found => return found,
    };
    for candidate in others
        .into_iter()
        .filter(|_| first_miss.answer().is_some() && !first_miss.may_be_starting())
    {
        match attempt(candidate).await {
            Err(miss) if miss.how != Ending::TooLarge => {}
            outcome => return outcome,
        }
    }
    Err(first_miss)
}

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
    http: &Http,
    url: Url,
    version: Option<Version>,
    timeout: Duration,
) -> Result<Card, Miss> {
    let mut headers = HeaderMap::new();
    headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    // The JavaScript SDK serves its 0.3 card to a request that names no version.
    if version.is_none_or(|version| version == Version::V10) {
        headers.insert("a2a-version", HeaderValue::from_static(Version::V10.name()));
    }
    let mut request = Outbound {
        headers,
        ..Outbound::get(url)
    };
    let (started, mut head, mut body) = (Instant::now(), None, Vec::new());
    let download = async {
        let mut response = http.send(&mut request).await?;
        // A catch-all route may answer every GET with an endless stream.
        if head
            .insert(http.response_record(&response, started))
            .is_event_stream()
        {
            return Ok(());
        }
        while let Some(bytes) = response.chunk().await.map_err(|error| http.broken(error))? {
            body.extend_from_slice(&bytes);
            if body.len() > MAX_CARD_SIZE {
                return Err(Broken {
                    how: Ending::TooLarge,
                    detail: Some(format!("a card may be {} MiB", MAX_CARD_SIZE / MIB)),
                });
            }
        }
        Ok(())
    };
    let outcome = tokio::time::timeout(timeout, download)
        .await
        .unwrap_or(Err(Ending::TimedOut.into()));

    let text = http.mask.text(&encoding_rs::UTF_8.decode(&body).0);
    let is_whole = outcome.is_ok() && head.as_ref().is_some_and(|head| head.is_success());
    let not_a_card = match serde_json::from_str(&text).map(Card::new) {
        Ok(Some(card)) if is_whole => return Ok(card),
        Err(error) if is_whole && text.trim_start().starts_with('{') => {
            Some(format!("{} is not valid JSON: {error}", request.url.path()))
        }
        Ok(None) if is_whole => Some(format!(
            "{} has none of a card's fields",
            request.url.path()
        )),
        Err(_) if is_whole => Some(format!("{} is not JSON", request.url.path())),
        _ => None,
    };
    let Broken { how, detail } = outcome.err().unwrap_or(Ending::Closed.into());
    let (at, status) = (
        Some(elapsed(started)),
        head.as_ref().map(|head| head.status),
    );
    let mut records = vec![Record::Request(http.request_record(&request))];
    if let Some(head) = head.filter(|_| how == Ending::Closed) {
        records.extend([Record::Response(head), Record::Chunk(Chunk::new(at, text))]);
    }
    records.push(Record::End(End { at, how, detail }));
    Err(Miss {
        records,
        status,
        how,
        not_a_card,
    })
}
