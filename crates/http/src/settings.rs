//! How to reach an agent.

use std::time::Duration;

use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::{Binding, Version};

use crate::credentials::{CredentialError, Placed};
use crate::{Address, Credentials, Tls};

#[derive(Clone, Debug)]
pub struct Settings {
    pub address: Address,
    /// Overrides the address in the card.
    pub endpoint: Option<Address>,
    pub version: Option<Version>,
    pub binding: Option<Binding>,
    /// Overrides what the card says about streaming.
    pub stream: Option<bool>,
    pub credentials: Credentials,
    pub http_version: HttpVersion,
    pub tls: Tls,
    /// Bounds one exchange.
    pub timeout: Duration,
    /// How long to keep trying an agent that is not up yet.
    pub wait: Duration,
}

impl Settings {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

    /// The only places that credentials may go.
    pub fn named_urls(&self) -> impl Iterator<Item = &url::Url> {
        std::iter::once(&self.address)
            .chain(&self.endpoint)
            .map(|address| &address.0)
    }

    pub fn placed_credentials(&self, card: Option<&Card>) -> Result<Placed, CredentialError> {
        self.credentials
            .place(&self.named_urls().collect::<Vec<_>>(), card)
    }

    pub fn new(address: Address) -> Self {
        Self {
            address,
            endpoint: None,
            version: None,
            binding: None,
            stream: None,
            credentials: Credentials::default(),
            http_version: HttpVersion::default(),
            tls: Tls::default(),
            timeout: Self::DEFAULT_TIMEOUT,
            wait: Duration::ZERO,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HttpVersion {
    /// HTTP/2 where TLS offers it, and HTTP/1.1 otherwise.
    #[default]
    Negotiated,
    Http1,
    Http2,
}
