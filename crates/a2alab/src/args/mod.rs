//! Flags that several commands share, and how they become ready objects.

mod agent;
mod credentials;
mod listen;
mod message;
mod peers;
mod target;
mod values;
mod verdict;

use std::path::Path;

use a2alab_report::Format;
use a2alab_runner::Problem;
pub use agent::{ConnectionArgs, ReachArgs};
use clap::Args;
pub use listen::{ListenArgs, announce_url};
pub use message::{MessageArgs, data};
pub use peers::peers;
pub use target::{AgentArg, TargetArgs};
pub use values::{duration, required_secret, share, timeout};
pub use verdict::{RuleArgs, VerdictArgs};

use crate::output::{Destination, Outputs};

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
    pub fn resolve<'a>(
        &self,
        precious: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Outputs, Problem> {
        Outputs::new(self.output.clone(), self.verbose, precious)
    }
}

/// For a command that has only text and JSON.
#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct PlainOutputArgs {
    /// text, json, or a .txt or .json file to write (repeatable)
    #[arg(short, long, value_name = "FORMAT|FILE")]
    output: Vec<Destination>,

    /// Show in full any text or list that would be cut
    #[arg(short, long)]
    verbose: bool,
}

impl PlainOutputArgs {
    pub fn resolve(&self) -> Result<Outputs, Problem> {
        self.sparing(None)
    }

    pub fn sparing(&self, input: Option<&Path>) -> Result<Outputs, Problem> {
        Outputs::new(self.output.clone(), self.verbose, input)?.only(&[Format::Text, Format::Json])
    }
}
