//! Any file that `check` and `compare` may be given.
#![no_main]

use std::ops::ControlFlow;
use std::sync::Arc;

use a2alab_check::compare::Comparison;
use a2alab_check::{Listener, Options, Session};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let options = Options {
        keep_timeline: true,
        mirror_clients: true,
        ..Options::default()
    };
    let (mut session, mut listener, mut runs) = (
        Session::new(Arc::new(options)),
        Listener::default(),
        Vec::new(),
    );
    _ = a2alab_wire::import::read(file, |record| {
        listener.feed(&record);
        listener.news();
        runs.extend(session.feed(record));
        ControlFlow::Continue(())
    });
    serde_json::to_string(&runs).unwrap();
    assert!(Comparison::new(&runs, &runs, &[]).is_none_or(|it| it.introduced.is_empty()));
});
