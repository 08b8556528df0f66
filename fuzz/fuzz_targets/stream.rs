//! A live body, as SSE or gRPC, in A2A and in one other protocol. Where its chunks are cut must not
//! change the verdict.
#![no_main]

use a2alab_capture::{Chunk, End, Ending, Record, Request, Response};
use a2alab_check::Session;
use a2alab_wire::protocols::{self, Protocol};

fn verdict(
    body: &[u8],
    protocol: Option<Protocol>,
    chunk_size: usize,
) -> (String, Option<String>, Vec<&'static str>) {
    let (url, media_type) = match body.first() {
        Some(0 | 1) => (
            "http://a/lf.a2a.v1.A2AService/SendStreamingMessage",
            "application/grpc",
        ),
        _ => ("http://a/", "text/event-stream"),
    };
    let mut session = Session::new(Default::default());
    session.feed(Record::Request(Request {
        method: "POST".into(),
        url: url.into(),
        protocol: protocol.map(Protocol::tag),
        ..Request::default()
    }));
    let headers = vec![("content-type".into(), media_type.into())];
    session.feed(Record::Response(Response {
        at: None,
        http_version: String::new(),
        status: 200,
        injected: None,
        headers,
    }));
    for bytes in body.chunks(chunk_size) {
        session.feed(Record::Chunk(Chunk::new(None, bytes.to_vec())));
    }
    let run = session.end(End::new(None, Ending::Closed));
    (
        run.answer,
        run.state,
        run.findings.iter().map(|finding| finding.rule).collect(),
    )
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let other = protocols::all().cycle().nth(body.len());
    for protocol in [None, other.map(Protocol::Other)] {
        assert_eq!(
            verdict(body, protocol, 1 + body.len() % 23),
            verdict(body, protocol, usize::MAX)
        );
    }
});
