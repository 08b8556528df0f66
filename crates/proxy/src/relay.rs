//! The proxy's client for its agent. It sends other clients' requests on unchanged.

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::{End, Record};
use a2alab_client::discovery;
use a2alab_client::discovery::is_card_url;
use a2alab_http::address::with_segments;
use a2alab_http::client::{HttpClient, OutgoingRequest};
use a2alab_http::credentials::ResolvedCredentials;
use a2alab_http::tap::elapsed;
use a2alab_http::{CredentialError, Settings, TransportError};
use a2alab_wire::a2a::card::{Card, WELL_KNOWN_NAMES};
use a2alab_wire::protocols::{self, Protocol};
use bytes::Bytes;
use url::Url;

/// An agent that is slow to give its card must not keep the proxy from starting.
const CARD_TIMEOUT: Duration = Duration::from_secs(10);

/// Where the agent is, and the HTTP clients that reach it.
pub struct Relay {
    /// Adds the user's own credentials.
    authenticated: HttpClient,
    anonymous: HttpClient,
    timeout: Duration,
    /// The agent's address as the user gave it.
    pub address: Url,
    /// Where calls go.
    pub endpoint: Url,
    /// Where the card is, or should be.
    pub card_url: Url,
}

/// A client's request, addressed to the agent. Nothing in it is masked.
pub(crate) struct RelayedRequest {
    /// The request without its body, which need not be text.
    pub head: OutgoingRequest,
    pub body: Bytes,
    /// Whether the user's own credentials are added to it.
    pub is_authenticated: bool,
    /// The instant from which the exchange's times count, and the same instant on the wall clock.
    started: Instant,
    pub started_at: jiff::Timestamp,
}

impl RelayedRequest {
    pub fn new(head: OutgoingRequest, body: Bytes, is_authenticated: bool) -> Self {
        Self {
            head,
            body,
            is_authenticated,
            started: Instant::now(),
            started_at: jiff::Timestamp::now(),
        }
    }

    /// Makes the exchange's times count from now.
    pub fn restart_clock(&mut self) {
        self.started = Instant::now();
        self.started_at = jiff::Timestamp::now();
    }

    /// Returns whether the bodies may be recorded. An unknown API may have credentials anywhere in
    /// them, as one that issues tokens does.
    pub fn keeps_bodies(&self) -> bool {
        self.head.protocol != Some(Protocol::Other(protocols::http::ID))
    }

    pub fn elapsed(&self) -> Duration {
        elapsed(self.started)
    }

    /// Returns the record that ends the exchange now, because of `error`.
    pub fn end(&self, error: impl Into<TransportError>) -> End {
        error.into().into_end(Some(self.elapsed()))
    }
}

impl Relay {
    /// Looks for the agent. Also returns its card, or else the records of the request for the card.
    pub async fn open(
        settings: Settings,
    ) -> Result<(Self, Result<Card, Vec<Record>>), CredentialError> {
        let timeout = settings.timeout;
        let settings = Arc::new(Settings {
            timeout: timeout.min(CARD_TIMEOUT),
            ..settings
        });
        let (http, found) = discovery::find_card(&settings).await?;
        let address = settings.address.0.clone();
        let card_url = match &found {
            Ok(found) => found.url.clone(),
            Err(_) if is_card_url(&address) => address.clone(),
            Err(_) => with_segments(&address, [".well-known", WELL_KNOWN_NAMES[0]]),
        };
        let card = found.map(|found| found.card).map_err(|miss| miss.records);
        let authenticated = http
            .with_credentials(settings.resolve_credentials(card.as_ref().ok())?)
            .reusing_connections();
        let endpoint = settings.endpoint.as_ref().unwrap_or(&settings.address);
        let relay = Self {
            anonymous: authenticated
                .clone()
                .with_credentials(ResolvedCredentials::default()),
            authenticated,
            timeout,
            address,
            endpoint: endpoint.0.clone(),
            card_url,
        };
        Ok((relay, card))
    }

    pub fn has_credentials(&self) -> bool {
        self.authenticated.has_credentials()
    }

    /// Returns the limit on the wait for a response's head. A stream has no limit once it has
    /// begun.
    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Returns the client that sends `request`.
    pub(crate) fn http(&self, request: &RelayedRequest) -> &HttpClient {
        if request.is_authenticated {
            &self.authenticated
        } else {
            &self.anonymous
        }
    }

    /// Returns the record that ends an exchange whose body broke off.
    pub(crate) fn end_by_error(&self, request: &RelayedRequest, error: reqwest::Error) -> End {
        request.end(self.http(request).classify(error))
    }
}
