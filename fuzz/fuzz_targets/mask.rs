//! Masking keeps the length of each chunk, and leaves no credential in the bytes.
#![no_main]

#[path = "../../crates/client/src/mask/body.rs"]
mod body;
#[path = "../../crates/client/src/mask/lexer.rs"]
mod lexer;
#[path = "../../crates/client/src/mask/protobuf.rs"]
mod protobuf;

use a2alab_capture::Chunk;

const SECRET: &str = "s3cr3t-s3cr3t!";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The fuzzer would be slow to spell it.
    let sent = input
        .split(|byte| *byte == b'$')
        .collect::<Vec<_>>()
        .join(SECRET.as_bytes());
    let mut masker = body::BodyMasker::new(&[SECRET.to_owned()], sent.first() == Some(&0));
    let (chunks, mut kept) = (sent.chunks(1 + input.len() % 23), Vec::new());
    for bytes in chunks.clone() {
        masker.feed(Chunk::new(None, bytes.to_vec()), |chunk| {
            kept.push(chunk.bytes)
        });
    }
    masker.finish(|chunk| kept.push(chunk.bytes));
    assert!(
        kept.iter()
            .map(|bytes| bytes.len())
            .eq(chunks.map(<[u8]>::len))
    );
    assert!(!String::from_utf8_lossy(&kept.concat()).contains(SECRET));
});
