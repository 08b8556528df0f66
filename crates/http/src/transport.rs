//! The HTTP clients, each built when first needed: loading the system's certificates takes longer than
//! many a whole exchange.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reqwest::{Certificate, Client, Identity};
use tower::util::MapFutureLayer;

use crate::client::Dialer;
use crate::credentials::CredentialError;
use crate::{HttpVersion, Settings};

/// Short enough to leave time for the fallback when a card names an address that drops packets.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const USER_AGENT: &str = concat!("a2alab/", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Debug, Default)]
pub struct Tls {
    insecure: bool,
    /// Trusted beside the system's own.
    authorities: Vec<Certificate>,
}

impl Tls {
    pub fn new(insecure: bool) -> Self {
        Self {
            insecure,
            authorities: Vec::new(),
        }
    }

    pub fn trusting(self, pem: &[u8]) -> Result<Self, CredentialError> {
        let authorities = Certificate::from_pem_bundle(pem)
            .ok()
            .filter(|found| !found.is_empty());
        Ok(Self {
            authorities: authorities.ok_or(CredentialError::Authority)?,
            ..self
        })
    }
}

/// What sets one client apart from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Route {
    pub is_tls: bool,
    pub is_local: bool,
    pub is_grpc: bool,
    /// The user named the host, so it may be shown the client certificate.
    pub is_trusted: bool,
}

#[derive(Default)]
pub struct Clients {
    built: Mutex<HashMap<Route, Client>>,
    dialer: Option<Arc<Dialer>>,
}

impl Clients {
    pub fn timed_by(dialer: Arc<Dialer>) -> Self {
        Self {
            dialer: Some(dialer),
            ..Self::default()
        }
    }

    pub fn dialer(&self) -> Option<&Arc<Dialer>> {
        self.dialer.as_ref()
    }

    pub fn get(
        &self,
        route: Route,
        settings: &Settings,
        identity: Option<&Identity>,
    ) -> reqwest::Result<Client> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = built.get(&route) {
            return Ok(client.clone());
        }
        let mut builder = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .tls_danger_accept_invalid_certs(settings.tls.insecure);
        if let Some(dialer) = self.dialer.clone() {
            let timed = move |connecting| dialer.clone().timed(connecting);
            builder = builder.connector_layer(MapFutureLayer::new(timed));
        }
        if route.is_local {
            builder = builder
                .no_proxy()
                .resolve_to_addrs("localhost", &localhost(0));
        }
        builder = match route.is_tls {
            true => builder.tls_certs_merge(settings.tls.authorities.clone()),
            false => builder.tls_certs_only([]),
        };
        if let Some(identity) = identity.filter(|_| route.is_tls && route.is_trusted) {
            builder = builder.identity(identity.clone());
        }
        builder = match settings.http_version {
            _ if route.is_grpc => builder.http2_prior_knowledge(),
            HttpVersion::Negotiated => builder,
            HttpVersion::Http1 => builder.http1_only(),
            HttpVersion::Http2 => builder.http2_prior_knowledge(),
        };
        Ok(built.entry(route).or_insert(builder.build()?).clone())
    }
}

/// IPv4 first: most agents bind only that, and Windows takes two seconds to report a refusal.
pub fn localhost(port: u16) -> [SocketAddr; 2] {
    [
        (Ipv4Addr::LOCALHOST, port).into(),
        (Ipv6Addr::LOCALHOST, port).into(),
    ]
}
