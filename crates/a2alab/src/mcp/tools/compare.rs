use std::path::Path;

use a2alab_check::Options;
use a2alab_check::compare::Comparisons;
use a2alab_client::Prompt;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Problem, file};
use schemars::JsonSchema;
use serde::Deserialize;

use super::check::judge;
use crate::commands::compare::{Plan, Source};
use crate::mcp::Desk;
use crate::mcp::tool::Job;

const MOST_REPEATS: u16 = 10;

/// Says whether streaming got worse from version A to version B of an A2A agent: the faults that B
/// introduces or fixes, and how the timings changed. Each side is a live agent or a saved capture.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compare {
    /// The old version: an agent's URL, host:port or port, a peer's name, or the path of a capture.
    a: String,
    /// The new version, likewise.
    b: String,
    /// What to send to each live side; the capture's message, or an example from the card, unless given.
    message: Option<String>,
    /// How often to send it, for median timings; once unless given.
    #[schemars(range(min = 1, max = MOST_REPEATS))]
    repeat: Option<u16>,
}

impl Job for Compare {
    const NAME: &str = "compare_agents";
    const TITLE: &str = "Compare two A2A agents";
    type Output = Comparisons;

    async fn run(self, desk: &Desk, interrupt: &Interrupt) -> Result<Comparisons, Problem> {
        let repeat = self.repeat.unwrap_or(1);
        if !(1..=MOST_REPEATS).contains(&repeat) {
            return Err(Problem::new(
                format_args!("repeat is from 1 to {MOST_REPEATS}"),
                "each message may be billed",
            ));
        }
        let sources = [source('A', &self.a, desk)?, source('B', &self.b, desk)?];
        let labels = [0, 1].map(|own| sources[own].label(&sources[1 - own]));
        let texts = Vec::from_iter(self.message);
        let plan = Plan {
            labels,
            texts,
            template: Prompt::default(),
            repeat,
            save: None,
            max_slower: &[],
        };
        let options = Options {
            keep_entries: true,
            ..desk.options.clone()
        };
        let (report, exit) = plan.run(sources, options, interrupt).await?;
        match report
            .errors
            .first()
            .filter(|_| report.comparisons.is_empty())
        {
            Some(it) => Err(Problem::new(&it.message, &it.help)
                .about(format_args!("side {}", it.side))
                .exiting(exit)),
            None => Ok(report),
        }
    }
}

fn source(letter: char, text: &str, desk: &Desk) -> Result<Source, Problem> {
    let source = match file::is_meant(text) && !desk.peers.contains_key(text) {
        true => judge(Path::new(text), desk)
            .1
            .map_or_else(|| Ok(Source::file(letter, text)), Err),
        false => desk
            .reach(text)
            .map(|settings| Source::agent(letter, settings)),
    };
    source.map_err(|problem| problem.about(format_args!("side {letter}")))
}
