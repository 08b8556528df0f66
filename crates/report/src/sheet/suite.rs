//! The suites as a sheet.

use a2alab_suite::report::{CaseOutcome, CaseResult, Mismatch, TestReport};

use super::{Body, Cell, Line, Page, Section, Sheet, Table, Tone};

pub fn of_tests(report: &TestReport) -> Sheet<'_> {
    let mut suites: Vec<_> = report
        .cases
        .iter()
        .map(|case| case.suite.as_str())
        .collect();
    suites.dedup();
    // A table may be cut short, so the bad news goes first.
    let mut cases: Vec<_> = report.cases.iter().collect();
    cases.sort_by_key(|case| case.outcome != CaseOutcome::Fail);
    let table = Table {
        header: vec!["Case", "Outcome", "Passed", "Time", "Notes"],
        rows: cases.iter().map(|it| row(it)).collect(),
    };
    let (tone, word) = if report.passed {
        (Tone::Good, "Passed")
    } else {
        (Tone::Bad, "Failed")
    };
    Sheet {
        title: "a2alab test",
        subject: suites.join(", "),
        troubles: Vec::new(),
        overview: Some((
            Line::new(tone, format!("{word}: {}", report.tally())),
            table,
        )),
        pages: cases
            .into_iter()
            .filter(|case| case.outcome == CaseOutcome::Fail)
            .map(page)
            .collect(),
    }
}

fn row(case: &CaseResult) -> Vec<Cell> {
    let (word, tone) = match case.outcome {
        CaseOutcome::Pass => ("pass", Tone::Good),
        CaseOutcome::Fail => ("fail", Tone::Bad),
        CaseOutcome::KnownFailure => ("known failure", Tone::Warning),
        CaseOutcome::Skip => ("skip", Tone::Quiet),
    };
    let notes: Vec<_> = case
        .known_failure
        .iter()
        .chain(&case.notes)
        .map(String::as_str)
        .collect();
    vec![
        Cell::untrusted(&case.title()),
        Cell::ours(word).toned(tone),
        Cell::number(format!("{} of {}", case.passes, case.attempts)),
        Cell::number(a2alab_check::seconds(case.duration.0)),
        Cell::untrusted(&notes.join("; ")),
    ]
}

fn page(case: &CaseResult) -> Page<'_> {
    let reasons = |it: &Mismatch| {
        [
            Line::new(Tone::Bad, "At").quoting(&format!("{}:{}, {}", case.suite, it.line, it.what)),
            Line::new(Tone::Plain, "Expected:").quoting(&it.expected),
            Line::new(Tone::Plain, "Actual:").quoting(&it.actual),
        ]
    };
    let capture = case
        .capture
        .iter()
        .map(|path| Line::new(Tone::Quiet, "Capture:").quoting(path));
    let logs = case.logs.iter().map(|log| {
        Section::new(
            format!("The end of the log of {}", log.service),
            Body::Quote(&log.tail),
        )
    });
    Page {
        message: None,
        verdict: Line::new(Tone::Bad, "Failed:").quoting(&case.title()),
        reasons: case
            .failures
            .iter()
            .flat_map(reasons)
            .chain(capture)
            .collect(),
        sections: logs.collect(),
    }
}
