//! Renders a suite's cases, one to a line, and its failures in full.

use a2alab_check::{safe, seconds};
use a2alab_suite::report::{CaseOutcome, CaseResult, Mismatch, TestReport};

use super::quote::write_quote;
use crate::macros::put;
use crate::style;
use crate::style::{BOLD, DIM, ERROR, GOOD, GUTTER, WARNING};
use crate::view::View;

/// How many unused files of a recording are listed, unless the view is verbose.
const MAX_UNUSED: usize = 10;

pub(crate) fn render(report: &TestReport, view: View) -> String {
    let mut out = String::new();
    for suite in report.cases.chunk_by(|a, b| a.suite == b.suite) {
        for (index, result) in suite.iter().enumerate() {
            out += &case(result, index == 0, view);
        }
    }
    out + &summary(report, view)
}

/// Renders one case, under the suite's name if it is the first of its suite.
pub fn case(case: &CaseResult, is_new_suite: bool, view: View) -> String {
    let mut out = String::new();
    if is_new_suite {
        put!(out, "{BOLD}{}{BOLD:#}", safe::line(&case.suite));
    }
    let (style, word) = match case.outcome {
        CaseOutcome::Pass => (GOOD, "pass "),
        CaseOutcome::Fail => (ERROR, "fail "),
        CaseOutcome::KnownFailure => (WARNING, "known"),
        CaseOutcome::Skip => (DIM, "skip "),
    };
    let title = safe::line(&case.title());
    let facts = case_facts(case).join(", ");
    put!(out, "  {style}{word}{style:#} {title}  {DIM}{facts}{DIM:#}");
    for note in &case.notes {
        put!(out, "        {DIM}{}{DIM:#}", safe::start(note, 300));
    }
    if case.outcome == CaseOutcome::Fail || (view.verbose && !case.failures.is_empty()) {
        write_failures(case, view, &mut out);
        put!(out);
    }
    out
}

fn case_facts(case: &CaseResult) -> Vec<String> {
    let mut facts = Vec::new();
    if case.attempts > 0 {
        facts.push(seconds(case.duration.0));
    }
    if case.attempts > 1 {
        facts.push(format!("{} of {} passed", case.passes, case.attempts));
    }
    if let Some(reason) = &case.known_failure {
        facts.push(safe::line(reason));
    }
    facts
}

/// Writes each expectation that failed, then the services' logs and the path of the capture.
fn write_failures(case: &CaseResult, view: View, out: &mut String) {
    for mismatch in &case.failures {
        write_mismatch(mismatch, &case.suite, view, out);
    }
    for log in &case.logs {
        let service = safe::line(&log.service);
        let path = safe::line(&log.path);
        put!(
            out,
            "\n{BOLD}The end of {service}'s log{BOLD:#}  {DIM}{path}{DIM:#}"
        );
        write_quote(&log.tail, view, out);
    }
    if let Some(path) = &case.capture {
        put!(out, "\n{BOLD}Capture{BOLD:#}  {}", safe::line(path));
    }
}

fn write_mismatch(mismatch: &Mismatch, suite: &str, view: View, out: &mut String) {
    let line = mismatch.line;
    let indent = " ".repeat(line.to_string().len());
    let what = safe::line(&mismatch.what);
    let suite = safe::line(suite);
    let source = safe::start(&mismatch.source, 200);
    put!(out, "\n{ERROR}error{ERROR:#}{BOLD}: {what}{BOLD:#}");
    put!(out, "{indent}{GUTTER}-->{GUTTER:#} {suite}:{line}");
    put!(out, "{GUTTER}{line} |{GUTTER:#} {source}");
    for (label, text) in [
        ("expected", &mismatch.expected),
        ("  actual", &mismatch.actual),
    ] {
        let text = view.hanging(&safe::block(text), indent.len() + 13);
        put!(
            out,
            "{indent} {GUTTER}={GUTTER:#} {BOLD}{label}{BOLD:#}: {text}"
        );
    }
}

/// Renders what became of the recordings, and the closing line with the verdict and the totals.
pub fn summary(report: &TestReport, view: View) -> String {
    let mut recordings = String::new();
    for recording in &report.recordings {
        let Some(line) = recording.described() else {
            continue;
        };
        put!(recordings, "{}", safe::line(&line));
        let listed = if view.verbose { usize::MAX } else { MAX_UNUSED };
        for name in recording.unused.iter().take(listed) {
            put!(recordings, "  {DIM}{}{DIM:#}", safe::line(name));
        }
        if recording.unused.len() > listed {
            put!(recordings, "  {DIM}… --verbose shows the rest{DIM:#}");
        }
    }
    if !recordings.is_empty() {
        recordings.insert(0, '\n');
    }
    let verdict = style::verdict_word(report.passed);
    let mut line = format!("\n{verdict}: {}.", report.tally());
    if let Some(folder) = &report.kept {
        line += &format!(" {DIM}Files are kept in {}{DIM:#}", safe::line(folder));
    }
    recordings + &line + "\n"
}
