//! The connection defaults that `reqwest` and the direct client share.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

/// The limit on connecting. It leaves time for a fallback when a card's address drops packets.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an idle HTTP/1 connection is kept.
///
/// Servers close an idle connection from 2 s on, and a request that crosses the close is lost.
pub const MAX_IDLE_TIME: Duration = Duration::from_secs(1);
pub const USER_AGENT: &str = concat!("a2alab/", env!("CARGO_PKG_VERSION"));

/// Returns the addresses of `localhost`. IPv4 is first, since most agents bind only that and
/// Windows takes two seconds to report a refusal.
pub fn localhost(port: u16) -> [SocketAddr; 2] {
    [
        (Ipv4Addr::LOCALHOST, port).into(),
        (Ipv6Addr::LOCALHOST, port).into(),
    ]
}
