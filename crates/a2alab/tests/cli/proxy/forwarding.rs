use std::io::Write;

use super::*;
use crate::support::{Canned, Counter, chunk, completed, task};

#[test]
fn each_chunk_passes_unchanged_before_the_next_is_sent() {
    let pieces = [
        task().into_bytes(),
        b"data: \xff\xfe half an ev".to_vec(),
        b"ent\r\n\r\n".to_vec(),
    ];
    let sent = pieces.clone();
    let received = Counter::default();
    let received_so_far = received.clone();
    let agent = Canned::agent(move |exchange| {
        exchange.stream();
        for (index, piece) in sent.iter().enumerate() {
            exchange.write(piece);
            received_so_far.wait_for(index + 1, "the client to receive the piece");
        }
    });
    let lab = Lab::new();
    let proxy = proxy(&lab, &agent.url, &[]);
    let mut client = Client::stream(&proxy.url, "");
    for piece in pieces {
        assert_eq!(client.chunk().unwrap(), piece);
        received.increment();
    }
    assert_eq!(client.chunk().unwrap(), b"");
    assert!(agent.requests().last().unwrap().ends_with(MESSAGE));
}

#[test]
fn only_end_to_end_headers_pass() {
    let agent = Canned::agent(|exchange| {
        let headers =
            "connection: x-hop\r\nx-hop: 1\r\nkeep-alive: timeout=5\r\nx-kept: 1\r\nx-kept: 2";
        exchange.begin(200, headers);
    });
    let lab = Lab::new();
    let proxy = proxy(&lab, &agent.url, &[]);
    let headers = "connection: X-Hop\r\nx-hop: 1\r\nproxy-authorization: a\r\nte: trailers\r\nx-kept: 3\r\n\
                   accept-encoding: br, gzip;q=0.9, zstd\r\n";
    let reply = Client::stream(&proxy.url, headers).head;
    assert!(
        reply.contains("x-kept: 1\r\nx-kept: 2")
            && !reply.contains("x-hop")
            && !reply.contains("keep-alive")
    );
    let request = agent.requests().pop().unwrap();
    let host = format!("host: {}\r", &agent.url["http://".len()..]);
    assert!(
        ["x-kept: 3", "accept-encoding: gzip;q=0.9\r", &host]
            .iter()
            .all(|header| request.contains(header)),
        "{request}"
    );
    assert!(
        ["x-hop", "proxy-auth", "\nte:"]
            .iter()
            .all(|header| !request.contains(header)),
        "{request}"
    );
}

#[test]
fn a_compressed_reply_passes_compressed_and_is_judged_inflated() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder
        .write_all((task() + &chunk("Hello") + &completed()).as_bytes())
        .unwrap();
    let compressed = encoder.finish().unwrap();
    let sent = compressed.clone();
    let agent = Canned::agent(move |exchange| {
        let name = if exchange.head.contains("x-other") {
            "zstd"
        } else {
            "gzip"
        };
        exchange
            .begin(
                200,
                &format!("content-type: text/event-stream\r\ncontent-encoding: {name}"),
            )
            .write(&sent);
    });
    let lab = Lab::new();
    let proxy = proxy(&lab, &agent.url, &[]);
    assert_eq!(Client::stream(&proxy.url, "").body(), compressed);
    assert_eq!(
        Client::stream(&proxy.url, "x-other: 1\r\n").body(),
        compressed
    );
    stopped(proxy, 2)
        .says("#1 < passed")
        .says("cannot be decoded");
    assert_eq!(checked(&lab, 0)["answer"], "Hello");
}

#[test]
fn nothing_reaches_another_server() {
    let other = Canned::agent(|exchange| exchange.answer("Hello"));
    let elsewhere = other.url.clone();
    let agent = Canned::agent(move |exchange| {
        let own = exchange
            .head
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .unwrap();
        let to = if exchange.head.contains("/near") {
            format!("http://{own}/near/")
        } else {
            elsewhere.clone()
        };
        exchange.begin(307, &format!("location: {to}"));
    });
    let lab = Lab::new();
    let mut proxy = proxy(&lab, &agent.url, &[]);
    let url = proxy.url.clone();
    let host = &other.url["http://".len()..];
    let send = |line: &str| Client::send(&url, line, "", "");
    assert_eq!(send(&format!("GET {}/", other.url)).status(), "403");
    assert_eq!(send(&format!("CONNECT {host}")).status(), "403");
    assert_eq!(send(&format!("GET //{host}/")).status(), "200");
    assert!(
        send("POST /near")
            .head
            .contains(&format!("location: {url}/near/\r"))
    );
    assert!(
        send("POST /far")
            .head
            .contains(&format!("location: {}\r", other.url))
    );
    proxy
        .process
        .wait_for_note("a client that follows leaves the proxy");
    assert_eq!(other.requests(), [""; 0]);
}

#[test]
fn what_cannot_work_is_refused_at_the_start() {
    let lab = Lab::new();
    lab.write("file", "");
    let refused = |flags: &[&str]| lab.run(&[&["proxy", "8090"], flags].concat()).exits(2);
    refused(&[]).says_on_stderr("would forward to itself");
    refused(&["--port", "0", "--save", "file"]).says_on_stderr("cannot write file");
    refused(&["--transport", "grpc"]).says_on_stderr("each client chooses");
    refused(&["--delay", "2s..1s"]).says_on_stderr("the smaller value first");
    refused(&["--recut", "0"]).says_on_stderr("from 1 byte");
    refused(&["--drop-rate", "0.5"]).says_on_stderr("--drop-after");
    let mock = lab.mock(&[]);
    lab.run(&[
        "proxy",
        &mock.url,
        "--port",
        mock.url.rsplit(':').next().unwrap(),
    ])
    .exits(2)
    .says_on_stderr("--port");
}
