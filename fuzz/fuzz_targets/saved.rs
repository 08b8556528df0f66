//! Any file that `check` and `compare` may be given.
#![no_main]

use std::ops::ControlFlow;
use std::sync::Arc;

use a2alab_check::calls::{Extent, judge_saved};
use a2alab_check::compare::Comparison;
use a2alab_check::{Options, Reader, Session};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let options = Options {
        keep_timeline: true,
        mirror_clients: true,
        ..Options::default()
    };
    let options = Arc::new(options);
    let mut session = Session::new(options.clone());
    let client_options = Options {
        keep_task: true,
        keep_turn_events: true,
        ..Options::default()
    };
    let mut reader = Reader::new(Arc::new(client_options), None);
    let mut runs = Vec::new();
    _ = a2alab_wire::import::read(file, "saved.txt".as_ref(), |record| {
        reader.feed(&record, |_| {});
        reader.take_events();
        runs.extend(session.feed(record));
        ControlFlow::Continue(())
    });
    judge_saved(&mut runs, Extent::Whole, &options);
    serde_json::to_string(&runs).unwrap();
    assert!(Comparison::new(&runs, &runs, &[]).is_none_or(|it| it.introduced.is_empty()));
});
