//! Reads and reports the results of a load, and gives their exit codes.

use std::fs::File;
use std::path::Path;

use a2alab_capture::Ending;
use a2alab_check::rules::framing::limit_exceeded;
use a2alab_load::LoadResult;
use a2alab_load::result::{FailureExample, ResultReadError};
use a2alab_report::Format;
use a2alab_runner::{Exit, Problem, file};
use a2alab_wire::MIB;

use crate::output::{Outputs, TextReport};

/// The formats of a load's report. SARIF is not one, since a load has no place in a file to point
/// at.
pub const FORMATS: [Format; 5] = [
    Format::Text,
    Format::Json,
    Format::Markdown,
    Format::Html,
    Format::Junit,
];

/// The size limit of a stored result. It holds the figures for about a day of load.
const MAX_RESULT_SIZE: usize = 512 * MIB;

/// The endings that make a stream fail with an exit code of their own.
const ENDINGS_WITH_EXIT_CODE: [Ending; 7] = [
    Ending::Refused,
    Ending::NameLookup,
    Ending::Tls,
    Ending::Unreachable,
    Ending::TimedOut,
    Ending::CredentialsRefused,
    Ending::TooLarge,
];

/// Reads a result that `load -o FILE.json` wrote.
pub fn read_result(path: &Path) -> Result<LoadResult, Problem> {
    let bytes = file::read_within(MAX_RESULT_SIZE, path, File::open(path))?;
    // A shell may have added a byte order mark, or written UTF-16.
    let (json, ..) = encoding_rs::UTF_8.decode(&bytes);
    parse_result(&json).map_err(|problem| problem.with_subject(path.display()))
}

pub(super) fn parse_result(json: &str) -> Result<LoadResult, Problem> {
    LoadResult::read(json).map_err(|error| {
        let help = match error {
            ResultReadError::TooNew(_) => "upgrade a2alab",
            _ => "give a file as `a2alab load -o FILE.json` wrote it",
        };
        Problem::new(error, help)
    })
}

/// Joins the results of a run's shards, and writes the report on the whole run.
pub(super) fn report_merged(shards: Vec<LoadResult>, outputs: &Outputs) -> Result<Exit, Problem> {
    let whole = LoadResult::merged(shards)
        .map_err(|error| Problem::new(error, "give each shard of one run once"))?;
    let exit = exit_of_stored(&whole);
    Ok(outputs.conclude(whole, exit, None, TextReport::Whole))
}

/// The exit code for a stored result. It reflects only the verdict, since codes from 3 up describe
/// this invocation.
fn exit_of_stored(result: &LoadResult) -> Exit {
    if result.passed {
        Exit::Passed
    } else if result.is_cut_by_own_limit() || !result.shards.missing.is_empty() {
        Exit::Usage
    } else {
        Exit::Failed
    }
}

/// The exit code for a load that this invocation made: the worst of its verdict and its failures.
pub(super) fn exit_of_live(result: &LoadResult) -> Exit {
    let has_failed_by =
        |cause: &str| result.has_unexcused_failures() && result.counts.errors.contains_key(cause);
    let mut exit = exit_of_stored(result);
    for ending in ENDINGS_WITH_EXIT_CODE {
        if has_failed_by(&FailureExample::cause_for(ending)) {
            exit = exit.max(Exit::of_ending(ending));
        }
    }
    if has_failed_by(limit_exceeded::RULE.id) {
        exit = exit.max(Exit::Usage);
    }
    if result.interrupted {
        exit = exit.max(Exit::Interrupted);
    }
    exit
}
