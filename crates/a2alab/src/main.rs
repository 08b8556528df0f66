//! The `a2alab` command. Each subcommand parses its arguments, calls a library and renders a report.

mod args;
mod commands;
mod console;
mod exit;
mod live;
mod output;
mod problem;
mod render;
mod saved;
mod signals;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let exit = commands::Cli::parse().run().unwrap_or_else(|problem| {
        problem.print();
        exit::Exit::Usage
    });
    ExitCode::from(exit as u8)
}
