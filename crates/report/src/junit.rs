//! JUnit XML: a test case for each run or comparison.

use a2alab_check::compare::Comparisons;
use a2alab_check::report::{Millis, Run};
use a2alab_check::safe;
use a2alab_probe::{Outcome, ProbeReport};
use a2alab_runner::Exit;
use a2alab_suite::report::{CaseOutcome, TestReport};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{View, sheet, text};

const VIEW: View = View {
    columns: None,
    verbose: false,
};

pub fn of_runs(runs: &[Run]) -> String {
    document(runs.iter().map(|run| {
        let details = text::plain(&text::verdict(run, VIEW));
        // An agent that could not be reached has failed no assertion.
        let fault = match &run.error {
            Some(failure) => Some((NonSuccessKind::Error, failure.message.clone())),
            None => run.findings.first().filter(|_| !run.passed()).map(|first| {
                (
                    NonSuccessKind::Failure,
                    format!("{}: {}", first.rule, first.message),
                )
            }),
        };
        case(&run.source, name_of(run), run.metrics.total, fault, details)
    }))
}

pub fn of_comparisons(all: &Comparisons) -> String {
    let class = format!("{} against {}", all.label_b, all.label_a);
    let troubles = all.errors.iter().map(|trouble| {
        let fault = Some((NonSuccessKind::Error, trouble.message.clone()));
        case(
            &class,
            &format!("side {}", trouble.side),
            None,
            fault,
            safe::line(&trouble.help),
        )
    });
    document(troubles.chain(all.comparisons.iter().map(|comparison| {
        let reasons = sheet::reasons(comparison);
        let details = reasons
            .iter()
            .map(|reason| safe::line(&reason.to_string()) + "\n")
            .collect();
        let worst = reasons
            .iter()
            .find(|reason| reason.tone == sheet::Tone::Bad)
            .map(ToString::to_string);
        let kind = if comparison.b.error.is_some() {
            NonSuccessKind::Error
        } else {
            NonSuccessKind::Failure
        };
        case(
            &class,
            name_of(&comparison.b),
            comparison.b.metrics.total,
            comparison.worse.then(|| {
                (
                    kind,
                    worst.unwrap_or_else(|| "B is worse than A".to_owned()),
                )
            }),
            details,
        )
    })))
}

pub fn of_probes(report: &ProbeReport) -> String {
    let stopped = report.error.iter().map(|failure| {
        case(
            &report.source,
            "probe",
            None,
            Some((NonSuccessKind::Error, failure.message.clone())),
            safe::line(&failure.help),
        )
    });
    document(stopped.chain(report.probes.iter().map(|probed| {
        let fault = (probed.outcome == Outcome::Fail)
            .then(|| (NonSuccessKind::Failure, probed.detail.clone()));
        let details = text::plain(&text::probe::line(probed, VIEW));
        let mut case = case(
            &report.source,
            probed.id,
            Some(probed.duration),
            fault,
            details,
        );
        if probed.outcome == Outcome::Skip {
            case.status = TestCaseStatus::skipped();
            case.status.set_message(safe::line(&probed.detail));
        }
        case
    })))
}

pub fn of_tests(report: &TestReport) -> String {
    document(report.cases.iter().map(|result| {
        let fault = result
            .failures
            .first()
            .filter(|_| result.outcome == CaseOutcome::Fail)
            .map(|first| {
                let kind = if first.exit == Exit::Failed {
                    NonSuccessKind::Failure
                } else {
                    NonSuccessKind::Error
                };
                (
                    kind,
                    format!(
                        "{}: expected {}, but got {}",
                        first.what, first.expected, first.actual
                    ),
                )
            });
        let details = text::plain(&text::suite::case(result, false, VIEW));
        let mut case = case(
            &result.suite,
            &result.title(),
            Some(result.duration),
            fault,
            details,
        );
        if matches!(
            result.outcome,
            CaseOutcome::Skip | CaseOutcome::KnownFailure
        ) {
            case.status = TestCaseStatus::skipped();
            case.status.set_message(safe::line(
                result.known_failure.as_deref().unwrap_or("it was not run"),
            ));
        }
        case
    }))
}

fn name_of(run: &Run) -> &str {
    run.message.as_ref().unwrap_or(&run.source)
}

/// A case for each page's verdict.
pub fn of_sheet(sheet: &sheet::Sheet<'_>) -> String {
    document(sheet.pages.iter().map(|page| {
        let details = page
            .reasons
            .iter()
            .map(|reason| safe::line(&reason.to_string()) + "\n")
            .collect();
        let fault = (page.verdict.tone == sheet::Tone::Bad)
            .then(|| (NonSuccessKind::Failure, page.verdict.to_string()));
        case(&sheet.subject, sheet.title, None, fault, details)
    }))
}

fn case(
    class: &str,
    name: &str,
    time: Option<Millis>,
    fault: Option<(NonSuccessKind, String)>,
    details: String,
) -> TestCase {
    let mut case = TestCase::new(safe::start(name, 200), TestCaseStatus::success());
    match fault {
        Some((kind, message)) => {
            case.status = TestCaseStatus::non_success(kind);
            case.status
                .set_message(safe::line(&message))
                .set_description(details);
        }
        None => _ = case.set_system_out(details),
    }
    case.time = time.map(|time| time.0);
    case.set_classname(safe::line(class));
    case
}

fn document(cases: impl Iterator<Item = TestCase>) -> String {
    let (mut report, mut suite) = (Report::new("a2alab"), TestSuite::new("a2alab"));
    suite.add_test_cases(cases);
    report
        .add_test_suite(suite)
        .to_string()
        .expect("writing XML to a string cannot fail")
}
