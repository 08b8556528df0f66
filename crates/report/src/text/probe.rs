//! The probes, a line each.

use a2alab_check::{count_of, safe};
use a2alab_probe::{Outcome, ProbeReport, Probed};

use crate::style::{BOLD, DIM, ERROR, GOOD, PLAIN, WARNING};
use crate::{View, put};

/// The columns before the detail.
const INDENT: usize = 28;

pub fn line(probed: &Probed, view: View) -> String {
    let (style, detail_style) = match probed.outcome {
        Outcome::Skip => (DIM, DIM),
        Outcome::Pass => (GOOD, DIM),
        Outcome::Warn => (WARNING, PLAIN),
        Outcome::Fail => (ERROR, PLAIN),
    };
    let detail = view
        .wrap(&safe::line(&probed.detail), INDENT)
        .join(&format!("\n{:INDENT$}", ""));
    let mut out = format!(
        "  {style}{}{style:#}  {:19} {detail_style}{detail}{detail_style:#}\n",
        probed.outcome, probed.id
    );
    if let Some(command) = &probed.reproduce {
        // On one line, so that it can be copied.
        put!(
            out,
            "        {BOLD}spec{BOLD:#}: {}\n        {BOLD}repeat{BOLD:#}: {}",
            probed.spec,
            safe::line(command)
        );
    }
    out
}

pub fn summary(report: &ProbeReport) -> String {
    let (style, word) = if report.passed() {
        (GOOD, "passed")
    } else {
        (ERROR, "failed")
    };
    format!(
        "\n{style}{word}{style:#}: {}; {} sent. For the answer itself: a2alab trace\n",
        report.tally(),
        count_of(report.messages_sent, "message")
    )
}

pub fn render(report: &ProbeReport, view: View) -> String {
    let mut out = format!("{}\n\n", safe::line(&report.source));
    out.extend(report.probes.iter().map(|probed| line(probed, view)));
    report
        .error
        .iter()
        .for_each(|failure| put!(out, "\nerror: {}", safe::line(&failure.message)));
    out + &summary(report)
}
