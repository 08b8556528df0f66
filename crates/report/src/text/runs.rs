//! Renders a list of finished runs, and its summary.

use a2alab_check::report::Run;
use a2alab_check::{count_of, safe};

use super::heading::message_heading;
use super::proxy::outcome_line;
use super::run::entry_verdict;
use super::timeline::TimelinePrinter;
use crate::macros::put;
use crate::run_list::{RunEntry, RunList, with_service};
use crate::style;
use crate::style::{BOLD, DIM, ERROR, HEADING, HELP};
use crate::view::View;

/// How many calls with no parent are listed unless the view is verbose.
const MAX_UNJOINED: usize = 10;

/// Renders runs that nobody watched live, such as saved ones, each under its own heading.
pub(crate) fn report(runs: &[Run], view: View) -> String {
    let list = RunList::new(runs);
    let entries = list.entries.iter();
    let entries: Vec<_> = entries.map(|entry| entry_report(entry, view)).collect();
    entries.join("\n") + &unjoined_calls(&list, view) + &summary(&list, view)
}

/// Renders an entry under its heading. A verbose view then gets each call that it caused in full.
pub fn entry_report(entry: &RunEntry<'_>, view: View) -> String {
    let mut out = String::new();
    write_entry(entry, view, &mut out);
    out + &inner_calls(entry, view)
}

/// Renders the calls that an entry caused in full, if the view is verbose.
pub fn inner_calls(entry: &RunEntry<'_>, view: View) -> String {
    let mut out = String::new();
    let rows = entry.trace.iter().flat_map(|trace| &trace.rows[1..]);
    for row in rows.filter(|row| view.verbose && row.does_work) {
        put!(out);
        write_entry(&RunEntry::alone(row.run), view, &mut out);
    }
    out
}

/// Lists the healthy calls through taps that belong to no trace.
pub fn unjoined_calls(list: &RunList<'_>, view: View) -> String {
    let is_listed = |run: &&&Run| {
        let does_work = run.details.place.is_some_and(|place| place.does_work);
        view.verbose || does_work
    };
    let listed: Vec<_> = list.unjoined.iter().filter(is_listed).collect();
    if listed.is_empty() {
        return String::new();
    }
    let mut out = format!(
        "\n{HEADING}Calls with no parent{HEADING:#}  {DIM}no request was open, or several could have made them{DIM:#}\n"
    );
    let shown = if view.verbose {
        usize::MAX
    } else {
        MAX_UNJOINED
    };
    for run in listed.iter().take(shown) {
        let service = safe::line(run.service.as_deref().unwrap_or_default());
        put!(out, "  {BOLD}{service}{BOLD:#}  {}", outcome_line(run));
    }
    if listed.len() > shown {
        put!(out, "  {DIM}… and {} more{DIM:#}", listed.len() - shown);
    }
    out
}

fn write_entry(entry: &RunEntry<'_>, view: View, out: &mut String) {
    let run = entry.run;
    let source = safe::line(&with_service(run, &run.source));
    let protocol = run
        .spoken()
        .map(|protocol| protocol.to_string())
        .unwrap_or_default();
    put!(out, "{BOLD}{source}{BOLD:#}  {DIM}{protocol}{DIM:#}");
    if let Some(message) = entry.message() {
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
    if run.error.is_none() || run.http_status.is_some() || entry.trace.is_some() {
        out.push_str(&entry_verdict(entry, view));
    }
}

/// Renders a line for each run, and the totals. A single run needs no summary, and gets none.
pub fn summary(list: &RunList<'_>, view: View) -> String {
    let entries = &list.entries;
    if entries.len() < 2 {
        return String::new();
    }
    let longest_name = entries
        .iter()
        .map(|entry| list.name_of(entry).chars().count())
        .max();
    let name_width = longest_name.unwrap_or(0).min(view.width() / 2);

    let mut out = format!("\n{HEADING}Summary{HEADING:#}\n");
    for entry in entries {
        let style = style::of_success(entry.passed());
        let name = safe::cell(&list.name_of(entry), name_width);
        let reason = match &entry.run.error {
            Some(failure) => safe::line(&failure.message),
            None => entry.fired_rules(),
        };
        let line = format!(
            "  {style}{}{style:#}  {name}  {reason}",
            entry.outcome().name()
        );
        put!(out, "{}", line.trim_end());
    }
    put!(
        out,
        "\n{}: {}",
        count_of(entries.len(), "run"),
        list.tally()
    );
    out
}
