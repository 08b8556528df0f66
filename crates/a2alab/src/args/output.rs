//! Flags that say where a report goes.

use std::path::Path;
use std::str::FromStr;

use a2alab_report::Format;
use a2alab_runner::Problem;
use clap::Args;

use super::InvalidValue;
use crate::output::{Destination, Outputs, ReportFile};

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// A format for standard output, or a file to write (repeatable)
    ///
    /// The formats are text, json, markdown, html, junit and sarif. A file is written in the format
    /// of its extension: .txt, .json, .md, .html, .xml or .sarif.
    #[arg(short, long, value_name = "FORMAT|FILE")]
    output: Vec<Destination>,

    /// Show every event, how the answer accumulated, and long text in full
    #[arg(short, long)]
    pub verbose: bool,
}

impl OutputArgs {
    pub fn resolve(&self) -> Result<Outputs, Problem> {
        Outputs::new(self.output.clone(), self.verbose)
    }
}

/// The output flags of a command that has only text and JSON.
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
        Outputs::new(self.output.clone(), self.verbose)?.only(&[Format::Text, Format::Json])
    }
}

impl FromStr for Destination {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let path = Path::new(text);
        let extension = path
            .extension()
            .and_then(|extension| extension.to_str())
            .map(str::to_ascii_lowercase);
        for format in Format::ALL {
            if format.name() == text {
                return Ok(Self::Stdout(format));
            }
            if extension.as_deref() == Some(format.extension()) {
                let path = path.to_owned();
                return Ok(Self::File(ReportFile { path, format }));
            }
        }
        let names = Format::ALL.map(Format::name).join(", ");
        let extensions = Format::ALL.map(Format::extension).join(", .");
        Err(InvalidValue::new(format_args!(
            "give a format ({names}) or a file name that ends in .{extensions}"
        )))
    }
}
