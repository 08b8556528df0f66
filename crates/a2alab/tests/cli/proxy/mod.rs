mod cards;
mod conversations;
mod credentials;
mod endings;
mod forwarding;
mod hang_ups;
mod judging;
mod named;
mod network;

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{DEADLINE, Done, Lab, Mock};

const MESSAGE: &str = r#"{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"Hi"}]}}"#;
const CALL_HEADERS: &str = "content-type: application/json\r\na2a-version: 1.0\r\n";

fn proxy(lab: &Lab, agent: &str, flags: &[&str]) -> Mock {
    lab.server("proxy", &[&[agent, "--save", "saved"], flags].concat())
}

/// Waits for the verdict on call `last`, and then ends the proxy.
#[track_caller]
fn stopped(mut proxy: Mock, last: u32) -> Done {
    proxy.process.wait_for(&format!("#{last} <"));
    #[cfg(unix)]
    proxy.process.signal("TERM");
    #[cfg(not(unix))]
    proxy.process.kill();
    proxy.process.finish()
}

/// Returns the paths of the saved captures, in the order of their names.
fn captures(lab: &Lab) -> Vec<String> {
    let entries = lab.path("saved").read_dir().unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| format!("saved/{}", entry.unwrap().file_name().display()))
        .collect();
    names.sort();
    names
}

fn checked(lab: &Lab, capture: usize) -> Value {
    lab.run(&["check", &captures(lab)[capture], "-o", "json"])
        .first_run()
}

/// An HTTP/1.1 client that sends what it is told, and shows a reply's chunks as they were framed.
pub struct Client {
    head: String,
    socket: BufReader<TcpStream>,
}

impl Client {
    fn open(url: &str, request_line: &str, headers: &str, body: &str) -> BufReader<TcpStream> {
        let host = url.strip_prefix("http://").unwrap();
        let mut socket = TcpStream::connect_timeout(&host.parse().unwrap(), DEADLINE).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket.set_write_timeout(Some(DEADLINE)).unwrap();
        let length = body.len();
        let head = format!(
            "{request_line} HTTP/1.1\r\nhost: {host}\r\ncontent-length: {length}\r\n{headers}"
        );
        socket
            .write_all(format!("{head}\r\n{body}").as_bytes())
            .unwrap();
        BufReader::new(socket)
    }

    pub fn send(url: &str, request_line: &str, headers: &str, body: &str) -> Self {
        let mut socket = Self::open(url, request_line, headers, body);
        let mut head = String::new();
        while socket.read_line(&mut head).expect("no whole response head") > 2 {}
        Self { head, socket }
    }

    fn stream(url: &str, headers: &str) -> Self {
        Self::send(
            url,
            "POST /message:stream",
            &format!("{CALL_HEADERS}{headers}"),
            MESSAGE,
        )
    }

    fn status(&self) -> &str {
        &self.head[9..12]
    }

    /// Reads the next chunk, which is empty at the proper end. Returns `None` if the connection broke.
    fn chunk(&mut self) -> Option<Vec<u8>> {
        let mut line = String::new();
        unless_broken(self.socket.read_line(&mut line))?;
        let size = usize::from_str_radix(line.trim(), 16).ok()?;
        let mut chunk = vec![0; size + 2];
        unless_broken(self.socket.read_exact(&mut chunk))?;
        Some(chunk[..size].to_vec())
    }

    /// Returns the chunks, and whether the body came to its proper end.
    fn chunks(&mut self) -> (Vec<Vec<u8>>, bool) {
        let mut chunks = Vec::new();
        while let Some(chunk) = self.chunk() {
            if chunk.is_empty() {
                return (chunks, true);
            }
            chunks.push(chunk);
        }
        (chunks, false)
    }

    fn body(&mut self) -> Vec<u8> {
        let length = self
            .head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let Some(length) = length else {
            return self.chunks().0.concat();
        };
        let mut body = vec![0; length];
        self.socket
            .read_exact(&mut body)
            .expect("no whole response body");
        body
    }

    fn json(&mut self) -> Value {
        serde_json::from_slice(&self.body()).unwrap()
    }
}

/// Returns `None` for a read from a broken connection. A read that timed out fails the test.
fn unless_broken<T>(read: std::io::Result<T>) -> Option<T> {
    match read {
        Ok(value) => Some(value),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
            panic!("timed out waiting for the next chunk")
        }
        Err(_) => None,
    }
}
