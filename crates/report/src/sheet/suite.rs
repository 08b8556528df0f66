//! Builds the sheet for `test`.

use a2alab_check::seconds;
use a2alab_suite::report::{CaseOutcome, CaseResult, RecordingReport, TestReport};

use super::model::{
    Cell, Section, Sentence, Sheet, SheetBlock, SheetOverview, SheetPage, Table, Tone,
};
use super::run::reply_sections;
use crate::run_list::RunEntry;

pub(crate) fn of_tests(report: &TestReport) -> Sheet<'_> {
    let suites = report.cases.iter().map(|case| case.suite.as_str());
    // A layout may cut the table short, so the failures go first.
    let (failed, others): (Vec<_>, Vec<_>) = report
        .cases
        .iter()
        .partition(|case| case.outcome == CaseOutcome::Fail);
    let failed_rows = failed
        .iter()
        .enumerate()
        .map(|(page, case)| row(case, Some(page)));
    let rows = failed_rows.chain(others.iter().map(|case| row(case, None)));
    let overview = SheetOverview {
        verdict: Sentence::verdict(report.passed, &report.tally()),
        table: Table::new(&["Case", "Outcome", "Passed", "Time", "Notes"], rows),
    };
    let recordings = report.recordings.iter().filter_map(recording_page);
    Sheet {
        title: "a2alab test",
        subject: super::list_suites(suites),
        errors: Vec::new(),
        overview: Some(overview),
        pages: failed
            .into_iter()
            .map(failure_page)
            .chain(recordings)
            .collect(),
    }
}

fn recording_page(recording: &RecordingReport) -> Option<SheetPage<'_>> {
    let files = recording
        .unused
        .iter()
        .map(|name| vec![Cell::untrusted(name)]);
    let unused = Section::table("Unused", Table::new(&["File"], files));
    Some(SheetPage {
        message: None,
        verdict: Sentence::new(Tone::Plain, "Recordings:").quoting(&recording.described()?),
        reasons: Vec::new(),
        sections: Vec::from_iter((!unused.is_empty()).then_some(unused)),
    })
}

fn row(case: &CaseResult, page: Option<usize>) -> Vec<Cell> {
    let outcome = match case.outcome {
        CaseOutcome::Pass => Cell::trusted("pass").with_tone(Tone::Good),
        CaseOutcome::Fail => Cell::trusted("fail").with_tone(Tone::Bad),
        CaseOutcome::KnownFailure => Cell::trusted("known failure").with_tone(Tone::Warning),
        CaseOutcome::Skip => Cell::trusted("skip").with_tone(Tone::Quiet),
    };
    let notes: Vec<_> = case
        .known_failure
        .iter()
        .chain(&case.notes)
        .map(String::as_str)
        .collect();
    vec![
        Cell::untrusted(&case.title()).linking_to(page),
        outcome,
        Cell::number(format!("{} of {}", case.passes, case.attempts)),
        Cell::number(seconds(case.duration.0)),
        Cell::untrusted(&notes.join("; ")),
    ]
}

fn failure_page(case: &CaseResult) -> SheetPage<'_> {
    let mut reasons = Vec::new();
    for failure in &case.failures {
        let place = format!("{}:{}, {}", case.suite, failure.line, failure.what);
        reasons.push(Sentence::new(Tone::Bad, "At").quoting(&place));
        reasons.push(Sentence::new(Tone::Plain, "Expected:").quoting(&failure.expected));
        reasons.push(Sentence::new(Tone::Plain, "Actual:").quoting(&failure.actual));
    }
    if let Some(path) = &case.capture {
        reasons.push(Sentence::new(Tone::Quiet, "Capture:").quoting(path));
    }
    let logs = case.logs.iter().map(|log| {
        let title = format!("The end of the log of {}", log.service);
        Section::new(title, SheetBlock::Quote(&log.tail))
    });
    let reply = case.last_reply.as_deref();
    let mut sections = reply.map_or_else(Vec::new, |reply| {
        reply_sections(reply, RunEntry::alone(reply).findings(false))
    });
    sections.retain(|section| !section.is_empty());
    sections.extend(logs);
    SheetPage {
        message: reply.and_then(|reply| reply.message.clone()),
        verdict: Sentence::new(Tone::Bad, "Failed:").quoting(&case.title()),
        reasons,
        sections,
    }
}
