use a2alab_capture::{Chunk, Ending, Request, write_header, write_record};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn records(input: impl AsRef<[u8]>) -> Result<Vec<Record>, ImportError> {
    let mut all = Vec::new();
    read(input.as_ref(), "saved.txt".as_ref(), |record| {
        all.push(record);
        ControlFlow::Continue(())
    })?;
    Ok(all)
}

fn chunks(records: Vec<Record>) -> Vec<Chunk> {
    records
        .into_iter()
        .filter_map(|record| {
            if let Record::Chunk(chunk) = record {
                Some(chunk)
            } else {
                None
            }
        })
        .collect()
}

fn capture_of(chunks: &[Chunk]) -> Vec<u8> {
    let mut file = Vec::new();
    write_header(&mut file).unwrap();
    write_record(&mut file, &Record::Request(Request::default())).unwrap();
    for chunk in chunks {
        write_record(&mut file, &Record::Chunk(chunk.clone())).unwrap();
    }
    file
}

#[test]
fn a_capture_inside_other_text_is_refused_and_not_read_in_part() {
    let capture = String::from_utf8(capture_of(&[])).unwrap();
    for before in ["```json\n", "# From the proxy\n", "["] {
        let error = records(format!("{before}{capture}")).unwrap_err();
        assert!(matches!(error, ImportError::WrappedCapture), "{error}");
    }
    let part = json!({"data": {"kind": "capture", "version": 1}});
    let message = json!({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [part]}});
    assert!(records(format!("data: {message}\n\n")).is_ok());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_capture_gives_back_its_body_with_its_borders_and_times(
        pieces in prop::collection::vec(
            (any::<u32>(), prop_oneof![any::<Vec<u8>>(), "(?s).*".prop_map(String::into_bytes)]),
            0..8,
        )
    ) {
        let written: Vec<_> =
            pieces.into_iter().map(|(us, bytes)| Chunk::new(Some(Duration::from_micros(us.into())), bytes)).collect();
        prop_assert_eq!(chunks(records(capture_of(&written)).unwrap()), written);
    }
}

#[test]
fn a_killed_capture_keeps_its_whole_lines() {
    let file = capture_of(&[Chunk::new(None, "one"), Chunk::new(None, "two")]);
    let read = records(&file[..file.len() - 5]).unwrap();
    assert!(matches!(read.last(), Some(Record::End(end)) if end.how == Ending::Interrupted));
    assert_eq!(chunks(read), [Chunk::new(None, "one")]);
}

#[test]
fn damage_in_the_middle_names_its_line() {
    let file = [capture_of(&[]), b"{oops\n".to_vec()].concat();
    assert!(matches!(
        records(file),
        Err(ImportError::Capture(a2alab_capture::ReadError::Damaged {
            line: 3,
            ..
        }))
    ));
}

#[test]
fn the_last_of_curls_heads_counts() {
    let read =
        records("HTTP/1.1 100 Continue\r\n\r\nHTTP/2 429 \r\nRetry-After: 3\r\n\r\nslow down")
            .unwrap();
    assert!(
        matches!(&read[0], Record::Response(head) if head.status == 429 && head.header("retry-after") == Some("3"))
    );
    assert_eq!(chunks(read), [Chunk::new(None, "slow down")]);
}

#[test]
fn utf_16_is_decoded_and_bad_utf_8_is_left_alone() {
    let utf_16: Vec<u8> = "\u{feff}data: é"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(
        chunks(records(utf_16).unwrap()),
        [Chunk::new(None, "data: é")]
    );
    assert_eq!(
        chunks(records(b"data: \xff").unwrap()),
        [Chunk::new(None, &b"data: \xff"[..])]
    );
}

#[test]
fn a_hars_own_credential_is_masked_in_its_bodies() {
    let request = json!({"method": "POST", "url": "http://a/message:send", "headers": [{"name": "Authorization", "value": "Bearer 12345678"}]});
    let entry = json!({"request": request, "response": {"status": 200, "content": {"text": "is 12345678"}}});
    let chunk =
        chunks(records(json!({"log": {"entries": [entry]}}).to_string()).unwrap()).remove(0);
    assert_eq!(
        (&chunk.bytes[..], chunk.masked.len()),
        (&b"is ********"[..], 1)
    );
}

#[test]
fn a_har_gives_only_its_a2a_calls() {
    let entry = |method, url, text| json!({"request": {"method": method, "url": url}, "response": {"status": 200, "content": {"text": text, "encoding": "base64"}}});
    let entries = [
        entry("GET", "http://a/app.js", "eA=="),
        entry("OPTIONS", "http://a/message:stream", ""),
        entry("POST", "http://a/message:stream?key=secret", "aGk="),
    ];
    let read = records(json!({"log": {"entries": entries}}).to_string()).unwrap();
    assert!(
        matches!(&read[0], Record::Request(request) if request.url == "http://a/message:stream")
    );
    assert_eq!(chunks(read), [Chunk::new(None, "hi")]);
}
