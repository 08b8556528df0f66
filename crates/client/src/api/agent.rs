//! Connects to an agent. The other modules add their operations to [`Agent`].

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2alab_check::Options;
use a2alab_http::{Address, Credentials, Settings};
use a2alab_wire::a2a::extension;
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;
use a2alab_wire::protocols::Protocol;

use super::error::{Error, ErrorKind};
use super::part::DataForm;
use crate::connection::{ConnectError, Connection};

/// An agent that has been found. Clones share their connections.
#[derive(Clone)]
pub struct Agent {
    #[doc(hidden)]
    pub client: Connection,
    /// The conventions that answers are assembled under, and the rules that judge them.
    rules: Arc<Options>,
    pub(super) data_form: DataForm,
}

#[doc(hidden)]
impl From<Connection> for Agent {
    fn from(client: Connection) -> Self {
        Self {
            client,
            rules: Arc::default(),
            data_form: DataForm::Raw,
        }
    }
}

/// The address, credentials and timeout with which to connect to an [`Agent`].
#[derive(Clone)]
#[must_use]
pub struct AgentBuilder {
    address: String,
    credentials: Credentials,
    headers: Vec<String>,
    timeout: Duration,
    data_form: DataForm,
}

impl Agent {
    /// Finds the agent at a base URL, an endpoint, a card's URL, `host:port`, or a port on
    /// localhost.
    pub async fn connect(address: impl Into<String>) -> Result<Self, Error> {
        Self::builder(address).connect().await
    }

    /// Starts to set up a connection that has credentials or another timeout.
    pub fn builder(address: impl Into<String>) -> AgentBuilder {
        AgentBuilder {
            address: address.into(),
            credentials: Credentials::default(),
            headers: Vec::new(),
            timeout: Settings::DEFAULT_TIMEOUT,
            data_form: DataForm::Parsed,
        }
    }

    /// Connects with all the settings that the command line offers.
    #[doc(hidden)]
    pub async fn with_settings(settings: Settings) -> Result<Self, Error> {
        match Connection::connect(settings).await {
            Ok(client) => Ok(client.into()),
            Err(ConnectError::Credentials(error)) => Err(bad_credentials(error)),
            Err(ConnectError::NoAnswer(records)) => {
                let run = a2alab_check::judge(records, Default::default());
                Err(Error::from_run(&run).unwrap_or_else(|| {
                    Error::new(
                        ErrorKind::Failed,
                        "there is no agent card at that URL",
                        "give the agent's base URL",
                    )
                }))
            }
        }
    }

    /// Makes every later turn and task follow these conventions and rules.
    #[doc(hidden)]
    pub fn with_rules(self, rules: Arc<Options>) -> Self {
        Self { rules, ..self }
    }

    /// Sets the size in bytes of the largest event that is read, which is 64 MiB by default and 1 GiB
    /// at the most. The limits on a whole reply, its text and its data grow with it.
    pub fn with_max_event_size(mut self, size: usize) -> Self {
        Arc::make_mut(&mut self.rules).limits.event_size = size.min(LARGEST_MAX_EVENT_SIZE);
        self
    }

    /// Returns the options to read a response with. A client needs the whole task, and nothing that
    /// only a report shows.
    pub(super) fn reader_options(&self) -> Options {
        Options {
            keep_task: true,
            keep_timeline: false,
            mirror_clients: false,
            keep_no_body: true,
            ..Options::clone(&self.rules)
        }
    }

    /// Returns what the agent speaks: an A2A version such as `1.0`, or a dialect's name.
    pub fn protocol(&self) -> &'static str {
        match self.wire_protocol() {
            Protocol::A2a(variant) => variant.version.name(),
            Protocol::Other(dialect) => dialect.id(),
        }
    }

    /// Returns whether the card declares the routes and the tool approvals of `a2alab serve`.
    #[doc(hidden)]
    pub fn is_host(&self) -> bool {
        self.client
            .card
            .as_ref()
            .is_some_and(|card| a2alab_check::card::has(card, extension::URI))
    }

    /// Returns whether the server has the routes for health, memory and approvals.
    pub(super) fn has_control_routes(&self) -> bool {
        self.wire_protocol().abilities().has_control_routes || self.is_host()
    }

    #[doc(hidden)]
    pub fn wire_protocol(&self) -> Protocol {
        self.client.wire_protocol()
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

    /// Sets the timeout of one call or one turn. The default is 300 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Gives data parts as [`Part::RawData`](super::Part::RawData), which takes no more memory than
    /// its text. A parsed `Value` takes up to 40 times that.
    pub fn raw_data(self) -> Self {
        Self {
            data_form: DataForm::Raw,
            ..self
        }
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
        let mut credentials = self.credentials;
        credentials.headers = self
            .headers
            .iter()
            .map(|header| header.parse())
            .collect::<Result<_, _>>()
            .map_err(|error| invalid(&error))?;
        let settings = Settings {
            credentials,
            timeout: self.timeout,
            ..Settings::new(address)
        };
        Ok(Agent {
            data_form: self.data_form,
            ..Agent::with_settings(settings).await?
        })
    }
}

/// Converts an error in the user's credentials into the library's error.
#[doc(hidden)]
pub fn bad_credentials(error: a2alab_http::CredentialError) -> Error {
    Error::new(ErrorKind::InvalidInput, &error, error.help())
}

impl fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Agent({} at {})",
            self.wire_protocol(),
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
