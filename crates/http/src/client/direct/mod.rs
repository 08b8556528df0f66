//! Connections under load. Each one is timed, and plain HTTP/1.1 is spoken straight on the socket.
//!
//! hyper gives each connection a task, a queue and 16 KiB of buffers. A stream that is read here has
//! none of them. TLS, HTTP/2 and proxies stay with `reqwest`.

mod framing;
mod reply;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use a2alab_capture::Ending;
use a2alab_wire::url_host::is_local;
use reqwest::Method;
use reqwest::header::HeaderMap;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use url::{Position, Url};

use super::{Broken, Outbound, Shortage};
use crate::transport::{CONNECT_TIMEOUT, USER_AGENT};
use crate::{HttpVersion, Settings};

/// Servers close an idle connection from 2 s on, and a request that crosses the close is lost.
const LONGEST_IDLE: Duration = Duration::from_secs(1);

/// One for each thread, so its lock is never contended.
pub struct Dialer {
    has_proxy: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    connect_times: Vec<Duration>,
    /// By `host:port`: the address that answered.
    addresses: HashMap<String, SocketAddr>,
    /// By `host:port`, the oldest first.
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
    /// How long each connection took that was made since the last call. It also closes stale ones.
    pub fn sweep(&self) -> Vec<Duration> {
        let mut state = self.state();
        state
            .idle
            .values_mut()
            .for_each(|idle| idle.retain(|(_, since)| since.elapsed() < LONGEST_IDLE));
        std::mem::take(&mut state.connect_times)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn timed<T, E>(
        self: Arc<Self>,
        connecting: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let started = Instant::now();
        connecting
            .await
            .inspect(|_| self.state().connect_times.push(started.elapsed()))
    }

    pub(super) fn can_send(&self, request: &Outbound, settings: &Settings) -> bool {
        let is_http1 = !request.is_grpc() && settings.http_version != HttpVersion::Http2;
        is_http1 && request.url.scheme() == "http" && (!self.has_proxy || is_local(&request.url))
    }

    pub(super) async fn send(
        self: &Arc<Self>,
        method: &Method,
        url: &Url,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<reqwest::Response, Broken> {
        let host = format!(
            "{}:{}",
            url.host_str().unwrap_or_default(),
            url.port().unwrap_or(80)
        );
        let mut socket = match self.idle_socket(&host) {
            Some(socket) => socket,
            None => self.clone().timed(self.connect(&host)).await?,
        };
        // A server may refuse a request before it has read all of it, so the reply has the last word.
        _ = socket.write_all(&written(method, url, headers, body)).await;
        let reply = reply::read(socket, self.clone(), host).await;
        reply.map_err(|error| Broken {
            how: Ending::Cut,
            detail: Some(error.to_string()),
        })
    }

    fn idle_socket(&self, host: &str) -> Option<TcpStream> {
        let mut state = self.state();
        let idle = state.idle.get_mut(host)?;
        let is_quiet = |socket: &TcpStream| {
            socket
                .try_read(&mut [0])
                .is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock)
        };
        std::iter::from_fn(|| idle.pop())
            .map(|(socket, _)| socket)
            .find(is_quiet)
    }

    fn keep(&self, host: String, socket: TcpStream) {
        self.state()
            .idle
            .entry(host)
            .or_default()
            .push((socket, Instant::now()));
    }

    async fn connect(&self, host: &str) -> Result<TcpStream, Broken> {
        let known = self.state().addresses.get(host).copied();
        let addresses = match known {
            Some(address) => vec![address],
            None if let Some(Ok(port)) = host.strip_prefix("localhost:").map(str::parse) => {
                crate::transport::localhost(port).into()
            }
            None => tokio::net::lookup_host(host)
                .await
                .map_err(|error| broken(Ending::NameLookup, &error))?
                .collect(),
        };
        let connected =
            tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(&addresses[..])).await;
        let socket = connected
            .unwrap_or(Err(io::ErrorKind::TimedOut.into()))
            .map_err(|error| {
                let is_refused = error.kind() == io::ErrorKind::ConnectionRefused;
                broken(
                    if is_refused {
                        Ending::Refused
                    } else {
                        Ending::Unreachable
                    },
                    &error,
                )
            })?;
        if known.is_none() {
            self.state()
                .addresses
                .extend(socket.peer_addr().map(|address| (host.to_owned(), address)));
        }
        _ = socket.set_nodelay(true);
        Ok(socket)
    }
}

fn broken(how: Ending, error: &io::Error) -> Broken {
    Shortage::behind(error).map_or_else(
        || Broken {
            how,
            detail: Some(error.to_string()),
        },
        Broken::from,
    )
}

fn written(method: &Method, url: &Url, headers: &HeaderMap, body: &[u8]) -> Vec<u8> {
    let target = &url[Position::BeforePath..Position::AfterQuery];
    let mut bytes = format!("{method} {target} HTTP/1.1\r\n").into_bytes();
    let length = body.len().to_string();
    let usual = [
        ("host", &url[Position::BeforeHost..Position::AfterPort]),
        ("user-agent", USER_AGENT),
        ("content-length", &length),
    ];
    let usual = usual
        .iter()
        .filter(|(name, _)| !headers.contains_key(*name))
        .map(|(name, value)| (*name, value.as_bytes()));
    for (name, value) in usual.chain(
        headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_bytes())),
    ) {
        [name.as_bytes(), b": ", value, b"\r\n"]
            .iter()
            .for_each(|piece| bytes.extend_from_slice(piece));
    }
    [&bytes, &b"\r\n"[..], body].concat()
}
