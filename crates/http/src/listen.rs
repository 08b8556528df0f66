//! Accepts connections, speaking HTTP/1.1 or HTTP/2 as each client chooses.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::task::{JoinHandle, JoinSet};

/// How long a client has to send a request's head, and again to send its body.
pub const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// The pause after a failed accept, which would otherwise spin while file descriptors are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// The length of the accept queue. The usual 128 overflows when a load test starts, and each
/// dropped connection then waits a second.
const BACKLOG: u32 = 16_384;

/// A running server. Dropping it closes the port and every connection.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    task: JoinHandle<()>,
}

impl Server {
    /// Listens on `host` and `port`, or on a free port if that is 0.
    pub async fn start(host: &str, port: u16, router: Router) -> io::Result<Self> {
        let listener = listen(host, port).await?;
        Ok(Self {
            address: listener.local_addr()?,
            task: tokio::spawn(accept(listener, router)),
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

async fn accept(listener: TcpListener, router: Router) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                connections.spawn(serve(socket, router.clone()));
            }
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn serve(socket: TcpStream, router: Router) {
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
    // The error of a client that disconnects is not worth reporting.
    _ = builder
        .serve_connection(TokioIo::new(socket), TowerToHyperService::new(router))
        .await;
}
