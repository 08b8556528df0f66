//! The `load merge` command, which joins stored results.

use std::path::PathBuf;

use a2alab_runner::{Exit, Problem};
use clap::Args;

use super::results::{FORMATS, read_result, report_merged};
use crate::args::OutputArgs;

/// Join the results of a run's shards, or show one result again
///
/// Counts and histograms add exactly, and the thresholds are judged on the sum. A missing shard is
/// named, and the exit code is then 2.
#[derive(Args)]
pub struct MergeCommand {
    /// Results that `load -o FILE.json` wrote
    #[arg(required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,
}

impl MergeCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let outputs = self.output.resolve()?.only(&FORMATS)?;
        let shards = self
            .files
            .iter()
            .map(|path| read_result(path))
            .collect::<Result<_, _>>()?;
        report_merged(shards, &outputs)
    }
}
