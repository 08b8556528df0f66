//! The proxy's way to its agent: other clients' requests go out unchanged, and are recorded masked.

mod secrets;
mod tap;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use a2alab_capture::mask::Mask;
use a2alab_capture::{End, Ending, Record};
use a2alab_client::discovery;
use a2alab_client::discovery::is_card_url;
use a2alab_http::address::with_segments;
use a2alab_http::client::{Broken, Http, Outbound, elapsed};
use a2alab_http::credentials::Placed;
use a2alab_http::{CredentialError, Settings};
use a2alab_wire::a2a::card::{Card, WELL_KNOWN_NAMES};
use a2alab_wire::protocols::Protocol;
use bytes::Bytes;
use reqwest::Method;
use reqwest::header::HeaderMap;
pub use tap::Tap;
use url::Url;

/// An agent that is slow to give its card must not keep the proxy from starting.
const CARD_TIMEOUT: Duration = Duration::from_secs(10);
/// A reply may show a credential from an earlier request. Each one that is looked for costs time.
const REMEMBERED_SECRETS: usize = 16;

pub struct Relay {
    /// With the user's own credentials.
    lending: Http,
    bare: Http,
    timeout: Duration,
    remembered: Mutex<VecDeque<String>>,
    /// As the user gave it.
    pub address: Url,
    /// Where calls go.
    pub endpoint: Url,
    /// Where the card is, or should be.
    pub card_url: Url,
}

/// A client's request, addressed to the agent. Nothing in it is masked.
#[derive(Clone)]
pub struct Relayed {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub dialect: Option<Protocol>,
    /// The user's own credentials go along.
    pub borrows_credentials: bool,
    pub started: Instant,
    pub started_at: jiff::Timestamp,
}

impl Relayed {
    /// Without its body.
    fn outbound(&self) -> Outbound {
        let (method, headers) = (self.method.clone(), self.headers.clone());
        Outbound {
            method,
            headers,
            speech: self.dialect,
            ..Outbound::get(self.url.clone())
        }
    }

    /// The time since it came.
    pub fn elapsed(&self) -> Option<Duration> {
        Some(elapsed(self.started))
    }

    fn ended(&self, Broken { how, detail }: Broken) -> End {
        End {
            at: self.elapsed(),
            how,
            detail,
        }
    }
}

impl Relay {
    /// Also gives the agent's card, or else the request for it as an exchange.
    pub async fn open(
        settings: Settings,
    ) -> Result<(Self, Result<Card, Vec<Record>>), CredentialError> {
        let timeout = settings.timeout;
        let settings = Arc::new(Settings {
            timeout: timeout.min(CARD_TIMEOUT),
            ..settings
        });
        let (http, found) = discovery::find_card(&settings).await?;
        let lending = http
            .with_credentials(settings.placed_credentials(found.as_ref().ok().map(|it| &it.card))?);
        let address = settings.address.0.clone();
        let card_url = match &found {
            Ok(found) => found.url.clone(),
            Err(_) if is_card_url(&address) => address.clone(),
            Err(_) => with_segments(&address, [".well-known", WELL_KNOWN_NAMES[0]]),
        };
        let relay = Self {
            bare: lending.clone().with_credentials(Placed::default()),
            lending,
            timeout,
            remembered: Mutex::default(),
            endpoint: settings
                .endpoint
                .as_ref()
                .map_or(&address, |given| &given.0)
                .clone(),
            address,
            card_url,
        };
        Ok((
            relay,
            found.map(|found| found.card).map_err(|miss| miss.records),
        ))
    }

    pub fn has_credentials(&self) -> bool {
        self.lending.has_credentials()
    }

    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    fn http(&self, request: &Relayed) -> &Http {
        if request.borrows_credentials {
            &self.lending
        } else {
            &self.bare
        }
    }

    /// The timeout bounds only the wait for the head: a stream lasts as long as both sides want.
    pub async fn send(&self, request: &Relayed) -> Result<reqwest::Response, End> {
        let outbound = request.outbound();
        let sent = self
            .http(request)
            .send_unchanged(&outbound, request.body.clone());
        let sent = tokio::time::timeout(self.timeout, sent)
            .await
            .unwrap_or(Err(Ending::TimedOut.into()));
        sent.map_err(|broken| request.ended(broken))
    }

    /// How an exchange ends whose body broke off.
    pub fn broken(&self, request: &Relayed, error: reqwest::Error) -> End {
        request.ended(self.bare.broken(error))
    }

    /// `card` may name the header or parameter that holds an API key.
    pub fn tap(&self, request: &Relayed, card: Option<&Card>) -> Tap {
        let (shown, found) = secrets::set_apart(request, card);
        let mut remembered = self
            .remembered
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        remembered.retain(|secret| !found.contains(secret));
        remembered.truncate(REMEMBERED_SECRETS);
        found
            .into_iter()
            .for_each(|secret| remembered.push_front(secret));
        let mask = Mask::default();
        remembered.iter().for_each(|secret| mask.learn(secret));
        Tap::new(self.http(request), mask, &shown, request.started_at)
    }
}
