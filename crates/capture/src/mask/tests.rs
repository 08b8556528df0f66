use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

const FORMAT: BodyFormat = BodyFormat::Json(&["artifactId"]);
const RANDOM: &str = "Vn4kQ/7tBz2+HxW9mLc5JfR8yDg3PsE6";
const WORDS: &str = "test-token-12345";

/// Masks a body that arrives in `chunks`, and masks the earlier pieces of a split secret too.
fn masked<B: AsRef<[u8]>>(secret: &str, chunks: impl IntoIterator<Item = B>) -> String {
    let mut masker = Mask::from_iter([secret]).body(FORMAT);
    let mut kept = Vec::new();
    let mut length = 0;
    let mut keep = |chunk: Chunk| {
        pieces::mask_in_chunks(kept.iter_mut(), length, chunk.confirmed_pieces());
        length += chunk.bytes.len() as u64;
        kept.push(chunk);
    };
    for bytes in chunks {
        masker.feed(Chunk::new(None, bytes.as_ref().to_vec()), &mut keep);
    }
    masker.flush(&mut keep);
    let bytes = kept.into_iter().flat_map(|chunk| chunk.bytes);
    String::from_utf8(bytes.collect()).unwrap()
}

fn event(json: Value) -> String {
    format!("data: {json}\n\n")
}

fn artifact(id: impl ToString, text: &str) -> String {
    event(json!({"parts": [{"text": text}], "artifactId": id.to_string()}))
}

fn status(text: &str) -> String {
    event(json!({"state": "working", "parts": [{"text": text}]}))
}

/// Ways to stream `Key: <secret>.` with the secret in pieces of `size` bytes.
fn streams(secret: &str, size: usize) -> Vec<Vec<String>> {
    let pieces = secret
        .as_bytes()
        .chunks(size)
        .map(|piece| str::from_utf8(piece).unwrap());
    let pieces: Vec<_> = ["Key: "].into_iter().chain(pieces).chain(["."]).collect();
    let each = |events: &dyn Fn(usize, &str) -> Vec<String>| {
        let numbered = pieces.iter().enumerate();
        numbered
            .flat_map(|(number, piece)| events(number, piece))
            .collect()
    };
    let others = |count| (0..count).map(|id| artifact(id, "other "));
    vec![
        each(&|_, piece| vec![artifact("a", piece)]),
        each(&|_, piece| vec![status(piece)]),
        each(&|_, piece| vec![format!("data: {piece}\n\n")]),
        each(&|_, piece| vec![event(json!({"data": {"any_name": piece}}))]),
        each(&|_, piece| vec![status(&json!({"delta": piece}).to_string())]),
        each(&|_, piece| vec![status(piece), artifact("a", piece)]),
        each(&|number, piece| vec![artifact(number, piece), status("Busy")]),
        each(&|_, piece| others(40).chain([artifact("a", piece)]).collect()),
        each(&|number, _| vec![artifact("a", &pieces[..=number].concat())]),
        each(&|number, _| vec![status(&pieces[..=number].concat())]),
    ]
}

#[test]
fn only_the_secret_changes_however_it_is_spread_over_events() {
    for secret in [RANDOM, WORDS, "opensesame", "abababababababababab"] {
        for size in [1, 2, 3, 4, 7, 13, 40] {
            for (sent, expected) in streams(secret, size)
                .iter()
                .zip(streams(&stars(secret), size))
            {
                assert_eq!(
                    masked(secret, sent),
                    expected.concat(),
                    "{secret} in {size}s"
                );
            }
        }
    }
}

#[test]
fn distinct_pieces_are_followed_past_other_text_and_through_repeats() {
    let stream = |secret: &str| {
        let pieces = secret
            .as_bytes()
            .chunks(4)
            .map(|piece| str::from_utf8(piece).unwrap());
        let events = pieces.enumerate().map(|(number, piece)| match number % 2 {
            0 => [status(piece), status(piece), status("Busy")].concat(),
            _ => artifact("a", piece),
        });
        events.collect::<Vec<_>>()
    };
    assert_eq!(
        masked(RANDOM, stream(RANDOM)),
        stream(&stars(RANDOM)).concat()
    );
}

#[test]
fn text_that_only_resembles_a_secret_is_left_alone() {
    let letters =
        "the quiet steward sent that old kitten to Oregon in 1, 2, 3, 4, 5 - or - 12345".repeat(4);
    let letters: Vec<_> = letters.chars().map(String::from).collect();
    let cases = [
        (
            WORDS,
            letters.iter().map(|letter| artifact("a", letter)).collect(),
        ),
        (
            WORDS,
            letters
                .iter()
                .enumerate()
                .map(|(id, letter)| artifact(id, letter))
                .collect(),
        ),
        (
            WORDS,
            vec![
                status("Running the test"),
                artifact("a", "Use a test-token-"),
                artifact("a", "like value"),
            ],
        ),
        (
            "streamed in status",
            vec![status("streamed in "), event(json!({"kind": "status"}))],
        ),
        (
            "test-token",
            [" test", " the access", "-token"].map(status).to_vec(),
        ),
        (
            "my-local-development-secret",
            vec![status("In local-development mode")],
        ),
        (
            "sk-ant-api03-Vn4kQ7tBz2HxW9mL",
            ["Keys begin with sk-ant-", "api03-", " too"]
                .map(status)
                .to_vec(),
        ),
        (
            "4f9a2c1b7e3d5a60.Vn4kQ7tBz2HxW9mLc5JfR8",
            vec![status("Account 4f9a2c1b7e3d5a60")],
        ),
    ];
    for (secret, sent) in cases {
        assert_eq!(masked(secret, &sent), sent.concat(), "{secret}");
    }
}

#[test]
fn a_telling_part_is_masked_wherever_it_stands() {
    let mask = Mask::from_iter([RANDOM]);
    let (start, end) = RANDOM.split_at(14);
    assert_eq!(mask.text(&format!("{start}...")), stars(start) + "...");
    assert_eq!(
        mask.text(&format!("ends in {end}")),
        format!("ends in {}", stars(end))
    );
    for before in ["", "a", "ab"] {
        let encoded = STANDARD_NO_PAD.encode(format!("{before}{RANDOM} and more"));
        assert!(mask.text(&encoded).matches('*').count() >= 42, "{before}");
    }
}

#[test]
fn escapes_are_masked_whole() {
    let escaped = RANDOM.replace('/', "\\/").replace('+', "\\u002B");
    assert_eq!(
        masked(RANDOM, [format!("\"{escaped}\"")]),
        format!("\"{}\"", stars(&escaped))
    );
    // The `n` of the line break is also the secret's letter before this part.
    let after_a_line_break = masked(RANDOM, [status(&format!("\n{}", &RANDOM[2..]))]);
    assert_eq!(after_a_line_break, status(&stars(RANDOM)));
    assert_eq!(
        masked(WORDS, [format!("no user OFFICE\\{WORDS}")]),
        format!("no user OFFICE\\{}", stars(WORDS))
    );
}

#[test]
fn a_complete_event_never_waits_and_every_byte_keeps_its_time() {
    let mut masker = Mask::from_iter([RANDOM]).body(FORMAT);
    let at = |seconds| Some(Duration::from_secs(seconds));
    let first = status(&RANDOM[..4]);
    let second = status(&RANDOM[4..]);
    let mut out = Vec::new();

    masker.feed(Chunk::new(at(1), first.clone() + &second[..50]), |chunk| {
        out.push(chunk)
    });
    assert_eq!(out[0].bytes, first);
    assert_eq!(out[0].undecided_pieces()[0].text, RANDOM[..4]);

    masker.feed(Chunk::new(at(2), second[50..].to_owned()), |chunk| {
        out.push(chunk)
    });
    let shapes: Vec<_> = out
        .iter()
        .map(|chunk| (chunk.at, chunk.bytes.len()))
        .collect();
    assert_eq!(
        shapes,
        [
            (at(1), first.len()),
            (at(1), 50),
            (at(2), second.len() - 50)
        ]
    );
    assert_eq!(out[2].confirmed_pieces(), out[0].undecided_pieces());

    masker.feed(Chunk::new(at(3), r#"{"text": "}"}"#), |chunk| {
        out.push(chunk)
    });
    assert_eq!(out.len(), 4, "a JSON document needs no line break");
}

#[test]
fn an_id_that_ends_like_the_start_of_a_secret_costs_no_more_with_each_event() {
    let mut masker = Mask::from_iter([RANDOM]).body(FORMAT);
    for _ in 0..100 {
        let sent = event(json!({"taskId": format!("task-{}", &RANDOM[..4])}));
        masker.feed(Chunk::new(None, sent), |chunk| {
            assert!(chunk.masked.is_empty() && chunk.undecided_pieces().len() <= 32);
        });
    }
}

#[test]
fn a_bracket_in_a_password_does_not_hide_it() {
    let password = "op]en}ses]ame";
    for size in 1..30 {
        let sent = format!("wrong password {password}!");
        let expected = format!("wrong password {}!", stars(password));
        assert_eq!(
            masked(password, sent.as_bytes().chunks(size)),
            expected,
            "{size}"
        );
    }
}

#[test]
fn a_line_too_long_to_hold_is_still_masked() {
    let line = |secret: &str| status(&format!("{secret} {}", "x".repeat(999)).repeat(5000));
    assert!(masked(RANDOM, line(RANDOM).as_bytes().chunks(1009)) == line(&stars(RANDOM)));
}

#[test]
fn a_secret_that_runs_into_a_line_too_long_to_hold_is_masked_whole() {
    let password = "open}sesame";
    let rest = "x".repeat(5 * crate::MIB);
    let sent = format!("wrong password {password} {rest}");
    let (start, long_line) = sent.split_at(sent.find("sesame").unwrap());
    let chunks = [start.as_bytes()]
        .into_iter()
        .chain(long_line.as_bytes().chunks(1009));
    assert!(masked(password, chunks) == format!("wrong password {} {rest}", stars(password)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_borders_of_chunks_make_no_difference(
        secret in "[A-Z][0-9A-Za-z]{7,40}",
        piece_size in 1..9usize,
        chunk_size in 1..200usize,
        shape in 0..10usize,
    ) {
        let sent = streams(&secret, piece_size)[shape].concat();
        prop_assert_eq!(masked(&secret, sent.as_bytes().chunks(chunk_size)), masked(&secret, [&sent]));
    }
}

/// Events that differ in a text and a number, so that most are only compared with a template.
fn alike(texts: &[&str]) -> Vec<String> {
    let numbered = texts.iter().enumerate();
    numbered
        .map(|(number, text)| event(json!({"kind": "update", "n": number, "text": text, "z": "x"})))
        .collect()
}

#[test]
fn a_secret_is_found_among_lines_that_look_alike() {
    let around = |texts: &[&str]| alike(&[&["a", "b", "b", "b", "b"], texts, &["c"]].concat());
    for secret in [RANDOM, WORDS, "opensesame", "bbbbbbbbbbbb"] {
        let (first, rest) = secret.split_at(5);
        let hidden = stars(secret);
        let whole = masked(secret, around(&[".", secret, "."]));
        assert_eq!(whole, around(&[".", &hidden, "."]).concat());
        let split = masked(secret, around(&[".", first, rest, "."]));
        assert_eq!(
            split,
            around(&[".", &hidden[..5], &hidden[5..], "."]).concat()
        );
    }
    // The same text, again and again, spells this one.
    let letters = masked("bbbbbbbbbbbb", alike(&["b"; 12]));
    assert_eq!(letters, alike(&["*"; 12]).concat());
}

#[test]
fn a_secret_that_every_line_repeats_is_masked_in_each() {
    let lines = |key: &str| ["a", "b", "c", "d", "e"].map(|text| artifact(key, text));
    assert_eq!(
        masked(RANDOM, lines(RANDOM)),
        lines(&stars(RANDOM)).concat()
    );
}

#[test]
fn a_secret_of_digits_is_found_where_earlier_lines_had_another_number() {
    let lines = |last: &str| ["1", "2", "3", last].map(|n| format!("data: {{\"n\":{n}}}\n\n"));
    assert_eq!(
        masked("918273645", lines("918273645")),
        lines("*********").concat()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(21), ..ProptestConfig::default() })]

    /// The secret may reach from a changed text into the bytes around it, on either side.
    #[test]
    fn a_template_hides_nothing_from_the_search(
        texts in proptest::collection::vec("[ab\"]{0,9}", 2..12),
        start in 0..30_usize,
        length in 8..14_usize,
    ) {
        let lines: Vec<_> = texts.iter().map(|text| status(text)).collect();
        let last = lines.last().unwrap().trim_end();
        let start = last.len().saturating_sub(start + length);
        let secret = &last[start..start + length];
        prop_assert!(!masked(secret, &lines).contains(secret));
    }
}
