//! Flags that several commands share, and how they become ready objects.

mod agent;
pub mod file;
mod values;
mod verdict;

use std::path::Path;

pub use agent::{ConnectionArgs, MessageArgs, ReachArgs, parse_address};
use clap::Args;
pub use values::duration;
pub use verdict::VerdictArgs;

use crate::output::{Destination, Outputs};
use crate::problem::Problem;

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// A format for standard output, or a file to write (repeatable)
    ///
    /// The formats are text, json, markdown, html, junit and sarif. A file is written in the format of
    /// its extension: .txt, .json, .md, .html, .xml or .sarif.
    #[arg(short, long, value_name = "FORMAT|FILE")]
    output: Vec<Destination>,

    /// Show every event, how the answer accumulated, and long text in full
    #[arg(short, long)]
    pub verbose: bool,
}

impl OutputArgs {
    /// No report may overwrite a `precious` file.
    pub fn resolve<'a>(&self, precious: impl IntoIterator<Item = &'a Path>) -> Result<Outputs, Problem> {
        Outputs::new(self.output.clone(), self.verbose, precious)
    }
}
