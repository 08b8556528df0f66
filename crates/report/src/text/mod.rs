//! Reports for people at a terminal.

mod accumulation;
pub mod card;
mod conversation;
mod finding;
pub mod probe;
pub mod proxy;
mod run;
mod sheet;
pub mod suite;
mod timeline;
mod wire;

use a2alab_check::report::Run;
use a2alab_check::{count_of, masked, safe};
use a2alab_client::Connection;
pub use finding::render as finding;
pub use run::verdict;
pub use sheet::{bare as bare_sheet, render as sheet};
pub use timeline::Timeline;
pub use wire::Wire;

use super::style::{ACCENT, BOLD, DIM, ERROR, GOOD, HEADING, HELP};
use super::{View, put};

/// Runs that are over, such as saved ones.
pub fn report(runs: &[Run], view: View) -> String {
    let mut out = String::new();
    for (index, run) in runs.iter().enumerate() {
        let protocol = run.spoken().map(|protocol| protocol.to_string());
        let gap = if index > 0 { "\n" } else { "" };
        put!(
            out,
            "{gap}{BOLD}{}{BOLD:#}  {DIM}{}{DIM:#}",
            safe::line(&run.source),
            protocol.unwrap_or_default()
        );
        if let Some(message) = &run.message {
            out += message_heading(message, view).trim_end_matches('\n');
            put!(out);
        }
        if !run.details.entries.is_empty() && view.verbose {
            put!(out);
            let mut timeline = Timeline::new(view);
            run.details
                .entries
                .iter()
                .for_each(|entry| timeline.push(entry, &mut out));
            timeline.flush(&mut out);
        }
        if let Some(failure) = &run.error {
            put!(
                out,
                "\n{ERROR}error{ERROR:#}: {}\n{HELP}help{HELP:#}: {}",
                safe::line(&failure.message),
                failure.help
            );
        }
        if run.error.is_none() || run.http_status.is_some() {
            out += &verdict(run, view);
        }
    }
    out + &summary(runs, view)
}

/// Without its colours.
pub fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

pub fn agent_heading(agent: &Connection) -> String {
    let name = agent.card.as_ref().and_then(|card| card.name());
    let name = name
        .map(|name| format!("{BOLD}{}{BOLD:#}  ", safe::start(name, 60)))
        .unwrap_or_default();
    let mode = if agent.streams() {
        ""
    } else {
        ", blocking send"
    };
    format!(
        "{name}{}  {DIM}{}{mode}{DIM:#}\n",
        safe::line(&agent.url()),
        agent.speech()
    )
}

pub fn message_heading(message: &str, view: View) -> String {
    format!(
        "\n{ACCENT}>{ACCENT:#} {BOLD}{}{BOLD:#}\n\n",
        safe::start(&masked(message), view.width() - 3)
    )
}

/// A line for each run and the totals. Empty for a single run, which is its own summary.
pub fn summary(runs: &[Run], view: View) -> String {
    let mut out = String::new();
    if runs.len() < 2 {
        return out;
    }
    put!(out, "\n{HEADING}Summary{HEADING:#}");
    let has_one_source = runs.iter().all(|run| run.source == runs[0].source);
    let names: Vec<_> = runs
        .iter()
        .map(|run| {
            run.message
                .as_ref()
                .filter(|_| has_one_source)
                .unwrap_or(&run.source)
        })
        .collect();
    let width = names
        .iter()
        .map(|name| name.chars().count())
        .max()
        .unwrap_or(0)
        .min(view.width() / 2);
    for (run, name) in runs.iter().zip(names) {
        let (style, word) = (if run.passed() { GOOD } else { ERROR }, run.outcome());
        let rules: Vec<_> = run.findings.iter().map(|finding| finding.rule).collect();
        let reason = run
            .error
            .as_ref()
            .map_or(rules.join(", "), |failure| safe::line(&failure.message));
        put!(
            out,
            "{}",
            format!(
                "  {style}{word}{style:#}  {}  {reason}",
                safe::cell(name, width)
            )
            .trim_end()
        );
    }
    let passed = runs.iter().filter(|run| run.passed()).count();
    put!(
        out,
        "\n{}: {passed} passed, {} failed",
        count_of(runs.len(), "run"),
        runs.len() - passed
    );
    out
}
