//! Renders a list of finished runs, and its summary.

use a2alab_check::report::Run;
use a2alab_check::{count_of, safe};

use super::heading::message_heading;
use super::run::verdict;
use super::timeline::TimelinePrinter;
use crate::macros::put;
use crate::run_list::{RunList, with_service};
use crate::style::{BOLD, DIM, ERROR, HEADING, HELP};
use crate::view::View;
use crate::{facts, style};

/// Renders runs that nobody watched live, such as saved ones, each under its own heading.
pub(crate) fn report(runs: &[Run], view: View) -> String {
    let mut out = String::new();
    for (index, run) in runs.iter().enumerate() {
        if index > 0 {
            put!(out);
        }
        write_run(run, view, &mut out);
    }
    out + &summary(runs, view)
}

fn write_run(run: &Run, view: View, out: &mut String) {
    let source = safe::line(&with_service(run, &run.source));
    let protocol = run
        .spoken()
        .map(|protocol| protocol.to_string())
        .unwrap_or_default();
    put!(out, "{BOLD}{source}{BOLD:#}  {DIM}{protocol}{DIM:#}");
    if let Some(message) = &run.message {
        put!(
            out,
            "{}",
            message_heading(message, view).trim_end_matches('\n')
        );
    }
    if view.verbose && !run.details.timeline.is_empty() {
        put!(out);
        let mut timeline = TimelinePrinter::new(view);
        for row in &run.details.timeline {
            timeline.push(row, out);
        }
        timeline.flush(out);
    }
    if let Some(failure) = &run.error {
        put!(
            out,
            "\n{ERROR}error{ERROR:#}: {}",
            safe::line(&failure.message)
        );
        put!(out, "{HELP}help{HELP:#}: {}", failure.help);
    }
    if run.error.is_none() || run.http_status.is_some() {
        out.push_str(&verdict(run, view));
    }
}

/// Renders a line for each run, and the totals. A single run needs no summary, and gets none.
pub fn summary(runs: &[Run], view: View) -> String {
    if runs.len() < 2 {
        return String::new();
    }
    let list = RunList::new(runs);
    let longest_name = runs
        .iter()
        .map(|run| list.name_of(run).chars().count())
        .max();
    let name_width = longest_name.unwrap_or(0).min(view.width() / 2);

    let mut out = format!("\n{HEADING}Summary{HEADING:#}\n");
    for run in runs {
        let style = style::of_success(run.passed());
        let name = safe::cell(&list.name_of(run), name_width);
        let reason = match &run.error {
            Some(failure) => safe::line(&failure.message),
            None => facts::fired_rules(run),
        };
        let line = format!(
            "  {style}{}{style:#}  {name}  {reason}",
            run.outcome().name()
        );
        put!(out, "{}", line.trim_end());
    }
    put!(out, "\n{}: {}", count_of(runs.len(), "run"), list.tally());
    out
}
