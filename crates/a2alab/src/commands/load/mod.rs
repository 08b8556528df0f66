mod collect;
mod job;
mod merge;
mod progress;
mod run;
mod shape;

use a2alab_capture::Ending;
use a2alab_load::LoadResult;
use a2alab_load::result::Explained;
use a2alab_report::Format;
use a2alab_runner::{Exit, Problem};
use clap::{Args, Subcommand};
pub use merge::read_result;

/// A load has no place in a file for SARIF to point at.
pub const FORMATS: [Format; 5] = [
    Format::Text,
    Format::Json,
    Format::Markdown,
    Format::Html,
    Format::Junit,
];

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
pub struct Load {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    run: run::Run,
}

#[derive(Subcommand)]
enum Action {
    Merge(merge::Merge),
    Job(job::Job),
    Collect(collect::Collect),
}

impl Load {
    pub fn run(self) -> Result<Exit, Problem> {
        match self.action {
            None => self.run.run(),
            Some(Action::Merge(command)) => command.run(),
            Some(Action::Job(command)) => command.run(),
            Some(Action::Collect(command)) => command.run(),
        }
    }
}

/// A stored result has only a verdict: codes from 3 up are about this very invocation.
fn exit_of_stored(result: &LoadResult) -> Exit {
    match result.passed {
        true => Exit::Passed,
        false if result.is_cut_by_own_limit() || !result.shards.missing.is_empty() => Exit::Usage,
        false => Exit::Failed,
    }
}

fn exit_of_live(result: &LoadResult) -> Exit {
    use Ending::*;
    let has_failed_by =
        |cause: &str| result.has_unexcused_failures() && result.counts.errors.contains_key(cause);
    let endings = [
        Refused,
        NameLookup,
        Tls,
        Unreachable,
        TimedOut,
        CredentialsRefused,
        TooLarge,
    ];
    let by_ending = endings
        .into_iter()
        .filter(|ending| has_failed_by(&Explained::cause_for(*ending)))
        .map(Exit::of_ending);
    let others = [
        has_failed_by("limit-exceeded").then_some(Exit::Usage),
        result.interrupted.then_some(Exit::Interrupted),
    ];
    by_ending
        .chain(others.into_iter().flatten())
        .fold(exit_of_stored(result), Exit::max)
}
