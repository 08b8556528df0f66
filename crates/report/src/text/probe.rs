//! Renders the results of the probes, one to a line.

use a2alab_check::{count_of, safe};
use a2alab_probe::{ProbeFinding, ProbeOutcome, ProbeRecord, ProbeReport};

use crate::macros::put;
use crate::style;
use crate::style::{BOLD, DIM, ERROR, GOOD, GUTTER, PLAIN, WARNING};
use crate::view::View;

/// The width of the columns before the detail.
const INDENT: usize = 29;

pub(crate) fn render(report: &ProbeReport, view: View) -> String {
    let mut out = format!("{}\n\n", safe::line(&report.source));
    for probed in &report.probes {
        out += &line(probed, view);
    }
    if let Some(failure) = &report.error {
        put!(out, "\nerror: {}", safe::line(&failure.message));
    }
    out + &summary(report, view)
}

/// Renders one probe's result, and how to repeat it if it found a fault.
pub fn line(probed: &ProbeRecord, view: View) -> String {
    let (style, detail_style) = match probed.outcome {
        ProbeOutcome::Skip => (DIM, DIM),
        ProbeOutcome::Pass => (GOOD, DIM),
        ProbeOutcome::Warn => (WARNING, PLAIN),
        ProbeOutcome::Fail => (ERROR, PLAIN),
    };
    let detail = view.hanging(&safe::line(&probed.detail), INDENT);
    let mut out = format!(
        "  {style}{}{style:#}  {:20} {detail_style}{detail}{detail_style:#}\n",
        probed.outcome, probed.id
    );
    if let Some(command) = &probed.reproduce {
        put!(out, "        {BOLD}spec{BOLD:#}: {}", probed.spec);
        // The command is not wrapped, so that it can be copied.
        put!(out, "        {BOLD}repeat{BOLD:#}: {}", safe::line(command));
    }
    out
}

/// Renders what a rule found, and the probe in which it first showed.
pub(crate) fn finding(found: &ProbeFinding, view: View) -> String {
    let mut out = super::finding::render(&found.finding, &found.run, view);
    put!(
        out,
        "  {GUTTER}={GUTTER:#} {BOLD}first seen in{BOLD:#}: {}",
        found.probe
    );
    out
}

/// Renders what the rules found, and the closing line with the verdict and the totals.
pub fn summary(report: &ProbeReport, view: View) -> String {
    let mut findings = String::new();
    for found in &report.findings {
        findings += &format!("\n{}", finding(found, view));
    }
    let verdict = style::verdict_word(report.passed());
    let unchecked = match report.unchecked() {
        Some(reason) => format!("\n{reason}"),
        None => String::new(),
    };
    format!(
        "{findings}{unchecked}\n{verdict}: {}; {} sent\n",
        report.tally(),
        count_of(report.messages_sent, "message")
    )
}
