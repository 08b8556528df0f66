//! The `status` command.

use a2alab_client::api;
use a2alab_report::Versioned;
use a2alab_runner::{Exit, Problem, signals};
use clap::Args;

use crate::args::{PlainOutputArgs, TargetArgs, only_for_a2a};
use crate::console::print_problem;
use crate::talk;

/// Say whether an agent is up, with its models and peers if its server tells
///
/// It sends no message, so it costs nothing. With --wait, it serves as a readiness check.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab status 8000
  a2alab status 8000 --wait 30s -o json")]
#[command(mut_args(only_for_a2a))]
pub struct StatusCommand {
    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    output: PlainOutputArgs,
}

impl StatusCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let settings = self.target.settings()?;
        let outputs = self.output.resolve()?;
        let found = signals::run_unless_interrupted(async {
            Ok(talk::connect(settings).await?.status().await?)
        });
        match found.map(Versioned::new) {
            Ok(status) => {
                outputs.write(&status)?;
                Ok(Exit::passed_if(status.body.up))
            }
            Err(problem) => {
                let down = Versioned::new(api::Status::down(problem.message.clone()));
                outputs.write_all_but_text(&down)?;
                print_problem(&problem);
                Ok(problem.exit)
            }
        }
    }
}
