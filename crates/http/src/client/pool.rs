//! Keeps the `reqwest` clients. Each is built when it is first needed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use a2alab_capture::Ending;
use parking_lot::Mutex;
use reqwest::{Client, Response, StatusCode, Version};
use tower::util::MapFutureLayer;

use super::defaults::{CONNECT_TIMEOUT, MAX_IDLE_TIME, USER_AGENT, localhost};
use super::direct::Dialer;
use crate::error::{TransportError, root_cause};
use crate::tls::{Identity, Tls};
use crate::version::HttpVersion;

/// The properties of a request that decide which client sends it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClientKey {
    pub is_tls: bool,
    pub is_local: bool,
    pub version: HttpVersion,
    /// The user named the host, so it may be shown the client certificate.
    pub is_trusted: bool,
    /// The request may go over a connection that an earlier one has used.
    pub reuses_connections: bool,
}

/// The HTTP clients that have been built so far.
#[derive(Default)]
pub struct ClientPool {
    built: Mutex<HashMap<ClientKey, Client>>,
    dialer: Option<Arc<Dialer>>,
    /// When a server last answered HTTP 500 over HTTP/1.
    last_crash: Mutex<Option<Instant>>,
}

impl ClientPool {
    /// Makes a pool whose connections `dialer` times.
    pub fn timed_by(dialer: Arc<Dialer>) -> Self {
        Self {
            dialer: Some(dialer),
            ..Self::default()
        }
    }

    pub fn dialer(&self) -> Option<&Arc<Dialer>> {
        self.dialer.as_ref()
    }

    /// Notes a response after which its server may close the connection without saying so, as
    /// uvicorn does when a handler raises.
    pub fn observe(&self, response: &Response) {
        if response.status() == StatusCode::INTERNAL_SERVER_ERROR
            && response.version() < Version::HTTP_2
        {
            *self.last_crash.lock() = Some(Instant::now());
        }
    }

    /// Returns whether an idle connection may have been closed too recently for that to show.
    pub fn may_hold_closed_connection(&self) -> bool {
        let last_crash = *self.last_crash.lock();
        last_crash.is_some_and(|at| at.elapsed() < MAX_IDLE_TIME * 2)
    }

    pub fn get(
        &self,
        key: ClientKey,
        tls: &Tls,
        identity: Option<&Identity>,
    ) -> Result<Client, TransportError> {
        let mut built = self.built.lock();
        if let Some(client) = built.get(&key) {
            return Ok(client.clone());
        }
        let mut builder = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT);
        if let Some(dialer) = self.dialer.clone() {
            let timed = move |connecting| dialer.clone().timed(connecting);
            builder = builder.connector_layer(MapFutureLayer::new(timed));
        }
        // HTTP/2 announces a close, and says which requests it has not taken.
        let is_http2 = key.version == HttpVersion::Http2;
        if !is_http2 && !key.reuses_connections {
            builder = builder.pool_max_idle_per_host(0);
        } else if !is_http2 && !key.is_tls {
            builder = builder.pool_idle_timeout(MAX_IDLE_TIME);
        }
        if key.is_local {
            builder = builder
                .no_proxy()
                .resolve_to_addrs("localhost", &localhost(0));
        }
        builder = if key.is_tls {
            let identity = identity.filter(|_| key.is_trusted);
            builder.tls_backend_preconfigured(tls.config(key.version, identity)?)
        } else {
            builder.tls_certs_only([])
        };
        builder = match key.version {
            HttpVersion::Negotiated => builder,
            HttpVersion::Http1 => builder.http1_only(),
            HttpVersion::Http2 => builder.http2_prior_knowledge(),
        };
        let client = builder
            .build()
            .map_err(|error| TransportError::new(Ending::Tls, root_cause(error)))?;
        Ok(built.entry(key).or_insert(client).clone())
    }
}
