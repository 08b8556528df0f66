//! The settings that say how to reach an agent.

use std::time::Duration;

use a2alab_capture::mask::RecentSecrets;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::{Binding, Version};
use a2alab_wire::protocols::ChatProtocol;

use crate::address::Address;
use crate::credentials::{CredentialError, Credentials, ResolvedCredentials};
use crate::tls::Tls;
use crate::version::HttpVersion;

/// Where an agent is, and how to connect and authenticate to it.
#[derive(Clone, Debug)]
pub struct Settings {
    pub address: Address,
    /// Overrides the address in the card.
    pub endpoint: Option<Address>,
    pub version: Option<Version>,
    pub binding: Option<Binding>,
    /// Set if the address is an endpoint of this protocol, and has no card.
    pub protocol: Option<ChatProtocol>,
    /// The model's name, for a protocol that needs one.
    pub model: Option<String>,
    /// Overrides what the card says about streaming.
    pub stream: Option<bool>,
    pub credentials: Credentials,
    pub http_version: HttpVersion,
    pub tls: Tls,
    /// The time limit on one exchange.
    pub timeout: Duration,
    /// How long to keep trying an agent that is not up yet.
    pub wait: Duration,
    /// Whether each message begins a W3C trace, with a `traceparent` header.
    pub starts_traces: bool,
    /// Set if the address is one service of a system with taps.
    pub service: Option<TracedService>,
}

/// A service of a system with taps.
#[derive(Clone, Debug)]
pub struct TracedService {
    /// The name that its calls are recorded under.
    pub name: String,
    /// The keys that pass the system's taps. Any of its services may repeat one.
    pub keys: RecentSecrets,
}

impl Settings {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

    /// Returns the URLs that the user gave, which are the only places that credentials may go.
    pub fn named_urls(&self) -> impl Iterator<Item = &url::Url> {
        std::iter::once(&self.address)
            .chain(&self.endpoint)
            .map(|address| &address.0)
    }

    /// Decides where in a request each credential goes.
    pub fn resolve_credentials(
        &self,
        card: Option<&Card>,
    ) -> Result<ResolvedCredentials, CredentialError> {
        self.credentials
            .resolve(&self.named_urls().collect::<Vec<_>>(), card)
    }

    pub fn new(address: Address) -> Self {
        Self {
            address,
            endpoint: None,
            version: None,
            binding: None,
            protocol: None,
            model: None,
            stream: None,
            credentials: Credentials::default(),
            http_version: HttpVersion::default(),
            tls: Tls::default(),
            timeout: Self::DEFAULT_TIMEOUT,
            wait: Duration::ZERO,
            starts_traces: false,
            service: None,
        }
    }
}
