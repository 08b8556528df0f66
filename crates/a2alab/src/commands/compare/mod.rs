//! The `compare` command.

mod loads;

use std::path::PathBuf;

use a2alab_check::compare::{Comparisons, SlowerLimit};
use a2alab_runner::{Exit, Problem, parse_address, signals};
use clap::Args;

use crate::args::{ConnectionArgs, MessageArgs, OutputArgs, VerdictArgs, slower_limit};
use crate::output::TextReport;
use crate::workflows::compare::{ComparisonPlan, SideSource, is_saved_side};

/// Say whether streaming got worse from version A to version B
///
/// Each side is a live agent, or a file or folder that `check` reads. B is worse, and the exit
/// code is 1, if it introduces an error, loses much of the answer or breaks a limit that you give.
/// Different wording is not worse. Two results of `load` can be compared too.
///
/// If both sides have tapped calls, it also says which service takes longer or makes more calls.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab compare old.jsonl new.jsonl
  a2alab compare 8041 8000 -m \"What can you do?\" -o report.html
  a2alab compare baseline.jsonl 8000 --repeat 5 --max-slower first-content=20% -o markdown")]
#[command(
    mut_arg("max_first_content", |flag| flag.help("B is worse if only it gives no text for this long")),
    mut_arg("max_gap", |flag| flag.help("B is worse if only it sends no event for this long")),
    mut_arg("max_total", |flag| flag.help("B is worse if only its reply takes longer")),
)]
pub struct CompareCommand {
    /// The version that you have: a saved file, or an agent's address
    a: String,

    /// The version to judge: a saved file, or an agent's address
    b: String,

    /// What to call A [default: its file name or address]
    #[arg(long, value_name = "LABEL")]
    label_a: Option<String>,

    /// What to call B [default: its file name or address]
    #[arg(long, value_name = "LABEL")]
    label_b: Option<String>,

    /// Send each message this many times, to each side in turn, and report medians
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,

    /// B is worse if it is slower by more than this, as in total=20% or first-content=500ms
    /// (repeatable)
    ///
    /// The metrics are first-event, first-content, first-answer, longest-gap and total.
    #[arg(long, value_name = "METRIC=LIMIT", value_parser = slower_limit, value_delimiter = ',')]
    max_slower: Vec<SlowerLimit>,

    /// Keep the captures of live sides in this folder, as a.jsonl and b.jsonl
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

    #[command(flatten)]
    messages: MessageArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    connection: ConnectionArgs,

    /// A's bearer token, in place of --token
    #[arg(long, value_name = "TOKEN", help_heading = "Credentials")]
    token_a: Option<String>,

    /// B's bearer token, in place of --token
    #[arg(long, value_name = "TOKEN", help_heading = "Credentials")]
    token_b: Option<String>,

    #[command(flatten)]
    verdict: VerdictArgs,
}

impl CompareCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let sources = [
            self.source('A', &self.a, self.token_a.as_deref())?,
            self.source('B', &self.b, self.token_b.as_deref())?,
        ];
        self.reject_conflicting_flags(&sources)?;
        let outputs = self.output.resolve()?;
        let mut options = self.verdict.options(true)?;
        // A limit that the user gives is one that B must not break.
        options.deny.extend(self.verdict.rules_with_given_limits());
        let [a, b] = &sources;
        let labels = [
            self.label_a.clone().unwrap_or_else(|| a.label(b)),
            self.label_b.clone().unwrap_or_else(|| b.label(a)),
        ];
        let paths = sources.each_ref().map(SideSource::path);
        if paths.into_iter().flatten().any(loads::is_result) {
            return loads::compare(paths, labels, &self.max_slower, outputs);
        }

        let plan = ComparisonPlan {
            labels,
            texts: self.messages.texts()?,
            template: self.messages.template()?,
            repeat: self.repeat,
            save: self.save.as_deref(),
            max_slower: &self.max_slower,
        };
        let (report, exit) = signals::block_on(1, async |interrupt| {
            let (report, exit) = plan.run(sources, options, &interrupt).await?;
            Ok((report, exit.max(interrupt.exit())))
        })?;
        // With nothing compared, the errors above are all the text there is.
        let text = if report.comparisons.is_empty() {
            TextReport::Omitted
        } else {
            TextReport::Whole
        };
        Ok(match final_exit(&report, exit) {
            Ok(exit) => outputs.conclude(report, exit, None, text),
            Err(problem) => outputs.conclude(report, exit, Some(problem), text),
        })
    }

    /// Reads the argument of one side as a file or an agent. `token` is that side's own.
    fn source(
        &self,
        letter: char,
        argument: &str,
        token: Option<&str>,
    ) -> Result<SideSource, Problem> {
        if is_saved_side(argument) {
            return Ok(SideSource::file(letter, argument));
        }
        let address = parse_address(argument)
            .map_err(|problem| problem.with_subject(format_args!("side {letter}")))?;
        let mut settings = self.connection.settings(address)?;
        if let Some(token) = token {
            settings.credentials.token = Some(token.to_owned());
        }
        Ok(SideSource::agent(letter, settings))
    }

    fn reject_conflicting_flags(&self, sources: &[SideSource; 2]) -> Result<(), Problem> {
        let live_sides = sources
            .iter()
            .filter(|source| source.path().is_none())
            .count();
        if live_sides == 2 && self.connection.has_endpoint() {
            Err(Problem::new(
                "--endpoint would send both sides to one agent",
                "give each side's own endpoint as A and B",
            ))
        } else if live_sides == 0
            && (self.repeat > 1 || self.save.is_some() || self.messages.are_given())
        {
            Err(Problem::new(
                "both sides are files, so there is nothing to send, repeat or save",
                "leave out those flags, or give an agent's address",
            ))
        } else if self.a == "-" && self.b == "-" {
            Err(Problem::new(
                "only one side can be standard input",
                "give the other as a file",
            ))
        } else {
            Ok(())
        }
    }
}

/// Combines the verdict with `exit`, the code for what went wrong in getting the runs.
fn final_exit(report: &Comparisons, exit: Exit) -> Result<Exit, Problem> {
    if report.worse {
        return Ok(exit.max(Exit::Failed));
    }
    // A limit that could not be checked must not look like one that was met.
    let mut timings = report
        .comparisons
        .iter()
        .flat_map(|comparison| &comparison.timings);
    if exit == Exit::Passed
        && let Some(timing) = timings.find(|timing| timing.is_unchecked())
    {
        return Err(Problem::new(
            format_args!(
                "the limit on {} cannot be checked: a side has no such time",
                timing.metric.name()
            ),
            "record that side with `a2alab trace --save`, or leave out the limit",
        ));
    }
    Ok(exit)
}
