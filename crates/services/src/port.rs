//! Chooses a port for a program that has yet to start.

use std::io;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

/// No usual system hands these out by itself. A port that it chose would be free for any program
/// until the service binds it, and the run could then test that program in its place.
const PORTS: Range<u16> = 20_000..30_000;
/// How far below a port the UDP port lies that marks it as chosen.
const MARKER_DISTANCE: u16 = 10_000;
const MAX_TRIES: usize = 200;

/// A TCP port that was free. No other a2alab on this machine chooses it while this value lives.
pub struct ChosenPort {
    pub number: u16,
    /// The system releases a socket however its process ends, as it would not a lock file.
    _marker: UdpSocket,
}

impl ChosenPort {
    pub fn new() -> io::Result<Self> {
        let mut last_error = io::ErrorKind::AddrInUse.into();
        for _ in 0..MAX_TRIES {
            match Self::take(fastrand::u16(PORTS)) {
                Ok(port) => return Ok(port),
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }

    fn take(number: u16) -> io::Result<Self> {
        let marker = UdpSocket::bind((Ipv4Addr::LOCALHOST, number - MARKER_DISTANCE))?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, number))?;
        Ok(Self {
            number,
            _marker: marker,
        })
    }
}

#[test]
fn a_chosen_port_can_be_bound_but_not_chosen_again() -> io::Result<()> {
    let port = ChosenPort::new()?;
    assert!(ChosenPort::take(port.number).is_err());
    TcpListener::bind((Ipv4Addr::LOCALHOST, port.number)).map(drop)
}
