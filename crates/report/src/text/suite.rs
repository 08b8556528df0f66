//! A suite's cases, a line each, and its failures in full.

use a2alab_check::{safe, seconds};
use a2alab_suite::report::{CaseOutcome, CaseResult, TestReport};

use super::run::quote;
use crate::style::{BOLD, DIM, ERROR, GOOD, GUTTER, WARNING};
use crate::{View, put};

pub fn case(case: &CaseResult, is_new_suite: bool, view: View) -> String {
    let mut out = if is_new_suite {
        format!("{BOLD}{}{BOLD:#}\n", safe::line(&case.suite))
    } else {
        String::new()
    };
    let (style, word) = match case.outcome {
        CaseOutcome::Pass => (GOOD, "pass "),
        CaseOutcome::Fail => (ERROR, "fail "),
        CaseOutcome::KnownFailure => (WARNING, "known"),
        CaseOutcome::Skip => (DIM, "skip "),
    };
    let mut facts = Vec::from_iter((case.attempts > 0).then(|| seconds(case.duration.0)));
    facts.extend(
        (case.attempts > 1).then(|| format!("{} of {} passed", case.passes, case.attempts)),
    );
    facts.extend(case.known_failure.as_deref().map(safe::line));
    put!(
        out,
        "  {style}{word}{style:#} {}  {DIM}{}{DIM:#}",
        safe::line(&case.title()),
        facts.join(", ")
    );
    case.notes
        .iter()
        .for_each(|note| put!(out, "        {DIM}{}{DIM:#}", safe::start(note, 300)));
    if case.outcome == CaseOutcome::Fail || (view.verbose && !case.failures.is_empty()) {
        out += &failure(case, view);
        put!(out);
    }
    out
}

pub fn failure(case: &CaseResult, view: View) -> String {
    let mut out = String::new();
    for failure in &case.failures {
        let (number, blank) = (failure.line, " ".repeat(failure.line.to_string().len()));
        put!(
            out,
            "\n{ERROR}error{ERROR:#}{BOLD}: {}{BOLD:#}",
            safe::line(&failure.what)
        );
        put!(
            out,
            "{blank}{GUTTER}-->{GUTTER:#} {}:{number}",
            safe::line(&case.suite)
        );
        put!(
            out,
            "{GUTTER}{number} |{GUTTER:#} {}",
            safe::start(&failure.source, 200)
        );
        for (label, text) in [
            ("expected", &failure.expected),
            ("  actual", &failure.actual),
        ] {
            let lines = view
                .wrap(&safe::block(text), blank.len() + 13)
                .join(&format!("\n{blank}{:13}", ""));
            put!(
                out,
                "{blank} {GUTTER}={GUTTER:#} {BOLD}{label}{BOLD:#}: {lines}"
            );
        }
    }
    for log in &case.logs {
        put!(
            out,
            "\n{BOLD}The end of {}'s log{BOLD:#}  {DIM}{}{DIM:#}",
            safe::line(&log.service),
            safe::line(&log.path)
        );
        quote(&log.tail, view, &mut out);
    }
    case.capture
        .iter()
        .for_each(|path| put!(out, "\n{BOLD}Capture{BOLD:#}  {}", safe::line(path)));
    out
}

pub fn summary(report: &TestReport) -> String {
    let (style, word) = if report.passed {
        (GOOD, "passed")
    } else {
        (ERROR, "failed")
    };
    let kept = report
        .kept
        .as_ref()
        .map(|folder| format!(" {DIM}Files are kept in {}{DIM:#}", safe::line(folder)));
    format!(
        "\n{style}{word}{style:#}: {}.{}\n",
        report.tally(),
        kept.unwrap_or_default()
    )
}

pub fn render(report: &TestReport, view: View) -> String {
    let suites = report.cases.chunk_by(|a, b| a.suite == b.suite);
    let cases = suites.flat_map(|cases| {
        cases
            .iter()
            .enumerate()
            .map(|(index, it)| case(it, index == 0, view))
    });
    cases.collect::<String>() + &summary(report)
}
