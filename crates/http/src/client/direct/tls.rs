//! Opens a load's TLS connections, and finds out which HTTP version their server speaks.

use std::io;
use std::sync::Arc;

use a2alab_capture::Ending;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use url::Url;

use super::{Dialer, host_and_port};
use crate::client::defaults::CONNECT_TIMEOUT;
use crate::env_proxy::EnvProxy;
use crate::error::TransportError;
use crate::tls::ALPN_HTTP2;
use crate::version::HttpVersion;

/// A server that has completed a handshake.
pub(super) struct TlsServer {
    url: Url,
    name: ServerName<'static>,
    connector: TlsConnector,
    pub version: HttpVersion,
}

impl TlsServer {
    pub async fn handshake(
        &self,
        socket: TcpStream,
    ) -> Result<Box<TlsStream<TcpStream>>, TransportError> {
        let connecting = self.connector.connect(self.name.clone(), socket);
        let connected = timeout(CONNECT_TIMEOUT, connecting).await;
        let connected = connected.unwrap_or(Err(io::ErrorKind::TimedOut.into()));
        connected.map(Box::new).map_err(|error| {
            let how = match error.kind() {
                io::ErrorKind::UnexpectedEof => Ending::Tls,
                _ => Ending::Unreachable,
            };
            TransportError::of_socket(how, &error)
        })
    }
}

impl Dialer {
    /// Returns the HTTP version that the server at `url` chooses. The first call makes a handshake
    /// to learn it. If that fails, requests go through `reqwest`, which reports why.
    pub(in crate::client) async fn negotiate(
        &self,
        url: &Url,
        config: impl FnOnce() -> Result<ClientConfig, rustls::Error>,
    ) -> Option<HttpVersion> {
        let first_handshake = || Box::pin(self.first_handshake(url, config));
        self.tls_server.get_or_init(first_handshake).await;
        Some(self.tls_server_at(url)?.version)
    }

    async fn first_handshake(
        &self,
        url: &Url,
        config: impl FnOnce() -> Result<ClientConfig, rustls::Error>,
    ) -> Option<TlsServer> {
        if EnvProxy::for_url(url).is_some() {
            return None;
        }
        let host = url.host_str()?.trim_matches(['[', ']']);
        let mut server = TlsServer {
            url: url.clone(),
            name: host.to_owned().try_into().ok()?,
            connector: Arc::new(config().ok()?).into(),
            version: HttpVersion::Http1,
        };
        let socket = self.connect(&host_and_port(url)).await.ok()?;
        let stream = server.handshake(socket).await.ok()?;
        let (_, session) = stream.get_ref();
        if session.alpn_protocol() == Some(ALPN_HTTP2) {
            server.version = HttpVersion::Http2;
        }
        Some(server)
    }

    pub(super) fn tls_server_at(&self, url: &Url) -> Option<&TlsServer> {
        let server = self.tls_server.get()?.as_ref()?;
        (server.url.origin() == url.origin()).then_some(server)
    }
}
