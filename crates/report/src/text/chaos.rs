//! Renders the progress of `chaos`, its grids, and each trial that went badly.

use a2alab_chaos::report::{ChaosCase, ChaosReport, Level, Trial};
use a2alab_check::{count_of, safe};

use super::quote::write_quote;
use super::sheet::{tone_style, write_table};
use crate::macros::put;
use crate::sheet::chaos::{bad_trials, tables, trial_facts};
use crate::style;
use crate::style::{BOLD, DIM, ERROR, GUTTER};
use crate::view::View;

/// Renders the line for a case that has run untouched.
pub fn untouched(case: &ChaosCase) -> String {
    let title = safe::start(&case.case, 100);
    match &case.failure {
        Some(_) => format!("{ERROR}untouched{ERROR:#}  {title}: cannot be tried\n"),
        None => format!(
            "{DIM}untouched{DIM:#}  {title}: {}\n",
            count_of(case.calls.len(), "call")
        ),
    }
}

pub fn planned(trials: usize) -> String {
    format!("\n{BOLD}{} to run{BOLD:#}\n", count_of(trials, "trial"))
}

/// Renders the line above the trials of a case, for a run that has several.
pub fn case_heading(trial: &Trial) -> String {
    format!("{BOLD}{}{BOLD:#}\n", safe::start(&trial.case, 100))
}

/// Renders the line for a trial that is over.
pub fn progress(trial: &Trial, done: usize, total: usize, view: View) -> String {
    let style = tone_style(trial.level.into());
    let width = total.to_string().len();
    let start = format!("{done:width$}/{total}");
    let title = trial.title();
    let room = view
        .width()
        .saturating_sub(start.len() + title.len().max(34) + 20);
    let detail = safe::start(
        &trial.detail,
        if view.columns.is_some() { room } else { 400 },
    );
    let outcome = trial.outcome.name();
    format!("{DIM}{start}{DIM:#}  {title:34} {style}{outcome:14}{style:#} {DIM}{detail}{DIM:#}\n")
}

pub(crate) fn render(report: &ChaosReport, view: View) -> String {
    let mut out = String::new();
    for trial in bad_trials(report) {
        out += &format!("\n{}", self::trial(trial, view));
    }
    for case in &report.cases {
        write_case(report, case, view, &mut out);
    }
    let verdict = style::verdict_word(report.passed);
    out += &format!("\n{verdict}: {}.", report.tally());
    if let Some(folder) = &report.kept {
        out += &format!(" {DIM}Files are kept in {}{DIM:#}", safe::line(folder));
    }
    out + "\n"
}

fn write_case(report: &ChaosReport, case: &ChaosCase, view: View, out: &mut String) {
    put!(
        out,
        "\n{BOLD}{}{BOLD:#}  {DIM}{}{DIM:#}",
        safe::line(&case.case),
        safe::line(&case.suite)
    );
    if let Some(failure) = &case.failure {
        put!(out, "{ERROR}error{ERROR:#}: this case was not tried");
        write_quote(failure, view, out);
    }
    let grid = report.grid(case);
    for table in tables(report, &grid) {
        write_table(&table, view, out);
        put!(out);
    }
    for call in grid.calls {
        let line = format!("{} is from {}: {}", call.label(), call.caller, call.asked);
        put!(
            out,
            "  {DIM}{}{DIM:#}",
            safe::start(&line, view.width() - 2)
        );
    }
}

/// Renders one trial in full.
pub(crate) fn trial(trial: &Trial, view: View) -> String {
    let style = tone_style(trial.level.into());
    let level = match trial.level {
        Level::Pass => "pass",
        Level::Note => "note",
        Level::Warning => "warning",
        Level::Error => "error",
    };
    let detail = view.hanging(&safe::line(&trial.detail), 4);
    let mut out = format!(
        "{style}{level}[{}]{style:#}{BOLD}: {detail}{BOLD:#}\n",
        trial.outcome.name()
    );
    put!(
        out,
        " {GUTTER}-->{GUTTER:#} {}, in {}",
        trial.title(),
        safe::line(&trial.case)
    );
    for (label, text) in trial_facts(trial) {
        let mut text = safe::line(&text);
        // A command or a path that is wrapped cannot be copied.
        if !matches!(label, "repeat" | "capture") {
            text = view.hanging(&text, 14);
        }
        put!(
            out,
            "  {GUTTER}={GUTTER:#} {BOLD}{label:>8}{BOLD:#}: {text}"
        );
    }
    out
}
