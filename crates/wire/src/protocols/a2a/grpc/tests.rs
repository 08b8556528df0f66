use std::io::Write;

use serde_json::json;

use super::*;
use crate::a2a::A2aVariant;
use crate::a2a::error_code::Code;
use crate::decoder::Decoder;
use crate::event::{DefectKind, Kind};
use crate::protocols::Protocol;

fn message(text: &str) -> Vec<u8> {
    let json =
        json!({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": text}]}});
    Codec::of_reply(Operation::Stream).write(json).unwrap()
}

fn events(body: &[u8], chunk_size: usize) -> Vec<(Kind, Option<DefectKind>)> {
    let mut decoder = Decoder::new(
        1000,
        Some(Protocol::A2a(A2aVariant::GRPC)),
        Some(Operation::Stream),
    );
    let mut all = Vec::new();
    let mut emit = |event: &crate::decoder::Event<'_>, _: &_| {
        all.push((event.kind, event.defects.first().map(|defect| defect.kind)))
    };
    for chunk in body.chunks(chunk_size) {
        decoder.feed(chunk, None, &mut emit);
    }
    decoder.finish(&mut emit);
    all
}

fn compressed(framed: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&framed[5..]).unwrap();
    let bytes = gzip.finish().unwrap();
    [&[1][..], &(bytes.len() as u32).to_be_bytes(), &bytes].concat()
}

#[test]
fn every_fault_is_an_event_however_the_body_is_cut() {
    let good = message("hi");
    let large = message(&"a".repeat(2000));
    let fine = (Kind::Message, None);
    let broken = |defect| (Kind::Unreadable, Some(defect));
    let cases = [
        ([&good[..], &compressed(&good)].concat(), vec![fine, fine]),
        (
            [&[0, 0, 0, 0, 1, 0xff][..], &good].concat(),
            vec![broken(DefectKind::Schema), fine],
        ),
        (
            [&good[..], &good[..9]].concat(),
            vec![fine, broken(DefectKind::Truncated)],
        ),
        (
            [&large[..], &good].concat(),
            vec![broken(DefectKind::Limit)],
        ),
        (
            [&compressed(&large)[..], &good].concat(),
            vec![broken(DefectKind::Limit)],
        ),
        (
            b"<html>Bad gateway</html>".to_vec(),
            vec![broken(DefectKind::Schema)],
        ),
    ];
    for (body, expected) in cases {
        for size in [1, 7, 9999] {
            assert_eq!(events(&body, size), expected);
        }
    }
}

#[test]
fn a_status_reads_back_with_its_reason() {
    let error = read_status(&write_status("NOT_FOUND", "100% gone\né", "TASK_NOT_FOUND")).unwrap();
    assert_eq!(
        (&error["message"], Code::of(&error)),
        (&json!("100% gone\né"), Some(Code::TaskNotFound))
    );
    assert_eq!(read_status(&write_status("OK", "", "")), None);
}
