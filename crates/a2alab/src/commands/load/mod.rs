//! The `load` command.

mod collect;
mod job;
mod merge;
mod progress;
mod results;
mod run;
mod shape;

use a2alab_runner::{Exit, Problem};
use clap::{Args, Subcommand};
pub use results::{FORMATS, read_result};

/// Hold many streams at once, and check every one of them
///
/// Every rule runs on every stream, and a stream with an error counts as failed. Put {{nonce}} in a
/// message, and ask the agent to repeat it, to catch answers that reach the wrong user. Each stream
/// is a message that the agent may bill.
#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    after_help = "\
Examples:
  a2alab load 8000 -m \"Repeat {{nonce}}\" -c 100 -n 1000
  a2alab load 8000 --rate 50 --duration 2m --max first-content.p95=2s --max failed=1%
  a2alab load 8000 --stage 30s:50,30s:100,30s:200 --watch-pid 4242 -o load.html"
)]
pub struct LoadCommand {
    #[command(subcommand)]
    action: Option<LoadAction>,

    #[command(flatten)]
    run: run::RunArgs,
}

#[derive(Subcommand)]
enum LoadAction {
    Merge(merge::MergeCommand),
    Job(job::JobCommand),
    Collect(collect::CollectCommand),
}

impl LoadCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        match self.action {
            None => self.run.run(),
            Some(LoadAction::Merge(command)) => command.run(),
            Some(LoadAction::Job(command)) => command.run(),
            Some(LoadAction::Collect(command)) => command.run(),
        }
    }
}
