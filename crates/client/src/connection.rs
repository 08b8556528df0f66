//! A connection to an agent: its card, the endpoint chosen from it, and the client that calls it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::mask::names_a_credential;
use a2alab_capture::{Ending, Record};
use a2alab_http::client::{Dialer, DownloadError, HttpClient};
use a2alab_http::credentials::CredentialError;
use a2alab_http::{Credentials, Settings};
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::request::{A2aRequest, Waiting};
use a2alab_wire::a2a::{A2aVariant, Binding};
use a2alab_wire::protocols::Protocol;
use tokio::sync::watch;
use url::Url;

use crate::discovery::{self, CardMiss};
use crate::endpoint;
use crate::endpoint::{Endpoint, EndpointChoice};
use crate::prompt::Prompt;
use crate::recorder::{ExchangeRecorder, LiveExchange, Request, UpdateSink};

/// The size of the largest file that is sent or downloaded. Its base64 still fits in one event.
pub const MAX_FILE_SIZE: usize = 32 * a2alab_wire::MIB;

/// An agent that has been found, and can be sent requests. Clones share their HTTP connections.
#[derive(Clone)]
pub struct Connection {
    settings: Arc<Settings>,
    http: HttpClient,
    /// Where requests go. An exchange that has to fall back updates it for the next one.
    endpoint: watch::Sender<Endpoint>,
    pub card: Option<Card>,
    /// What the user should know about how the agent will be reached.
    pub notices: Vec<String>,
}

/// Why no connection to an agent could be set up.
#[derive(Debug)]
pub enum ConnectError {
    Credentials(CredentialError),
    /// The request for the card failed. These are its records, for reporting it like any exchange.
    NoAnswer(Vec<Record>),
}

/// Why a file that an agent points to could not be fetched.
#[derive(Debug, thiserror::Error)]
pub enum FileDownloadError {
    #[error("it is no http or https URL")]
    NotHttp,
    #[error(transparent)]
    Http(#[from] DownloadError),
}

impl Connection {
    /// Fetches the agent's card, and chooses the endpoint and protocol from it.
    pub async fn connect(settings: Settings) -> Result<Self, ConnectError> {
        let settings = Arc::new(settings);
        let (http, card, choice) = match settings.protocol {
            Some(protocol) => {
                let http = discovery::wait_for_server(&settings).await;
                let http = http.map_err(ConnectError::Credentials)?;
                (http, None, endpoint::of_chat(&settings, protocol))
            }
            None => discover(&settings).await?,
        };
        let mut settings = Arc::unwrap_or_clone(settings);
        let required = &choice.endpoint.required_extensions;
        settings.credentials.add_extensions(required);
        let notices = choice
            .notices
            .iter()
            .map(|notice| http.mask.text(notice))
            .collect();
        let credentials = settings
            .resolve_credentials(card.as_ref())
            .map_err(ConnectError::Credentials)?;
        Ok(Self {
            settings: Arc::new(settings),
            http: http.with_credentials(credentials),
            endpoint: watch::Sender::new(choice.endpoint),
            card,
            notices,
        })
    }

    /// Connects to the same agent again, over another of its card's interfaces.
    pub async fn reconnect_as(&self, variant: A2aVariant) -> Result<Self, ConnectError> {
        let settings = Settings {
            version: Some(variant.version),
            binding: Some(variant.binding),
            ..(*self.settings).clone()
        };
        Self::connect(settings).await
    }

    /// Returns a connection to the same agent that sends these credentials, and none of the user's.
    pub fn with_only_credentials(
        &self,
        mut credentials: Credentials,
    ) -> Result<Self, CredentialError> {
        credentials.headers = self.settings.credentials.stripped().headers;
        let resolved = credentials.resolve(&[], self.card.as_ref())?;
        let mut endpoint = self.endpoint.borrow().clone();
        remove_query_credentials(&mut endpoint.url);
        Ok(Self {
            http: self.http.clone().with_credentials(resolved),
            endpoint: watch::Sender::new(endpoint),
            ..self.clone()
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn credentials(&self) -> &Credentials {
        &self.settings.credentials
    }

    pub fn tenant(&self) -> Option<String> {
        self.endpoint.borrow().tenant.clone()
    }

    pub fn wire_protocol(&self) -> Protocol {
        self.endpoint.borrow().protocol
    }

    pub fn timeout(&self) -> Duration {
        self.settings.timeout
    }

    pub fn has_credentials(&self) -> bool {
        self.http.has_credentials()
    }

    /// Returns `text` with our own credentials masked.
    pub fn masked(&self, text: &str) -> String {
        self.http.mask.text(text)
    }

    /// Returns the endpoint's URL, with any credential masked.
    pub fn url(&self) -> String {
        self.masked(&a2alab_capture::mask::mask_url(&self.endpoint.borrow().url))
    }

    /// Returns the address as the user gave it, with any credential masked.
    pub fn address(&self) -> String {
        let address = self.settings.address.to_string();
        address.trim_end_matches('/').to_owned()
    }

    /// Fetches a file that the agent points to. Credentials are sent only to the agent's own host.
    pub async fn download(&self, url: &str) -> Result<Vec<u8>, FileDownloadError> {
        let url = Url::parse(url).map_err(|_| FileDownloadError::NotHttp)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FileDownloadError::NotHttp);
        }
        Ok(self.http.get(url, MAX_FILE_SIZE).await?)
    }

    /// Returns whether messages ask for a stream. An agent with no card is assumed to stream.
    pub fn streams(&self) -> bool {
        if self.wire_protocol().abilities().only_streams {
            return true;
        }
        if self.endpoint.borrow().cannot_stream {
            return false;
        }
        let is_offered = || self.card.as_ref().is_none_or(Card::streams);
        self.settings.stream.unwrap_or_else(is_offered)
    }

    /// Chooses between a stream and a blocking send. `stream` overrides [`Self::streams`].
    pub fn waiting(&self, stream: Option<bool>) -> Waiting {
        if stream.unwrap_or_else(|| self.streams()) {
            Waiting::Stream
        } else {
            Waiting::Block
        }
    }

    /// Returns the request that sends `prompt`. It asks for a stream if the agent streams.
    pub fn send_request(&self, prompt: Prompt) -> Request {
        A2aRequest::Send(prompt.into_outgoing(self.waiting(None))).into()
    }

    /// Runs the exchange on a task of its own, so that a slow consumer does not skew its times.
    pub(crate) fn start(&self, request: Request, timeout: Duration) -> LiveExchange {
        LiveExchange::start(self.http.clone(), self.endpoint.clone(), request, timeout)
    }

    /// Returns a connection to the same agent with an HTTP pool of its own, which `dialer` times.
    pub fn with_own_pool(&self, dialer: Arc<Dialer>) -> Self {
        Self {
            http: self.http.with_own_pool(dialer),
            ..self.clone()
        }
    }

    /// Loads certificates and fetches any token ahead of the first request. Returns whether that
    /// worked. If it did not, the first exchange reports why.
    pub async fn warm_up(&self) -> bool {
        let request = self.send_request(Prompt::default());
        let Some(request) = request.to_http(&self.endpoint.borrow()) else {
            return false;
        };
        let prepared = tokio::time::timeout(self.timeout(), self.http.prepare(&request)).await;
        matches!(prepared, Ok(Ok(_)))
    }

    /// Sends `prompt` on the caller's task, with no queue and no timeout. Times run from `due`.
    pub fn send_into(
        &self,
        prompt: Prompt,
        due: Instant,
        sink: impl UpdateSink,
        stop: impl Future<Output = Ending>,
    ) -> impl Future<Output = ()> {
        let request = Box::new(self.send_request(prompt));
        let mut recorder =
            ExchangeRecorder::new(self.http.clone(), self.endpoint.clone(), Some(due), sink);
        async move { recorder.record_until(request, stop).await }
    }
}

/// Looks for the card, and chooses the endpoint. It also returns the client that asked.
async fn discover(
    settings: &Arc<Settings>,
) -> Result<(HttpClient, Option<Card>, EndpointChoice), ConnectError> {
    let (http, found) = discovery::find_card(settings)
        .await
        .map_err(ConnectError::Credentials)?;
    let (card, choice) = match found {
        Ok(found) => {
            let choice = endpoint::choose(settings, Some(&found));
            (Some(found.card), choice)
        }
        Err(miss) => (None, choose_without_card(&http, settings, miss).await?),
    };
    Ok((http, card, choice))
}

/// Chooses the endpoint of a server that gave no card: a dialect's if the server is recognized as
/// one, and otherwise the user's URL.
async fn choose_without_card(
    http: &HttpClient,
    settings: &Settings,
    miss: CardMiss,
) -> Result<EndpointChoice, ConnectError> {
    if miss.may_be_grpc() && settings.binding == Some(Binding::Grpc) {
        return Ok(endpoint::choose(settings, None));
    }
    let answer = match miss.answer() {
        Some(answer) if !discovery::is_card_url(&settings.address.0) => answer,
        _ => return Err(ConnectError::NoAnswer(miss.records)),
    };
    if let Some((dialect, base)) = discovery::fingerprint(http, settings).await {
        return Ok(EndpointChoice {
            endpoint: Endpoint::new(Protocol::Other(dialect), base),
            notices: Vec::new(),
        });
    }
    let mut choice = endpoint::choose(settings, None);
    choice.notices.push(format!(
        "no agent card found ({answer}), so the URL is tried as the endpoint"
    ));
    Ok(choice)
}

/// Removes the query parameters whose names are those of credentials.
fn remove_query_credentials(url: &mut Url) {
    let is_credential = |pair: &str| names_a_credential(pair.split('=').next().unwrap_or(pair));
    let pairs = url.query().unwrap_or_default().split('&');
    let kept: Vec<_> = pairs.filter(|pair| !is_credential(pair)).collect();
    let query = kept.join("&");
    url.set_query((!query.is_empty()).then_some(&query));
}
