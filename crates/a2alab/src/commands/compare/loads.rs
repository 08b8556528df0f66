//! Compares two results of `load`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use a2alab_check::compare::SlowerLimit;
use a2alab_load::{CompareError, LoadComparison};
use a2alab_report::ComparedLoads;
use a2alab_runner::{Exit, Problem};

use crate::commands::load;
use crate::output::{Outputs, TextReport};

/// Whether a file is a result of `load`. Only its first bytes are read, since a capture can be
/// large, and a pipe is not read at all.
pub fn is_result(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    let mut start = Vec::new();
    if let Ok(file) = File::open(path) {
        _ = file.take(256).read_to_end(&mut start);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&start);
    let without_spaces: String = text.split_whitespace().collect();
    without_spaces.contains(r#""kind":"load""#)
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
    let results = [load::read_result(a)?, load::read_result(b)?];
    let outputs = outputs.only(&load::FORMATS)?;
    let comparison = LoadComparison::new(labels, results.each_ref(), limits).map_err(|error| {
        let help = match error {
            CompareError::NoSuchTime(_) => "leave out the limit",
            CompareError::NothingCompleted(_) => {
                "`a2alab load merge FILE` shows why; run that load again"
            }
        };
        Problem::new(error, help)
    })?;
    let exit = Exit::passed_if(!comparison.worse);
    let compared = ComparedLoads {
        comparison,
        results,
    };
    Ok(outputs.conclude(compared, exit, None, TextReport::Whole))
}
