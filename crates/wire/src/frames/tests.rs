use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

type Seen = (String, Carrier, Option<Flaw>, Close);

fn decode<'a>(chunks: impl IntoIterator<Item = &'a [u8]>, limit: usize) -> Vec<Seen> {
    let mut seen = Vec::new();
    let mut emit = |frame: Frame<'_>| {
        seen.push((
            String::from_utf8_lossy(frame.data).into_owned(),
            frame.carrier,
            frame.flaw,
            frame.close,
        ));
    };
    let mut decoder = FrameDecoder::new(limit);
    chunks
        .into_iter()
        .for_each(|chunk| decoder.feed(chunk, None, &mut emit));
    decoder.finish(&mut emit);
    seen
}

fn frames(body: &str) -> Vec<Seen> {
    decode([body.as_bytes()], 1000)
}

fn sse(data: &str, flaw: Option<Flaw>) -> Seen {
    (data.to_owned(), Carrier::Sse, flaw, Close::Whole)
}

#[test]
fn framing_mistakes_are_named_and_the_json_is_recovered() {
    assert_eq!(
        frames("data: {}\ndata: {}\n\n"),
        [sse("{}", Some(Flaw::NoBlankLine)), sse("{}", None)]
    );
    assert_eq!(
        frames("data: {\n \"a\": 1\n}\n\n"),
        [sse("{\n \"a\": 1\n}", Some(Flaw::UnprefixedLine))]
    );
    assert_eq!(
        frames("data: event: x\ndata: data: {}\n\n"),
        [sse("{}", Some(Flaw::DoubledPrefix))]
    );
    assert_eq!(
        frames("INFO: sent data: {}\n\nmetadata: {}\n{ [5 bytes data]\n\n"),
        [sse("{}", Some(Flaw::MisspelledField))]
    );
    assert_eq!(
        frames("Data : {}\n\n"),
        [sse("{}", Some(Flaw::MisspelledField))]
    );
}

#[test]
fn bare_json_ends_at_its_last_bracket() {
    let data: Vec<_> = frames("{\n\n \"a\": \"}\"\n}\n{\"b\": \"cut\n{\"c\": 3}")
        .into_iter()
        .map(|f| f.0)
        .collect();
    assert_eq!(
        data,
        ["{\n\n \"a\": \"}\"\n}", "{\"b\": \"cut", "{\"c\": 3}"]
    );
}

#[test]
fn each_item_of_an_array_is_a_frame_as_soon_as_it_closes() {
    let items = [r#"{"a":["],\"{"]}"#, "{\n \"b\": [1, 2]\n}"];
    let body = format!(" [{}\n,\r\n{}", items[0], items[1]);
    for size in 1..=body.len() {
        let mut decoder = FrameDecoder::new(1000);
        decoder.accept_an_array();
        let mut seen = Vec::new();
        for chunk in body.as_bytes().chunks(size) {
            decoder.feed(chunk, None, &mut |frame| {
                seen.push(frame.data.trim_ascii().to_vec())
            });
        }
        assert_eq!(seen, items.map(str::as_bytes));
    }
}

#[test]
fn an_html_page_holds_no_frames() {
    assert_eq!(frames("\n<html>\n<style>p\n{}\n</style>\ndata: 1\n\n"), []);
}

#[test]
fn an_endless_line_is_refused_before_it_ends() {
    let mut closes = Vec::new();
    let mut decoder = FrameDecoder::new(100);
    for _ in 0..5 {
        decoder.feed(&[b'x'; 60], None, &mut |frame| closes.push(frame.close));
    }
    assert_eq!(closes, [Close::TooLarge]);
}

fn valid_bodies() -> impl Strategy<Value = String> {
    let other = "(: ping|:|event: x|id: 7|retry: 10)";
    let event = (
        prop::option::of(other),
        prop::collection::vec("data: ?[g-z é\u{2028}]{1,8}", 1..3),
    );
    (prop::collection::vec(event, 0..5), "(\n|\r\n|\r)").prop_map(|(events, end)| {
        let lines = events
            .into_iter()
            .flat_map(|(other, data)| other.into_iter().chain(data).chain([String::new()]));
        lines.map(|line| line + &end).collect::<String>() + ": end\n"
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn valid_sse_reads_as_an_independent_decoder_reads_it(body in valid_bodies()) {
        let bytes = stream::iter([Ok::<_, Infallible>(Bytes::from(body.clone()))]);
        let events = sse_stream::SseByteStream::new(bytes).collect::<Vec<_>>();
        let events = tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(events);
        let expected: Vec<_> = events.into_iter().filter_map(|e| e.unwrap().data).map(|d| sse(&d, None)).collect();
        prop_assert_eq!(frames(&body), expected);
    }

    #[test]
    fn chunk_borders_change_nothing(
        body in "(\u{feff}|data|: |id|\\{|\\}|\"|\\\\|<|é|x|\n|\r){0,40}",
        size in 1..8usize,
        limit in 5..80usize,
    ) {
        prop_assert_eq!(decode(body.as_bytes().chunks(size), limit), decode([body.as_bytes()], limit));
    }
}

#[test]
fn a_very_long_line_reads_the_same_in_pieces_as_whole() {
    let long = format!("{{\"a\":\"{}\"}}", "x".repeat(MAX_KEPT_CAPACITY));
    let body = format!("data: {long}\n\ndata:{long}\ndata: {long}\n\n: {long}\n{long}\n");
    let read = |size: usize| {
        let mut decoder = FrameDecoder::new(DEFAULT_MAX_EVENT_SIZE);
        let mut frames = Vec::new();
        for chunk in body.as_bytes().chunks(size) {
            decoder.feed(chunk, None, &mut |frame| {
                assert!(frame.data == long.as_bytes());
                frames.push((frame.carrier, frame.line, frame.column, frame.flaw));
            });
        }
        frames
    };
    assert_eq!(read(body.len()).len(), 4);
    assert_eq!(read(60_000), read(body.len()));
}
