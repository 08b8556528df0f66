//! A file that the one-pass reader accepts is one that the searching reader leaves as it is.
#![no_main]

use std::ops::ControlFlow;
use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_check::Analysis;
use a2alab_wire::import::{self, TurnWatch};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut analysis = Analysis::new(Arc::default(), None);
    let mut turns = TurnWatch::default();
    let source = import::read_plain(file, |record| {
        analysis.feed_visiting(&record, &mut |event| turns.observe(event));
        ControlFlow::Continue(())
    });
    if source.unwrap().is_none() || turns.may_be_several {
        return;
    }
    let mut body = Vec::new();
    let sources = import::read(file, "saved.sse".as_ref(), |record| {
        if let Record::Chunk(chunk) = record {
            body.extend(chunk.bytes);
        }
        ControlFlow::Continue(())
    });
    assert_eq!((sources.unwrap().len(), &body[..]), (1, file));
});
