//! Opens and times the connections of a load, and speaks HTTP/1.1 straight on the socket.
//!
//! hyper gives each connection a task, a queue and 16 KiB of buffers. A stream that is read here
//! has none of them. HTTP/2 and proxies stay with `reqwest`.

mod framing;
mod response;
mod tls;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::Ending;
use a2alab_wire::url_host::is_local;
use futures_util::FutureExt;
use parking_lot::Mutex;
use reqwest::Method;
use reqwest::header::HeaderMap;
use tls::TlsServer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio::task::unconstrained;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;
use url::{Position, Url};

use super::defaults::{CONNECT_TIMEOUT, MAX_IDLE_TIME, USER_AGENT, localhost};
use super::request::OutgoingRequest;
use crate::error::TransportError;
use crate::settings::Settings;
use crate::version::HttpVersion;

type Socket = Either<TcpStream, Box<TlsStream<TcpStream>>>;

/// Opens, times and reuses connections. There is one for each thread, so its lock is never
/// contended.
pub struct Dialer {
    has_proxy: bool,
    /// The first server that was called over TLS. It is `None` if no handshake with it succeeded.
    tls_server: OnceCell<Option<TlsServer>>,
    state: Mutex<DialerState>,
}

#[derive(Default)]
struct DialerState {
    connect_times: Vec<Duration>,
    /// The address that answered, by `host:port`.
    addresses: HashMap<String, SocketAddr>,
    /// The idle connections by `host:port`, the oldest first.
    idle: HashMap<String, Vec<(Socket, Instant)>>,
}

impl Default for Dialer {
    fn default() -> Self {
        let names = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
        Self {
            has_proxy: names.iter().any(|name| std::env::var_os(name).is_some()),
            tls_server: OnceCell::new(),
            state: Mutex::default(),
        }
    }
}

impl Dialer {
    /// Closes stale connections, and returns how long each new one took since the last sweep.
    pub fn sweep(&self) -> Vec<Duration> {
        let mut state = self.state.lock();
        for idle in state.idle.values_mut() {
            idle.retain(|(_, since)| since.elapsed() < MAX_IDLE_TIME);
        }
        std::mem::take(&mut state.connect_times)
    }

    /// Awaits `connecting`, and notes how long it took if it succeeds.
    pub async fn timed<T, E>(
        self: Arc<Self>,
        connecting: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let started = Instant::now();
        let connection = connecting.await?;
        self.state.lock().connect_times.push(started.elapsed());
        Ok(connection)
    }

    pub(super) fn can_send(&self, request: &OutgoingRequest, settings: &Settings) -> bool {
        let is_http1 = !request.is_grpc() && settings.http_version != HttpVersion::Http2;
        if request.url.scheme() == "https" {
            let server = self.tls_server_at(&request.url);
            return is_http1 && server.is_some_and(|it| it.version == HttpVersion::Http1);
        }
        is_http1 && (!self.has_proxy || is_local(&request.url))
    }

    pub(super) async fn send(
        self: &Arc<Self>,
        method: &Method,
        url: &Url,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<reqwest::Response, TransportError> {
        let host = host_and_port(url);
        let mut socket = match self.idle_socket(&host) {
            Some(socket) => socket,
            None => self.clone().timed(self.open(url, &host)).await?,
        };
        // A server may refuse a request before it has read all of it, so a failed write is ignored.
        _ = socket
            .write_all(&encode_request(method, url, headers, body))
            .await;
        _ = socket.flush().await;
        let response = response::read(socket, self.clone(), host).await;
        response.map_err(|error| TransportError::of_socket(Ending::Cut, &error))
    }

    async fn open(&self, url: &Url, host: &str) -> Result<Socket, TransportError> {
        let socket = self.connect(host).await?;
        match self.tls_server_at(url) {
            // The box keeps the handshake out of the memory of every plain stream.
            Some(server) => Ok(Either::Right(Box::pin(server.handshake(socket)).await?)),
            None => Ok(Either::Left(socket)),
        }
    }

    fn idle_socket(&self, host: &str) -> Option<Socket> {
        let mut state = self.state.lock();
        let idle = state.idle.get_mut(host)?;
        while let Some((mut socket, _)) = idle.pop() {
            let is_quiet = unconstrained(socket.read(&mut [0]))
                .now_or_never()
                .is_none();
            if is_quiet {
                return Some(socket);
            }
        }
        None
    }

    fn return_to_pool(&self, host: String, socket: Socket) {
        self.state
            .lock()
            .idle
            .entry(host)
            .or_default()
            .push((socket, Instant::now()));
    }

    async fn connect(&self, host: &str) -> Result<TcpStream, TransportError> {
        let known = self.state.lock().addresses.get(host).copied();
        let addresses = match known {
            Some(address) => vec![address],
            None if let Some(Ok(port)) = host.strip_prefix("localhost:").map(str::parse) => {
                localhost(port).into()
            }
            None => tokio::net::lookup_host(host)
                .await
                .map_err(|error| TransportError::of_socket(Ending::NameLookup, &error))?
                .collect(),
        };
        let connected =
            tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(&addresses[..])).await;
        let socket = match connected.unwrap_or(Err(io::ErrorKind::TimedOut.into())) {
            Ok(socket) => socket,
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                return Err(TransportError::of_socket(Ending::Refused, &error));
            }
            Err(error) => return Err(TransportError::of_socket(Ending::Unreachable, &error)),
        };
        if known.is_none()
            && let Ok(address) = socket.peer_addr()
        {
            self.state.lock().addresses.insert(host.to_owned(), address);
        }
        _ = socket.set_nodelay(true);
        Ok(socket)
    }
}

fn host_and_port(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    format!("{host}:{}", url.port_or_known_default().unwrap_or_default())
}

fn encode_request(method: &Method, url: &Url, headers: &HeaderMap, body: &[u8]) -> Vec<u8> {
    let target = &url[Position::BeforePath..Position::AfterQuery];
    let mut bytes = format!("{method} {target} HTTP/1.1\r\n").into_bytes();
    let length = body.len().to_string();
    let defaults = [
        ("host", &url[Position::BeforeHost..Position::AfterPort]),
        ("user-agent", USER_AGENT),
        ("content-length", &length),
    ];
    let mut write_header = |name: &str, value: &[u8]| {
        for piece in [name.as_bytes(), b": ", value, b"\r\n"] {
            bytes.extend_from_slice(piece);
        }
    };
    for (name, value) in defaults {
        if !headers.contains_key(name) {
            write_header(name, value.as_bytes());
        }
    }
    for (name, value) in headers {
        write_header(name.as_str(), value.as_bytes());
    }
    [&bytes, &b"\r\n"[..], body].concat()
}
