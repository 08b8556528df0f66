//! `compare` on two results of `load`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use a2alab_check::compare::SlowerLimit;
use a2alab_load::LoadComparison;
use a2alab_report::ComparedLoads;
use a2alab_runner::{Exit, Problem};

use crate::commands::load;
use crate::output::Outputs;

/// By its first bytes, since a capture can be large. A pipe is left unread.
pub fn is_result(path: &Path) -> bool {
    let mut start = Vec::new();
    _ = path
        .is_file()
        .then(|| File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)));
    let text: String = encoding_rs::UTF_8
        .decode(&start)
        .0
        .split_whitespace()
        .collect();
    text.contains(r#""kind":"load""#)
}

pub fn compare(
    paths: [Option<&Path>; 2],
    labels: [String; 2],
    limits: &[SlowerLimit],
    outputs: Outputs,
) -> Result<Exit, Problem> {
    let [Some(a), Some(b)] = paths else {
        return Err(Problem::new(
            "a load result can be compared only with another",
            "make one with `a2alab load -o FILE.json`",
        ));
    };
    let (results, outputs) = (
        [load::read_result(a)?, load::read_result(b)?],
        outputs.only(&load::FORMATS)?,
    );
    let comparison = LoadComparison::new(labels, results.each_ref(), limits).map_err(|metric| {
        Problem::new(
            format_args!(
                "the limit on {} cannot be checked: a side has no such time",
                metric.name()
            ),
            "leave out the limit",
        )
    })?;
    let exit = if comparison.worse {
        Exit::Failed
    } else {
        Exit::Passed
    };
    outputs
        .write(&ComparedLoads {
            comparison,
            results,
        })
        .map(|()| exit)
}
