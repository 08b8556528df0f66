//! The `check` command.

use std::path::PathBuf;
use std::sync::Arc;

use a2alab_check::calls::judge_saved;
use a2alab_check::report::Report;
use a2alab_runner::{Exit, Problem, saved};
use clap::Args;

use crate::args::{OtlpArgs, OutputArgs, VerdictArgs, finish_export};
use crate::output::TextReport;

/// Say what is wrong with saved traffic
///
/// Reads an a2alab capture, a response saved with `curl -N` (with or without -i), a JSON reply, a
/// browser's HAR file or a CAIPE capture. It also finds the events in JSON Lines, `jq` output, logs,
/// Markdown, and what Python or Node printed, and says how it read them. The calls of one file, and
/// all the captures, are also judged together.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab check run.jsonl
  a2alab check --verbose stream.sse
  curl -sN ... | a2alab check - -o json")]
pub struct CheckCommand {
    /// The files to judge, or folders of them; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    verdict: VerdictArgs,

    #[command(flatten)]
    otlp: OtlpArgs,
}

impl CheckCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let mut files = Vec::new();
        for path in &self.files {
            files.extend(saved::judgeable_files(path)?);
        }
        let outputs = self.output.resolve()?;
        let options = Arc::new(self.verdict.options(outputs.shows_events())?);
        let exporter = self.otlp.exporter()?;
        let (mut runs, mut problems) = saved::judge_all(&files, &options);
        judge_saved(&mut runs, saved::extent_of(&self.files), &options);
        problems.extend(finish_export(exporter, &runs));
        let exit = runs.iter().map(Exit::of_saved).max().unwrap_or_default();
        let text = if runs.is_empty() {
            TextReport::Omitted
        } else {
            TextReport::Whole
        };
        Ok(outputs.conclude(Report::new(runs), exit, problems, text))
    }
}
