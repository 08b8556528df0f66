//! Properties: chunk borders change nothing, a capture gets the verdict of its live run, and every
//! command reads the same answer and the same ending from a stream.

mod commands;
mod scenario;

use std::sync::Arc;

use a2alab_capture::{Chunk, End, Ending, Record};
use a2alab_check::report::Run;
use a2alab_check::{Options, Session};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::support::{Canned, Lab, testdata};

fn streams() -> Vec<Vec<u8>> {
    let entries = ["cases", "recordings"]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(testdata(folder)).unwrap());
    let mut paths: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "sse")
        .collect();
    paths.sort();
    paths
        .iter()
        .map(|path| std::fs::read(path).unwrap())
        .collect()
}

/// Generates a stream from the test data, cut at random places. A few bytes may be overwritten.
fn pieces() -> impl Strategy<Value = Vec<Vec<u8>>> {
    let damage = prop::collection::vec(
        (
            any::<Index>(),
            select(b"\"\\{}[],:\n\r\x1b\xff\xc3 0".to_vec()),
        ),
        0..3,
    );
    (
        select(streams()),
        damage,
        prop::collection::vec(any::<Index>(), 0..40),
    )
        .prop_map(|(mut body, damage, cuts)| {
            body.push(b'\n');
            for (at, byte) in damage {
                *at.get_mut(&mut body) = byte;
            }
            let mut cuts: Vec<_> = cuts
                .iter()
                .map(|cut| cut.index(body.len()))
                .chain([0, body.len()])
                .collect();
            cuts.sort_unstable();
            cuts.windows(2)
                .map(|pair| body[pair[0]..pair[1]].to_vec())
                .collect()
        })
}

fn judge(pieces: Vec<Vec<u8>>) -> Run {
    let mut session = Session::new(Arc::new(Options {
        keep_timeline: true,
        ..Options::default()
    }));
    for piece in pieces {
        session.feed(Record::Chunk(Chunk::new(None, piece)));
    }
    session
        .feed(Record::End(End::new(None, Ending::Closed)))
        .unwrap()
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn any_way_of_cutting_a_body_gives_the_same_transcript(pieces in pieces()) {
        let whole = judge(vec![pieces.concat()]);
        let cut = judge(pieces);
        prop_assert_eq!(serde_json::to_value(&cut).unwrap(), serde_json::to_value(&whole).unwrap());
        prop_assert_eq!(cut.findings, whole.findings);
        prop_assert_eq!(cut.details.timeline, whole.details.timeline);
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn a_saved_trace_holds_the_body_and_check_agrees_with_it(pieces in pieces()) {
        let body = pieces.concat();
        let agent = Canned::agent(move |exchange| {
            exchange.stream();
            for piece in &pieces {
                exchange.write(piece);
            }
        });
        let lab = Lab::new();
        let traced = lab.run(&["trace", &agent.url, "hello", "--save", "run.jsonl", "-o", "json"]);
        let checked = lab.run(&["check", "run.jsonl", "-o", "json"]);
        let mut live = traced.first_run();
        live["source"] = "run.jsonl".into();
        prop_assert_eq!(live, checked.first_run());
        prop_assert_eq!(traced.code, checked.code);

        let mut saved = Vec::new();
        a2alab_wire::import::read(std::fs::File::open(lab.path("run.jsonl")).unwrap(), "run.jsonl".as_ref(), |record| {
            if let Record::Chunk(chunk) = record {
                saved.extend(chunk.bytes);
            }
            std::ops::ControlFlow::Continue(())
        })
        .unwrap();
        prop_assert_eq!(saved, body);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 16, ..config(40) })]

    #[test]
    fn every_command_reads_the_true_answer_and_ending(scenario in scenario::scenarios()) {
        commands::assert_all_agree(&scenario);
    }
}
