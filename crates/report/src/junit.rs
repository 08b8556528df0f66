//! Renders JUnit XML, with a test case for each run, comparison, card, probe, suite case or trial.

use a2alab_chaos::report::{ChaosReport, Level, Trial};
use a2alab_check::card::CardReport;
use a2alab_check::compare::{Comparison, Comparisons};
use a2alab_check::report::{Millis, Run};
use a2alab_check::safe;
use a2alab_probe::{ProbeFinding, ProbeOutcome, ProbeRecord, ProbeReport};
use a2alab_runner::Exit;
use a2alab_suite::report::{CaseOutcome, CaseResult, TestReport};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::run_list::with_service;
use crate::sheet::{Sentence, Sheet, Tone};
use crate::style::plain;
use crate::view::View;
use crate::{facts, sheet, text};

const VIEW: View = View {
    columns: None,
    verbose: false,
};

/// One test case. Its class, name and message are escaped when it is converted.
struct JunitCase<'a> {
    class: &'a str,
    name: &'a str,
    time: Option<Millis>,
    status: JunitStatus,
    /// The text report of the case, already safe to print.
    details: String,
}

/// How a case ended, with the message that a CI system shows beside it.
enum JunitStatus {
    Passed,
    Skipped(String),
    /// An assertion did not hold.
    Failure(String),
    /// The case could not run to its end, so it has failed no assertion.
    Error(String),
}

pub(crate) fn of_runs(runs: &[Run]) -> Vec<TestCase> {
    runs.iter().map(run_case).collect()
}

fn run_case(run: &Run) -> TestCase {
    let status = match (
        run.error.as_ref().filter(|_| !run.passed()),
        run.findings.first(),
    ) {
        (Some(failure), _) => JunitStatus::Error(failure.message.clone()),
        (None, Some(first)) if !run.passed() => {
            JunitStatus::Failure(format!("{}: {}", first.rule, first.message))
        }
        (None, _) => JunitStatus::Passed,
    };
    test_case(JunitCase {
        class: &run.source,
        name: &with_service(run, name_of(run)),
        time: run.metrics.total,
        status,
        details: plain(&text::verdict(run, VIEW)),
    })
}

pub(crate) fn of_comparisons(all: &Comparisons) -> Vec<TestCase> {
    let class = format!("{} against {}", all.label_b, all.label_a);
    let errors = all.errors.iter().map(|error| {
        test_case(JunitCase {
            class: &class,
            name: &format!("side {}", error.side),
            time: None,
            status: JunitStatus::Error(error.message.clone()),
            details: safe::line(&error.help),
        })
    });
    let comparisons = all
        .comparisons
        .iter()
        .map(|comparison| comparison_case(&class, comparison));
    errors.chain(comparisons).collect()
}

fn comparison_case(class: &str, comparison: &Comparison) -> TestCase {
    let reasons = sheet::comparison_reasons(comparison);
    let worst = reasons.iter().find(|reason| reason.tone == Tone::Bad);
    let message = worst.map_or_else(|| "B is worse than A".to_owned(), ToString::to_string);
    let status = if !comparison.worse {
        JunitStatus::Passed
    } else if comparison.b.error.is_some() {
        JunitStatus::Error(message)
    } else {
        JunitStatus::Failure(message)
    };
    test_case(JunitCase {
        class,
        name: name_of(&comparison.b),
        time: comparison.b.metrics.total,
        status,
        details: one_per_line(&reasons),
    })
}

pub(crate) fn of_card(card: &CardReport) -> Vec<TestCase> {
    let status = match card.findings.first() {
        Some(first) if first.is_error() => {
            JunitStatus::Failure(format!("{}: {}", first.rule, first.message))
        }
        _ => JunitStatus::Passed,
    };
    let mut details = facts::card_summary(card) + "\n";
    for finding in &card.findings {
        text::card::write_finding(finding, &mut details);
    }
    vec![test_case(JunitCase {
        class: &card.source,
        name: "card",
        time: None,
        status,
        details: plain(&details),
    })]
}

pub(crate) fn of_probes(report: &ProbeReport) -> Vec<TestCase> {
    let error = report.error.iter().map(|failure| {
        test_case(JunitCase {
            class: &report.source,
            name: "probe",
            time: None,
            status: JunitStatus::Error(failure.message.clone()),
            details: safe::line(&failure.help),
        })
    });
    let unchecked = report.unchecked().map(|reason| {
        test_case(JunitCase {
            class: &report.source,
            name: "probe",
            time: None,
            status: JunitStatus::Failure(reason.to_owned()),
            details: String::new(),
        })
    });
    let probes = report
        .probes
        .iter()
        .map(|probed| probe_case(report, probed));
    let findings = report
        .findings
        .iter()
        .map(|found| probe_finding_case(report, found));
    error
        .chain(unchecked)
        .chain(probes)
        .chain(findings)
        .collect()
}

fn probe_finding_case(report: &ProbeReport, found: &ProbeFinding) -> TestCase {
    let status = if found.is_error() {
        JunitStatus::Failure(found.finding.message.clone())
    } else {
        JunitStatus::Passed
    };
    test_case(JunitCase {
        class: &report.source,
        name: &format!("rule {}", found.finding.rule),
        time: None,
        status,
        details: plain(&text::probe::finding(found, VIEW)),
    })
}

fn probe_case(report: &ProbeReport, probed: &ProbeRecord) -> TestCase {
    let status = if report.is_failed_by(probed) {
        JunitStatus::Failure(probed.detail.clone())
    } else if probed.outcome == ProbeOutcome::Skip {
        JunitStatus::Skipped(probed.detail.clone())
    } else {
        JunitStatus::Passed
    };
    test_case(JunitCase {
        class: &report.source,
        name: probed.id,
        time: Some(probed.duration),
        status,
        details: plain(&text::probe::line(probed, VIEW)),
    })
}

pub(crate) fn of_tests(report: &TestReport) -> Vec<TestCase> {
    report.cases.iter().map(suite_case).collect()
}

fn suite_case(result: &CaseResult) -> TestCase {
    let status = match (result.outcome, result.failures.first()) {
        (CaseOutcome::Skip | CaseOutcome::KnownFailure, _) => {
            let reason = result.known_failure.as_deref().unwrap_or("it was not run");
            JunitStatus::Skipped(reason.to_owned())
        }
        (CaseOutcome::Fail, Some(first)) => {
            let message = first.described();
            if first.exit == Exit::Failed {
                JunitStatus::Failure(message)
            } else {
                JunitStatus::Error(message)
            }
        }
        _ => JunitStatus::Passed,
    };
    test_case(JunitCase {
        class: &result.suite,
        name: &result.title(),
        time: Some(result.duration),
        status,
        details: plain(&text::suite::case(result, false, VIEW)),
    })
}

pub(crate) fn of_chaos(report: &ChaosReport) -> Vec<TestCase> {
    let untried = report.cases.iter().filter_map(|case| {
        let failure = case.failure.as_ref()?;
        Some(test_case(JunitCase {
            class: &case.suite,
            name: &case.case,
            time: None,
            status: JunitStatus::Error(failure.clone()),
            details: safe::block(failure),
        }))
    });
    untried
        .chain(report.trials.iter().map(trial_case))
        .collect()
}

fn trial_case(trial: &Trial) -> TestCase {
    let message = format!("{}: {}", trial.outcome_label(), trial.detail);
    test_case(JunitCase {
        class: &format!("{}: {}", trial.suite, trial.case),
        name: &trial.title(),
        time: None,
        status: match trial.level {
            Level::Error => JunitStatus::Failure(message),
            Level::Note => JunitStatus::Skipped(message),
            Level::Pass | Level::Warning => JunitStatus::Passed,
        },
        details: plain(&text::chaos::trial(trial, VIEW)),
    })
}

/// Renders a case for the verdict of each page.
pub(crate) fn of_sheet(sheet: &Sheet<'_>) -> Vec<TestCase> {
    let cases = sheet.pages.iter().map(|page| {
        let status = match page.verdict.tone {
            Tone::Bad => JunitStatus::Failure(page.verdict.to_string()),
            _ => JunitStatus::Passed,
        };
        test_case(JunitCase {
            class: &sheet.subject,
            name: sheet.title,
            time: None,
            status,
            details: one_per_line(&page.reasons),
        })
    });
    cases.collect()
}

fn name_of(run: &Run) -> &str {
    run.message.as_ref().unwrap_or(&run.source)
}

fn one_per_line(reasons: &[Sentence]) -> String {
    reasons
        .iter()
        .map(|reason| safe::line(&reason.to_string()) + "\n")
        .collect()
}

fn test_case(source: JunitCase<'_>) -> TestCase {
    let mut case = TestCase::new(safe::start(source.name, 200), TestCaseStatus::success());
    case.time = source.time.map(|time| time.0);
    case.set_classname(safe::line(source.class));
    match source.status {
        JunitStatus::Passed => {
            case.set_system_out(source.details);
        }
        JunitStatus::Skipped(message) => {
            case.set_system_out(source.details);
            case.status = TestCaseStatus::skipped();
            case.status.set_message(safe::line(&message));
        }
        JunitStatus::Failure(message) => {
            case.status = non_success(NonSuccessKind::Failure, &message, source.details);
        }
        JunitStatus::Error(message) => {
            case.status = non_success(NonSuccessKind::Error, &message, source.details);
        }
    }
    case
}

fn non_success(kind: NonSuccessKind, message: &str, details: String) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status
        .set_message(safe::line(message))
        .set_description(details);
    status
}

pub(crate) fn has_failure(cases: &[TestCase]) -> bool {
    cases
        .iter()
        .any(|case| matches!(case.status, TestCaseStatus::NonSuccess { .. }))
}

/// Renders `cases`, and one more for each of the `errors` that failed the command itself.
pub(crate) fn document(cases: Vec<TestCase>, errors: &[String]) -> String {
    let mut suite = TestSuite::new("a2alab");
    suite.add_test_cases(cases);
    for error in errors {
        suite.add_test_case(test_case(JunitCase {
            class: "a2alab",
            name: error,
            time: None,
            status: JunitStatus::Error(error.clone()),
            details: safe::block(error),
        }));
    }
    let mut report = Report::new("a2alab");
    report.add_test_suite(suite);
    report
        .to_string()
        .expect("writing XML to a string cannot fail")
}
