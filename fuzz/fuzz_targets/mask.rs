//! Masking keeps the length of a body, and leaves no credential in the bytes.
#![no_main]

use a2alab_capture::mask::Mask;
use a2alab_capture::{Chunk, GRPC_MEDIA_TYPE, Response};

const SECRET: &str = "s3cr3t-s3cr3t!";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // Each `$` stands for the secret, which the fuzzer would be slow to spell.
    let sent = input
        .split(|byte| *byte == b'$')
        .collect::<Vec<_>>()
        .join(SECRET.as_bytes());
    let content_type = if sent.first() == Some(&0) {
        GRPC_MEDIA_TYPE
    } else {
        "text/event-stream"
    };
    let response = Response {
        at: None,
        http_version: "HTTP/2".to_owned(),
        status: 200,
        injected: None,
        headers: vec![("content-type".to_owned(), content_type.to_owned())],
    };
    let mut masker = Mask::from_iter([SECRET]).body(a2alab_wire::masking::format_of(&response));

    let mut kept = Vec::new();
    for bytes in sent.chunks(1 + input.len() % 23) {
        masker.feed(Chunk::new(None, bytes.to_vec()), |chunk| {
            kept.push(chunk.bytes)
        });
    }
    masker.flush(|chunk| kept.push(chunk.bytes));
    assert_eq!(kept.concat().len(), sent.len());
    assert!(!String::from_utf8_lossy(&kept.concat()).contains(SECRET));
});
