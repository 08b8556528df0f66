//! A recording's files and a report of `chaos`. Each recorded request has to match itself.
#![no_main]

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_chaos::Tape;
use a2alab_chaos::report::ChaosReport;
use a2alab_replay::{Matching, ReadRequest, RecordedCall, Replayer};

fn calls_in(file: &[u8]) -> Vec<RecordedCall> {
    let mut calls = Vec::new();
    _ = a2alab_wire::import::read(file, "call.jsonl".as_ref(), |record| {
        match (record, calls.last_mut()) {
            (Record::Request(request), _) => calls.push(RecordedCall::new(request)),
            (record, Some(call)) => call.add(record),
            (_, None) => {}
        }
        ControlFlow::Continue(())
    });
    calls
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    _ = serde_json::from_slice::<ChaosReport>(file);

    let calls = calls_in(file).into_iter().map(Arc::new).collect();
    let replayer = Replayer::new(calls, Matching::default());
    let tape = Tape::new(calls_in(file), HashMap::new());
    for call in replayer.calls() {
        let request = ReadRequest::new(&call.request);
        assert!(replayer.answer(&request, 0.0).is_some());
        _ = (call.content(), call.failure(), replayer.miss(&request));
        for breakable in tape.breakable_calls(call.case()) {
            _ = (breakable.described(), breakable.faults());
        }
    }
    replayer.rival_cases();
});
