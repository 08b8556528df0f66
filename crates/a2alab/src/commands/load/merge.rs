//! Joins stored results.

use std::fs::File;
use std::path::{Path, PathBuf};

use a2alab_load::LoadResult;
use a2alab_load::result::ReadError;
use a2alab_runner::{Exit, Problem, file};
use a2alab_wire::MIB;
use clap::Args;

use crate::args::OutputArgs;
use crate::output::Outputs;

/// About a day of seconds.
const LARGEST: usize = 512 * MIB;

/// Join the results of a run's shards, or show one result again
///
/// Counts and histograms add exactly, and the thresholds are judged on the sum. A missing shard is
/// named, and the exit code is then 2.
#[derive(Args)]
pub struct Merge {
    /// Results that `load -o FILE.json` wrote
    #[arg(required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,
}

impl Merge {
    pub fn run(self) -> Result<Exit, Problem> {
        let outputs = self
            .output
            .resolve(self.files.iter().map(PathBuf::as_path))?
            .only(&super::FORMATS)?;
        report(
            self.files
                .iter()
                .map(|path| read_result(path))
                .collect::<Result<_, _>>()?,
            &outputs,
        )
    }
}

pub(super) fn report(shards: Vec<LoadResult>, outputs: &Outputs) -> Result<Exit, Problem> {
    let whole = LoadResult::merged(shards)
        .map_err(|error| Problem::new(error, "give each shard of one run once"))?;
    outputs
        .write(&whole)
        .map(|()| super::exit_of_stored(&whole))
}

pub fn read_result(path: &Path) -> Result<LoadResult, Problem> {
    let bytes = file::read_within(LARGEST, path, File::open(path))?;
    // A shell may have added a byte order mark, or written UTF-16.
    parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|problem| problem.about(path.display()))
}

pub(super) fn parse(json: &str) -> Result<LoadResult, Problem> {
    LoadResult::read(json).map_err(|error| {
        let is_new = matches!(error, ReadError::TooNew(_));
        Problem::new(
            error,
            if is_new {
                "upgrade a2alab"
            } else {
                "give a file as `a2alab load -o FILE.json` wrote it"
            },
        )
    })
}
