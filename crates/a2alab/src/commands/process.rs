//! The life of the process: from its arguments to its exit code, however the command ends.

use std::sync::Arc;

use a2alab_runner::{Exit, Problem, signals};
use clap::{CommandFactory, FromArgMatches};

use super::files::CommandFiles;
use super::{Cli, overview};
use crate::console::print_problem;
use crate::talk;

/// Runs the command that the process's arguments name.
///
/// A command that has written its reports returns their exit code. One that returns a problem has
/// written none, so failing ones are written here.
pub fn run_process() -> Exit {
    if a2alab_services::run_watchdog_if_asked() {
        return Exit::Passed;
    }
    let (cli, files) = parse_arguments();
    let files = Arc::new(files);
    let outcome = listen_for_signals(files.clone())
        .and_then(|()| files.check())
        .and_then(|()| cli.run(&files.plan));
    talk::restore_terminal();
    if let Err(problem) = &outcome {
        print_problem(problem);
    }
    // From here on, no signal may change the reports or the exit code.
    std::mem::forget(signals::delay_exit());
    outcome.unwrap_or_else(|problem| {
        files.report_no_result(&problem);
        problem.exit
    })
}

/// Parses the process's arguments. It exits on wrong usage, and after printing help.
fn parse_arguments() -> (Cli, CommandFiles) {
    let parsed = overview::with_overview(Cli::command())
        .try_get_matches()
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, CommandFiles::of(&matches))));
    parsed.unwrap_or_else(|error| {
        if error.use_stderr() {
            // The error's own text may quote a credential.
            let problem = Problem::new(
                "the command line is not valid",
                "the command's standard error says why",
            );
            CommandFiles::of_unparsed(std::env::args_os().skip(1)).report_no_result(&problem);
        }
        error.exit()
    })
}

fn listen_for_signals(files: Arc<CommandFiles>) -> Result<(), Problem> {
    signals::listen(move || {
        talk::restore_terminal();
        files.report_no_result(&Problem::interrupted());
    })
}
