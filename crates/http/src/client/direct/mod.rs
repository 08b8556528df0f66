//! Opens and times the connections of a load, and speaks plain HTTP/1.1 straight on the socket.
//!
//! hyper gives each connection a task, a queue and 16 KiB of buffers. A stream that is read here
//! has none of them. TLS, HTTP/2 and proxies stay with `reqwest`.

mod framing;
mod response;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::Ending;
use a2alab_wire::url_host::is_local;
use parking_lot::Mutex;
use reqwest::Method;
use reqwest::header::HeaderMap;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use url::{Position, Url};

use super::defaults::{CONNECT_TIMEOUT, MAX_IDLE_TIME, USER_AGENT, localhost};
use super::request::OutgoingRequest;
use crate::error::{Shortage, TransportError};
use crate::settings::{HttpVersion, Settings};

/// Opens, times and reuses connections. There is one for each thread, so its lock is never
/// contended.
pub struct Dialer {
    has_proxy: bool,
    state: Mutex<DialerState>,
}

#[derive(Default)]
struct DialerState {
    connect_times: Vec<Duration>,
    /// The address that answered, by `host:port`.
    addresses: HashMap<String, SocketAddr>,
    /// The idle connections by `host:port`, the oldest first.
    idle: HashMap<String, Vec<(TcpStream, Instant)>>,
}

impl Default for Dialer {
    fn default() -> Self {
        let names = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
        Self {
            has_proxy: names.iter().any(|name| std::env::var_os(name).is_some()),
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
        is_http1 && request.url.scheme() == "http" && (!self.has_proxy || is_local(&request.url))
    }

    pub(super) async fn send(
        self: &Arc<Self>,
        method: &Method,
        url: &Url,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<reqwest::Response, TransportError> {
        let host = format!(
            "{}:{}",
            url.host_str().unwrap_or_default(),
            url.port().unwrap_or(80)
        );
        let mut socket = match self.idle_socket(&host) {
            Some(socket) => socket,
            None => self.clone().timed(self.connect(&host)).await?,
        };
        // A server may refuse a request before it has read all of it, so a failed write is ignored.
        _ = socket
            .write_all(&encode_request(method, url, headers, body))
            .await;
        let response = response::read(socket, self.clone(), host).await;
        response.map_err(|error| TransportError::new(Ending::Cut, error.to_string()))
    }

    fn idle_socket(&self, host: &str) -> Option<TcpStream> {
        let mut state = self.state.lock();
        let idle = state.idle.get_mut(host)?;
        let is_quiet = |socket: &TcpStream| {
            socket
                .try_read(&mut [0])
                .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        };
        std::iter::from_fn(|| idle.pop())
            .map(|(socket, _)| socket)
            .find(is_quiet)
    }

    fn return_to_pool(&self, host: String, socket: TcpStream) {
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
                .map_err(|error| connect_error(Ending::NameLookup, &error))?
                .collect(),
        };
        let connected =
            tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(&addresses[..])).await;
        let socket = match connected.unwrap_or(Err(io::ErrorKind::TimedOut.into())) {
            Ok(socket) => socket,
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                return Err(connect_error(Ending::Refused, &error));
            }
            Err(error) => return Err(connect_error(Ending::Unreachable, &error)),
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

fn connect_error(how: Ending, error: &io::Error) -> TransportError {
    match Shortage::of_io_error(error) {
        Some(shortage) => shortage.into(),
        None => TransportError::new(how, error.to_string()),
    }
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
