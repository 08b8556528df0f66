//! A chunked HTTP/1.1 body reads the same wherever it is cut.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/http/src/client/direct/framing.rs"]
mod framing;

use framing::Framing;

fn decoded(body: &[u8], read_size: usize) -> (Vec<u8>, Framing) {
    let mut framing = Framing::CHUNKED;
    let data = body
        .chunks(read_size)
        .flat_map(|bytes| framing.decode(bytes))
        .collect();
    (data, framing)
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    assert_eq!(
        decoded(body, 1 + body.len() % 23),
        decoded(body, usize::MAX)
    );
});
