//! Renders SARIF 2.1.0, for code scanning.

use std::path::Path;

use a2alab_chaos::report::{ChaosReport, Level};
use a2alab_check::card::{CardFinding, CardReport};
use a2alab_check::compare::Comparisons;
use a2alab_check::report::{Finding, Run};
use a2alab_check::rules::Rule;
use a2alab_check::safe;
use a2alab_check::trial::Outcome;
use a2alab_probe::ProbeReport;
use a2alab_runner::Exit;
use a2alab_suite::report::{CaseOutcome, TestReport};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::rule_pages;
use crate::sheet::chaos::{bad_trials, trial_facts};

const FAILED_CASE: &str = "failed-case";
const SHORTFALL_RULE: &str = "falls-short";
const SLOWER_RULE: &str = "slower-than-allowed";
/// The prefix of a probe's rule id. It is needed because a probe and a rule may share a name.
const PROBE_PREFIX: &str = "probe/";
const CHAOS_PREFIX: &str = "chaos/";
/// The characters that are percent-encoded in a path.
const ENCODED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

/// The content of a SARIF log.
#[derive(Default)]
pub struct SarifLog {
    results: Vec<Value>,
    /// What kept a2alab from finishing.
    pub(crate) errors: Vec<String>,
    /// How the files were read.
    notes: Vec<String>,
}

impl SarifLog {
    fn new(results: Vec<Value>, errors: impl Iterator<Item = String>) -> Self {
        Self {
            results,
            errors: errors.collect(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn has_failure(&self) -> bool {
        !self.errors.is_empty() || self.results.iter().any(|result| result["level"] == "error")
    }
}

pub(crate) fn of_runs(runs: &[Run]) -> SarifLog {
    let mut results = Vec::new();
    for run in runs {
        results.extend(
            run.findings
                .iter()
                .map(|finding| finding_result(finding, run)),
        );
    }
    // A call that was cut and then tried again has an error, and still passes.
    let failed = runs.iter().filter(|run| !run.passed());
    let errors = failed.filter_map(|run| run.error.as_ref());
    let notes = runs.iter().flat_map(|run| {
        let notes = run.source_notes.iter();
        notes.map(|note| format!("{}: {note}", run.source))
    });
    SarifLog {
        notes: notes.collect(),
        ..SarifLog::new(results, errors.map(|failure| failure.message.clone()))
    }
}

/// Renders B's findings, each marked as new or unchanged.
///
/// Fixed findings are left out, because viewers would show them as open.
pub(crate) fn of_comparisons(all: &Comparisons) -> SarifLog {
    let mut results = Vec::new();
    for comparison in &all.comparisons {
        let [_, side_b] = &comparison.sides;
        for fired in &side_b.findings {
            let is_new = comparison.introduced.contains(&fired.finding.rule);
            let mut result = finding_result(&fired.finding, &comparison.b);
            result["baselineState"] = json!(if is_new { "new" } else { "unchanged" });
            results.push(result);
        }
        let too_slow = comparison
            .timings
            .iter()
            .filter(|timing| timing.breaks_limit);
        let slower = too_slow.filter_map(|timing| Some((SLOWER_RULE, timing.described()?)));
        let shortfall = comparison
            .shortfall
            .as_ref()
            .map(|shortfall| (SHORTFALL_RULE, format!("B falls short: {shortfall}")));
        for (rule_id, text) in slower.chain(shortfall) {
            let mut result = result(
                rule_id,
                "error",
                &text,
                location(&comparison.b.source, None),
            );
            result["baselineState"] = json!("new");
            results.push(result);
        }
    }
    let errors = all
        .errors
        .iter()
        .map(|error| format!("side {}: {}", error.side, error.message));
    SarifLog::new(results, errors)
}

pub(crate) fn of_card(card: &CardReport) -> SarifLog {
    let card_result = |finding: &CardFinding| {
        let text = format!(
            "{}: {}. Fix: {}.",
            finding.field, finding.message, finding.fix
        );
        let level = finding.severity.to_string();
        let mut result = result(finding.rule, &level, &text, location(&card.source, None));
        result["occurrenceCount"] = json!(finding.count);
        result
    };
    SarifLog::new(
        card.findings.iter().map(card_result).collect(),
        std::iter::empty(),
    )
}

pub(crate) fn of_probes(report: &ProbeReport) -> SarifLog {
    let mut results = Vec::new();
    for probed in &report.probes {
        let Some(command) = &probed.reproduce else {
            continue;
        };
        let id = format!("{PROBE_PREFIX}{}", probed.id);
        let level = if report.is_failed_by(probed) {
            "error"
        } else {
            "warning"
        };
        let text = format!(
            "{} ({}). To repeat it: {command}",
            probed.detail, probed.spec
        );
        results.push(result(&id, level, &text, location(&report.source, None)));
    }
    for found in &report.findings {
        results.push(finding_result(&found.finding, &found.run));
    }
    let errors = report.error.iter().map(|failure| failure.message.clone());
    SarifLog::new(results, errors.chain(report.unchecked().map(str::to_owned)))
}

pub(crate) fn of_tests(report: &TestReport) -> SarifLog {
    let mut results = Vec::new();
    for case in &report.cases {
        if case.outcome != CaseOutcome::Fail {
            continue;
        }
        for failure in &case.failures {
            let text = format!("{}: {}", case.title(), failure.described());
            let location = location(&case.suite, Some((failure.line.max(1), None)));
            results.push(result(FAILED_CASE, "error", &text, location));
        }
    }
    SarifLog::new(results, std::iter::empty())
}

pub(crate) fn of_chaos(report: &ChaosReport) -> SarifLog {
    let mut results = Vec::new();
    for case in &report.cases {
        let place = || location(&case.suite, case.line.map(|line| (line, None)));
        if let Some(failure) = &case.failure {
            results.push(result(
                FAILED_CASE,
                "error",
                &format!("{}: {failure}", case.case),
                place(),
            ));
        }
        for trial in bad_trials(report).filter(|trial| trial.is_of(case)) {
            let mut text = format!("{}, with {}: {}.", case.case, trial.title(), trial.detail);
            for (label, fact) in trial_facts(trial) {
                text += &format!(" {label}: {fact};");
            }
            let id = format!("{CHAOS_PREFIX}{}", trial.outcome.name());
            let level = if trial.level == Level::Error {
                "error"
            } else {
                "warning"
            };
            results.push(result(&id, level, text.trim_end_matches(';'), place()));
        }
    }
    SarifLog::new(results, std::iter::empty())
}

fn result(rule_id: &str, level: &str, text: &str, location: Value) -> Value {
    json!({"ruleId": rule_id, "level": level, "message": message(text), "locations": [location]})
}

fn finding_result(finding: &Finding, run: &Run) -> Value {
    let event = finding
        .event
        .map(|event| format!(" (event {event})"))
        .unwrap_or_default();
    let at_fault = finding
        .at_fault
        .map(|party| format!(" At fault: {party}."))
        .unwrap_or_default();
    let text = format!(
        "{}{event}.{at_fault} Users see: {}. Fix: {}.",
        finding.message, finding.effect, finding.fix
    );
    let mut result = json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&text),
        "occurrenceCount": finding.count,
        "locations": [location(&run.source, finding.position(run))],
    });
    if !finding.related_calls.is_empty() {
        let related = finding.related_calls.iter().map(|call| {
            let mut location = location(call.source.as_ref().unwrap_or(&run.source), None);
            location["message"] = message(&call.to_string());
            location
        });
        result["relatedLocations"] = related.collect();
    }
    result
}

/// Builds a message object. It escapes brackets, which would make links (§3.11.6), and braces,
/// which would make placeholders (§3.11.5).
fn message(text: &str) -> Value {
    let escaped = safe::line(text)
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({"text": escaped})
}

/// Builds a location object from a file or an agent's URL, and a line and column in it.
fn location(source: &str, position: Option<(u32, Option<u32>)>) -> Value {
    // Code scanning shows no result without a line.
    let (line, column) = position.unwrap_or((1, None));
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri_of(source)},
        "region": {"startLine": line, "startColumn": column.unwrap_or(1)},
    }})
}

fn uri_of(source: &str) -> String {
    // Code scanning refuses a whole upload for one `http` URI, so an agent's URL becomes a path.
    let source = match source.split_once("://") {
        Some((_, rest)) => rest.trim_end_matches('/'),
        None => source,
    };
    let path = source.replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(path.trim_start_matches("./"), ENCODED_IN_PATH).to_string();
    if Path::new(source).is_absolute() {
        format!("file:///{}", encoded.trim_start_matches('/'))
    } else {
        encoded
    }
}

/// Describes each rule that one of `results` refers to.
fn rule_descriptions(results: &[Value]) -> Vec<Value> {
    let is_used = |id: &str| results.iter().any(|result| result["ruleId"] == id);
    let mut descriptions = Vec::new();
    for rule in Rule::every().filter(|rule| is_used(rule.id)) {
        descriptions.push(json!({
            "id": rule.id,
            "shortDescription": {"text": rule.summary()},
            "fullDescription": {"text": rule.details().join(" ")},
            "help": {"text": rule.fix, "markdown": rule_pages::markdown_page(rule)},
            "defaultConfiguration": {"level": rule.level},
        }));
    }
    let mut describe = |id: &str, summary: &str| {
        if is_used(id) {
            descriptions.push(json!({"id": id, "shortDescription": {"text": summary}}));
        }
    };
    describe(SLOWER_RULE, "B is slower than --max-slower allows.");
    describe(
        SHORTFALL_RULE,
        "B stopped early, or lost much of A's answer.",
    );
    describe(FAILED_CASE, "A case of a suite failed.");
    for outcome in Outcome::ALL.map(Outcome::name) {
        let summary = format!("A trial with an injected fault had the outcome {outcome}.");
        describe(&format!("{CHAOS_PREFIX}{outcome}"), &summary);
    }
    for probe in a2alab_probe::ALL.iter() {
        describe(&format!("{PROBE_PREFIX}{}", probe.id), probe.summary);
    }
    descriptions
}

/// Renders the whole log of a command that ends with `exit`.
pub(crate) fn document(log: SarifLog, exit: Exit) -> String {
    let SarifLog {
        results,
        errors,
        notes,
    } = log;
    let notes = notes
        .iter()
        .map(|note| json!({"level": "note", "message": message(note)}));
    let notifications: Vec<_> = errors
        .iter()
        .map(|error| json!({"level": "error", "message": message(error)}))
        .chain(notes)
        .collect();
    crate::json::to_string(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "a2alab",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rule_descriptions(&results),
            }},
            "invocations": [{
                "executionSuccessful": errors.is_empty(),
                "exitCode": exit as u8,
                "toolExecutionNotifications": notifications,
            }],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    }))
}

#[test]
fn a_call_whose_break_is_excused_is_no_failure_of_the_run() {
    use a2alab_capture::{End, Ending, Record};

    let end = Record::End(End::new(None, Ending::TimedOut));
    let mut run = a2alab_check::judge([end], Default::default());
    run.findings.clear();
    let is_successful = |run: &Run| {
        let log = document(of_runs(std::slice::from_ref(run)), Exit::Passed);
        log.contains(r#""executionSuccessful": true"#)
    };
    assert!(!is_successful(&run));
    run.details.is_excused = true;
    assert!(is_successful(&run));
}
