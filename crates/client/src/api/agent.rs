use std::fmt;
use std::time::Duration;

use a2alab_http::{Address, Credentials, Settings};
use a2alab_wire::a2a::extension;
use a2alab_wire::protocols::Protocol;

use super::{Card, Error, ErrorKind};
use crate::ConnectError;

/// An agent that has been found. Clones share their connections.
#[derive(Clone)]
pub struct Agent {
    #[doc(hidden)]
    pub client: crate::Connection,
}

/// Says how to reach an [`Agent`].
#[derive(Clone)]
#[must_use]
pub struct AgentBuilder {
    address: String,
    credentials: Credentials,
    headers: Vec<String>,
    timeout: Duration,
}

impl Agent {
    /// Finds the agent at a base URL, an endpoint, a card's URL, `host:port`, or a port on localhost.
    pub async fn connect(address: impl Into<String>) -> Result<Self, Error> {
        Self::builder(address).connect().await
    }

    /// Like [`Self::connect`], with credentials or another timeout.
    pub fn builder(address: impl Into<String>) -> AgentBuilder {
        let (credentials, timeout) = (Credentials::default(), Settings::DEFAULT_TIMEOUT);
        AgentBuilder {
            address: address.into(),
            credentials,
            headers: Vec::new(),
            timeout,
        }
    }

    #[doc(hidden)]
    pub async fn with_settings(settings: Settings) -> Result<Self, Error> {
        match crate::Connection::connect(settings).await {
            Ok(client) => Ok(Self { client }),
            Err(ConnectError::Credentials(error)) => Err(bad_credentials(error)),
            Err(ConnectError::NoAnswer(records)) => {
                let run = a2alab_check::judge(records, Default::default());
                let no_card = || {
                    Error::new(
                        ErrorKind::Failed,
                        "there is no agent card at that URL",
                        "give the agent's base URL",
                    )
                };
                Err(Error::of_broken(&run)
                    .or_else(|| Error::of_refused(&run))
                    .unwrap_or_else(no_card))
            }
        }
    }

    /// `None` for Nova, and for an agent that serves none.
    pub fn card(&self) -> Option<Card> {
        self.client.card.clone().map(Card::new)
    }

    /// What is spoken: `1.0`, `0.3`, `0.2`, `nova` or `shaker`.
    pub fn protocol(&self) -> &'static str {
        match self.speech() {
            Protocol::A2a(protocol) => protocol.version.name(),
            Protocol::Other(dialect) => dialect.id(),
        }
    }

    /// Its card declares the routes and the waiting tool calls of `a2alab serve`.
    #[doc(hidden)]
    pub fn is_host(&self) -> bool {
        self.client
            .card
            .as_ref()
            .is_some_and(|card| a2alab_check::card::has(card, extension::URI))
    }

    /// Whether the server has the routes for health, memory and approvals.
    pub(super) fn has_control_routes(&self) -> bool {
        self.speech().abilities().has_control_routes || self.is_host()
    }

    #[doc(hidden)]
    pub fn speech(&self) -> Protocol {
        self.client.speech()
    }
}

impl AgentBuilder {
    /// Sends this bearer token. Credentials go only to the host that was named.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.credentials.token = Some(token.into());
        self
    }

    /// Sends this key where the card asks for it, or else as `X-API-Key`.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.credentials.api_key = Some(key.into());
        self
    }

    /// Sends this header with every request.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push(format!("{name}: {value}"));
        self
    }

    /// Bounds one call or one turn. The default is 300 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Fetches the card, and chooses the version and binding from it.
    pub async fn connect(self) -> Result<Agent, Error> {
        let invalid = |error: &dyn fmt::Display| {
            Error::new(
                ErrorKind::InvalidInput,
                error,
                "check the address and headers",
            )
        };
        let address: Address = self.address.parse().map_err(|error| invalid(&error))?;
        let headers = self
            .headers
            .iter()
            .map(|header| header.parse())
            .collect::<Result<_, _>>();
        let credentials = Credentials {
            headers: headers.map_err(|error| invalid(&error))?,
            ..self.credentials
        };
        Agent::with_settings(Settings {
            credentials,
            timeout: self.timeout,
            ..Settings::new(address)
        })
        .await
    }
}

#[doc(hidden)]
pub fn bad_credentials(error: a2alab_http::CredentialError) -> Error {
    Error::new(ErrorKind::InvalidInput, &error, error.help())
}

impl fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Agent({} at {})",
            self.speech(),
            self.client.url()
        )
    }
}

impl fmt::Debug for AgentBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("AgentBuilder")
            .finish_non_exhaustive()
    }
}
