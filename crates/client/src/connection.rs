//! An agent that has been found, and can be asked things.

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::mask::names_a_credential;
use a2alab_capture::{Ending, Record};
use a2alab_http::client::{Dialer, Http};
use a2alab_http::credentials::CredentialError;
use a2alab_http::{Credentials, Settings};
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::request::{A2aRequest, Outgoing, Waiting};
use a2alab_wire::a2a::types::{Ids, Message, Part};
use a2alab_wire::a2a::{A2aVariant, Binding};
use a2alab_wire::protocols::Protocol;
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::endpoint::Endpoint;
use crate::recorder::{Recorder, Recording, Request, Sink};
use crate::{discovery, endpoint};

/// For a file in either direction. Its base64 still fits in one event.
pub const MAX_FILE_SIZE: usize = 32 * a2alab_wire::MIB;

/// Clones share their connections.
#[derive(Clone)]
pub struct Connection {
    settings: Arc<Settings>,
    http: Http,
    /// An exchange that has to fall back updates it for the next.
    endpoint: watch::Sender<Endpoint>,
    pub card: Option<Card>,
    /// What the user should know about how the agent will be reached.
    pub notices: Vec<String>,
}

#[derive(Debug)]
pub enum ConnectError {
    Credentials(CredentialError),
    /// The request for the card, as an exchange.
    NoAnswer(Vec<Record>),
}

#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub parts: Vec<Part>,
    pub ids: Ids,
    pub metadata: Map<String, Value>,
}

impl Prompt {
    pub fn of_text(text: &str) -> Self {
        Self::default().with_text(text)
    }

    /// A copy that has `text` before its other parts.
    pub fn with_text(&self, text: &str) -> Self {
        let mut prompt = self.clone();
        prompt.parts.insert(0, Part::Text(text.to_owned()));
        prompt
    }

    /// Gives the message a fresh id.
    pub fn into_outgoing(self, waiting: Waiting) -> Outgoing {
        let Self {
            parts,
            ids,
            metadata,
        } = self;
        let message = Message {
            id: uuid::Uuid::new_v4().to_string(),
            from_user: true,
            parts,
            metadata,
        };
        Outgoing {
            message,
            ids,
            waiting,
            webhook: None,
        }
    }
}

impl Connection {
    pub async fn connect(settings: Settings) -> Result<Self, ConnectError> {
        let settings = Arc::new(settings);
        let (http, found) = discovery::find_card(&settings)
            .await
            .map_err(ConnectError::Credentials)?;
        let (card, (endpoint, notices)) = match found {
            Ok(found) => (
                Some(found.card.clone()),
                endpoint::choose(&settings, Some(&found)),
            ),
            Err(miss) if miss.may_be_grpc() && settings.binding == Some(Binding::Grpc) => {
                (None, endpoint::choose(&settings, None))
            }
            Err(miss) => {
                let answer = miss
                    .answer()
                    .filter(|_| !discovery::is_card_url(&settings.address.0));
                let answer = answer.ok_or(ConnectError::NoAnswer(miss.records))?;
                let notice =
                    format!("no agent card found ({answer}), so the URL is tried as the endpoint");
                match discovery::fingerprint(&http, &settings).await {
                    Some((protocol, base)) => (
                        None,
                        (
                            Endpoint::of_dialect(Protocol::Other(protocol), base),
                            Vec::new(),
                        ),
                    ),
                    None => (None, (endpoint::choose(&settings, None).0, vec![notice])),
                }
            }
        };
        let notices = notices
            .iter()
            .map(|notice| http.mask.text(notice))
            .collect();
        let http = http.with_credentials(
            settings
                .resolve_credentials(card.as_ref())
                .map_err(ConnectError::Credentials)?,
        );
        Ok(Self {
            settings,
            http,
            endpoint: watch::Sender::new(endpoint),
            card,
            notices,
        })
    }

    /// The same agent, asked on another of its card's interfaces.
    pub async fn speaking(&self, protocol: A2aVariant) -> Result<Self, ConnectError> {
        let (version, binding) = (Some(protocol.version), Some(protocol.binding));
        Self::connect(Settings {
            version,
            binding,
            ..(*self.settings).clone()
        })
        .await
    }

    /// The same agent, asked with no credentials but these.
    pub fn impersonated(&self, credentials: Credentials) -> Result<Self, CredentialError> {
        let credentials = Credentials {
            headers: self.settings.credentials.stripped().headers,
            ..credentials
        };
        let http = self
            .http
            .clone()
            .with_credentials(credentials.resolve(&[], self.card.as_ref())?);
        let mut endpoint = self.endpoint.borrow().clone();
        let pairs = endpoint
            .url
            .query()
            .into_iter()
            .flat_map(|query| query.split('&'));
        let kept: Vec<_> = pairs
            .filter(|pair| !names_a_credential(pair.split('=').next().unwrap_or(pair)))
            .collect();
        let kept = kept.join("&");
        endpoint
            .url
            .set_query(Some(&*kept).filter(|query| !query.is_empty()));
        Ok(Self {
            http,
            endpoint: watch::Sender::new(endpoint),
            ..self.clone()
        })
    }

    pub fn credentials(&self) -> &Credentials {
        &self.settings.credentials
    }

    pub fn tenant(&self) -> Option<String> {
        self.endpoint.borrow().tenant.clone()
    }

    pub fn speech(&self) -> Protocol {
        self.endpoint.borrow().speech
    }

    pub fn timeout(&self) -> Duration {
        self.settings.timeout
    }

    pub fn has_credentials(&self) -> bool {
        self.http.has_credentials()
    }

    /// `text` with our own credentials masked.
    pub fn masked(&self, text: &str) -> String {
        self.http.mask.text(text)
    }

    /// With any credential masked.
    pub fn url(&self) -> String {
        self.masked(&a2alab_capture::mask::mask_url(&self.endpoint.borrow().url))
    }

    /// As the user gave it, with any credential masked.
    pub fn address(&self) -> String {
        self.settings
            .address
            .to_string()
            .trim_end_matches('/')
            .to_owned()
    }

    /// Fetches a file that the agent points to. Credentials go along only to the agent's own host.
    pub async fn download(&self, url: &str) -> Result<Vec<u8>, String> {
        let url = url::Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        self.http
            .get(url.ok_or("it is no http or https URL")?, MAX_FILE_SIZE)
            .await
            .map_err(|error| error.to_string())
    }

    /// An agent with no card is given the benefit of the doubt.
    pub fn streams(&self) -> bool {
        let is_offered = || self.card.as_ref().is_none_or(Card::streams);
        self.speech().abilities().only_streams
            || (!self.endpoint.borrow().cannot_stream
                && self.settings.stream.unwrap_or_else(is_offered))
    }

    /// The request that sends `prompt`. It asks for a stream if the agent streams.
    pub fn sending(&self, prompt: Prompt) -> Request {
        let waiting = if self.streams() {
            Waiting::Stream
        } else {
            Waiting::Block
        };
        A2aRequest::Send(prompt.into_outgoing(waiting)).into()
    }

    /// Runs the exchange on a task of its own, so that a slow consumer does not skew its times.
    pub(crate) fn start(&self, request: Request, timeout: Duration) -> Recording {
        Recording::start(self.http.clone(), self.endpoint.clone(), request, timeout)
    }

    /// The same agent, on connections that no other copy shares and that `dialer` times.
    pub fn apart(&self, dialer: Arc<Dialer>) -> Self {
        Self {
            http: self.http.with_own_pool(dialer),
            ..self.clone()
        }
    }

    /// Loads certificates and gets any token now. Returns whether it could: if not, an exchange says why.
    pub async fn warm_up(&self) -> bool {
        let Some(outbound) = self
            .sending(Prompt::default())
            .to_http(&self.endpoint.borrow())
        else {
            return false;
        };
        matches!(
            tokio::time::timeout(self.timeout(), self.http.prepare(&outbound)).await,
            Ok(Ok(_))
        )
    }

    /// Sends `prompt` on the caller's task, with no queue and no timeout. Times run from `due`.
    pub fn send_into(
        &self,
        prompt: Prompt,
        due: Instant,
        sink: impl Sink,
        stop: impl Future<Output = Ending>,
    ) -> impl Future<Output = ()> {
        let request = Box::new(self.sending(prompt));
        let mut recorder = Recorder::new(self.http.clone(), self.endpoint.clone(), Some(due), sink);
        async move { recorder.record_until(request, stop).await }
    }
}
