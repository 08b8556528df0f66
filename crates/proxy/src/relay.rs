//! The proxy's client for its agent. It sends other clients' requests on unchanged.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use a2alab_capture::{End, Record, Request};
use a2alab_client::discovery;
use a2alab_client::discovery::is_card_url;
use a2alab_http::address::with_segments;
use a2alab_http::client::{HttpClient, OutgoingRequest};
use a2alab_http::credentials::ResolvedCredentials;
use a2alab_http::intercept::{Interceptor, PendingResponse, unmasked_headers};
use a2alab_http::tap::{elapsed, wall_clock_time};
use a2alab_http::{CredentialError, Settings, TransportError};
use a2alab_wire::a2a::card::{Card, WELL_KNOWN_NAMES};
use a2alab_wire::protocols::{self, Protocol};
use bytes::Bytes;
use url::Url;

/// An agent that is slow to give its card must not keep the proxy from starting.
const CARD_TIMEOUT: Duration = Duration::from_secs(10);

/// The name of the one service that is given a tap. An agent's is known only once it has started, so
/// it has to be set by the time that the record loop runs.
pub type CallerName = Arc<OnceLock<String>>;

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
    /// The service may be anything, so each request keeps its path.
    pub(crate) is_tap: bool,
    pub(crate) caller: CallerName,
    /// Whether cards keep their gRPC interfaces, whose calls then go around the proxy.
    pub keeps_grpc: bool,
    /// What stands between the proxy and the service, the nearest to the client first.
    pub interceptors: Vec<Arc<dyn Interceptor>>,
}

/// A client's request, addressed to the agent. Nothing in it is masked.
pub(crate) struct RelayedRequest {
    /// The request without its body, which need not be text.
    pub head: OutgoingRequest,
    pub body: Bytes,
    /// The client that sends it, which may add the user's own credentials.
    pub http: HttpClient,
    pub caller: CallerName,
    /// The instant from which the exchange's times count, and the same instant on the wall clock.
    started: Instant,
    pub started_at: jiff::Timestamp,
}

impl RelayedRequest {
    pub fn new(relay: &Relay, head: OutgoingRequest, body: Bytes, is_authenticated: bool) -> Self {
        let http = if is_authenticated {
            &relay.authenticated
        } else {
            &relay.anonymous
        };
        let started = Instant::now();
        Self {
            head,
            body,
            http: http.clone(),
            caller: relay.caller.clone(),
            started,
            started_at: wall_clock_time(started),
        }
    }

    /// Makes the exchange's times count from now.
    pub fn restart_clock(&mut self) {
        self.started = Instant::now();
        self.started_at = wall_clock_time(self.started);
    }

    /// Returns whether the bodies may be recorded. An unknown API may have credentials anywhere in
    /// them, as one that issues tokens does.
    pub fn keeps_bodies(&self) -> bool {
        self.head.protocol != Some(Protocol::Other(protocols::http::ID))
    }

    /// Returns the request as an interceptor sees it, with nothing masked.
    fn unmasked(&self) -> Request {
        let service = self.http.settings().service.as_ref();
        Request {
            started: Some(self.started_at.to_string()),
            method: self.head.method.to_string(),
            url: self.head.url.to_string(),
            headers: unmasked_headers(&self.head.headers),
            body: String::from_utf8_lossy(&self.body).into_owned(),
            protocol: self.head.protocol.map(Protocol::tag),
            relayed: true,
            to_an_agent: false,
            service: service.map(|service| service.name.clone()),
            caller: self.caller.get().cloned(),
            ..Request::default()
        }
    }

    pub fn elapsed(&self) -> Duration {
        elapsed(self.started)
    }

    /// Returns the record that ends the exchange now, because of `error`.
    pub fn end(&self, error: impl Into<TransportError>) -> End {
        error.into().into_end(Some(self.elapsed()))
    }

    /// Returns the record that ends an exchange whose body broke off.
    pub fn end_by_error(&self, error: reqwest::Error) -> End {
        self.end(self.http.classify(error))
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
            Err(_) => usual_card_url(&address),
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
            is_tap: false,
            keeps_grpc: false,
            interceptors: Vec::new(),
            caller: CallerName::default(),
        };
        Ok((relay, card))
    }

    /// Makes the relay of a tap. It adds no credentials, and sends no request of its own, so it
    /// knows a card only once a client has asked for one.
    pub fn tap(settings: Settings, caller: CallerName) -> Self {
        let address = settings.address.0.clone();
        let timeout = settings.timeout;
        let http = HttpClient::new(Arc::new(settings), ResolvedCredentials::default())
            .reusing_connections();
        Self {
            authenticated: http.clone(),
            anonymous: http,
            timeout,
            endpoint: address.clone(),
            card_url: usual_card_url(&address),
            address,
            is_tap: true,
            keeps_grpc: false,
            interceptors: Vec::new(),
            caller,
        }
    }

    /// Gets the response to `request` through the interceptors. `send` sends it to the service.
    pub(crate) async fn respond(
        &self,
        request: &RelayedRequest,
        send: impl Future<Output = Result<reqwest::Response, TransportError>> + Send,
    ) -> Result<reqwest::Response, TransportError> {
        if self.interceptors.is_empty() {
            return send.await;
        }
        let unmasked = request.unmasked();
        let mut pending: PendingResponse<'_> = Box::pin(send);
        for interceptor in self.interceptors.iter().rev() {
            pending = interceptor.intercept(&unmasked, pending);
        }
        pending.await
    }

    /// Returns the name of the service, if it has one.
    pub(crate) fn name(&self) -> Option<&str> {
        Some(&self.anonymous.settings().service.as_ref()?.name)
    }

    pub fn has_credentials(&self) -> bool {
        self.authenticated.has_credentials()
    }

    /// Returns the limit on the wait for a response's head. A stream has no limit once it has
    /// begun.
    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }
}

fn usual_card_url(address: &Url) -> Url {
    if is_card_url(address) {
        address.clone()
    } else {
        with_segments(address, [".well-known", WELL_KNOWN_NAMES[0]])
    }
}
