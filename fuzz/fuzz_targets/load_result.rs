//! A stored result of `load`, with its histograms.
#![no_main]

use a2alab_load::LoadResult;

libfuzzer_sys::fuzz_target!(|json: &str| {
    if let Ok(Ok(merged)) = LoadResult::read(json).map(|result| LoadResult::merged(vec![result])) {
        serde_json::to_string(&merged).unwrap();
    }
});
