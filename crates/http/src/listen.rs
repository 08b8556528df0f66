//! Accepts connections, speaking HTTP/1.1 or HTTP/2 as each client chooses.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::future::{self, Either};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::task::{JoinHandle, JoinSet};
use tower::{ServiceExt, service_fn};

use crate::host_guard::HostGuard;
use crate::serve::READ_TIMEOUT;

/// The pause after a failed accept, which would otherwise spin while file descriptors are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// The length of the accept queue. The usual 128 overflows when a load test starts, and each
/// dropped connection then waits a second.
const BACKLOG: u32 = 16_384;

/// Where a server listens, and the names by which it is called.
#[derive(Clone, Debug)]
pub struct ListenAddress {
    pub host: String,
    /// The port, or 0 for a free one.
    pub port: u16,
    /// Names that a request may give as its `Host`, besides those that every server answers to.
    pub allowed_hosts: Vec<String>,
}

impl ListenAddress {
    pub fn new(host: &str, port: u16) -> Self {
        Self {
            host: host.to_owned(),
            port,
            allowed_hosts: Vec::new(),
        }
    }

    /// Returns the address of a free port that only this machine can reach.
    pub fn loopback() -> Self {
        Self::new("127.0.0.1", 0)
    }
}

/// A running server. Dropping it closes the port and every connection.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    task: JoinHandle<()>,
}

impl Server {
    /// Serves `router` at an address. A request for a foreign host is refused before any route.
    pub async fn start(at: &ListenAddress, router: Router) -> io::Result<Self> {
        let listener = listen(&at.host, at.port).await?;
        let address = listener.local_addr()?;
        let guard = HostGuard::new(address.ip(), at.allowed_hosts.iter().chain([&at.host]));
        Ok(Self {
            address,
            task: tokio::spawn(accept(listener, router, Arc::new(guard))),
        })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Listens on the first of the host's addresses that can be bound.
async fn listen(host: &str, port: u16) -> io::Result<TcpListener> {
    let mut last_error = io::ErrorKind::AddrNotAvailable.into();
    for address in lookup_host((host, port)).await? {
        match bind(address) {
            Ok(listener) => return Ok(listener),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    // On Windows, this would let a second server take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn accept(listener: TcpListener, router: Router, guard: Arc<HostGuard>) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                connections.spawn(serve(socket, router.clone(), guard.clone()));
            }
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn serve(socket: TcpStream, router: Router, guard: Arc<HostGuard>) {
    _ = socket.set_nodelay(true);
    // hyper's header timeout starts only once the first bytes have told it the HTTP version.
    if tokio::time::timeout(READ_TIMEOUT, socket.peek(&mut [0]))
        .await
        .is_err()
    {
        return;
    }
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(READ_TIMEOUT);
    // Events are small, so one plain write of a copy costs less than a vectored one.
    builder.http1().writev(false);
    // Past hyper's 200, a client's streams would wait unseen, and the agent would look slow.
    builder.http2().max_concurrent_streams(None);
    let service = service_fn(move |request| match guard.refusal(&request) {
        Some(refusal) => Either::Left(future::ok(refusal)),
        None => Either::Right(router.clone().oneshot(request)),
    });
    // The error of a client that disconnects is not worth reporting.
    _ = builder
        .serve_connection(TokioIo::new(socket), TowerToHyperService::new(service))
        .await;
}
