//! The `compare_agents` tool.

use std::path::Path;

use a2alab_check::Options;
use a2alab_check::compare::Comparisons;
use a2alab_client::Prompt;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Problem, saved};
use schemars::JsonSchema;
use serde::Deserialize;

use super::check::judge_untrusted_path;
use crate::mcp::context::ToolContext;
use crate::mcp::tool::ToolDefinition;
use crate::workflows::compare::{ComparisonPlan, SideSource, is_saved_side};

const MAX_REPEATS: u16 = 10;

/// Says whether streaming got worse from version A to version B of an A2A agent: the faults that B
/// introduces or fixes, and how the timings changed. Each side is a live agent or a saved capture.
/// If both are captures with tapped calls, `services` says which service takes longer or does more.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CompareAgents {
    /// The old version: an agent's URL, host:port or port, a peer's name, or the path of a capture or
    /// of a folder of them.
    a: String,
    /// The new version, likewise.
    b: String,
    /// What to send to each live side; the capture's message, or an example from the card, unless given.
    message: Option<String>,
    /// How often to send it, for median timings; once unless given.
    #[schemars(range(min = 1, max = MAX_REPEATS))]
    repeat: Option<u16>,
}

impl ToolDefinition for CompareAgents {
    const NAME: &str = "compare_agents";
    const TITLE: &str = "Compare two A2A agents";
    type Output = Comparisons;

    async fn run(
        self,
        context: &ToolContext,
        interrupt: &Interrupt,
    ) -> Result<Comparisons, Problem> {
        let repeat = self.repeat.unwrap_or(1);
        if !(1..=MAX_REPEATS).contains(&repeat) {
            return Err(Problem::new(
                format_args!("repeat is from 1 to {MAX_REPEATS}"),
                "each message may be billed",
            ));
        }
        let sources = [
            source('A', &self.a, context)?,
            source('B', &self.b, context)?,
        ];
        let [a, b] = &sources;
        let plan = ComparisonPlan {
            labels: [a.label(b), b.label(a)],
            texts: self.message.into_iter().collect(),
            template: Prompt::default(),
            repeat,
            save: None,
            max_slower: &[],
        };
        let options = Options {
            keep_timeline: true,
            ..context.options.clone()
        };
        let (report, exit) = plan.run(sources, options, interrupt).await?;
        if report.comparisons.is_empty()
            && let Some(error) = report.errors.first()
        {
            let problem = Problem::new(&error.message, &error.help);
            return Err(problem
                .with_subject(format_args!("side {}", error.side))
                .with_exit(exit));
        }
        Ok(report)
    }
}

/// Reads the argument of one side as a peer's name, a file or an address.
fn source(letter: char, argument: &str, context: &ToolContext) -> Result<SideSource, Problem> {
    let about_side = |problem: Problem| problem.with_subject(format_args!("side {letter}"));
    if !is_saved_side(argument) || context.peers.contains_key(argument) {
        let settings = context.settings_for(argument).map_err(about_side)?;
        return Ok(SideSource::agent(letter, settings));
    }
    // Each file is read here first, so that an error quotes nothing that the LLM may not see.
    for file in saved::judgeable_files(Path::new(argument)).map_err(about_side)? {
        if let (_, Some(problem)) = judge_untrusted_path(&file, context) {
            return Err(about_side(problem));
        }
    }
    Ok(SideSource::file(letter, argument))
}
