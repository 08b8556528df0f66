//! SARIF 2.1.0, for code scanning.

use std::path::Path;

use a2alab_check::compare::Comparisons;
use a2alab_check::report::{Finding, Run};
use a2alab_check::{rules, safe};
use a2alab_probe::{Outcome, ProbeReport};
use a2alab_suite::report::{CaseOutcome, TestReport};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::sheet;

const FAILED_CASE: &str = "failed-case";
const SLOWER_RULE: &str = "slower-than-allowed";
/// A probe and a rule may have the same name.
const PROBE_PREFIX: &str = "probe/";
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

pub fn of_runs(runs: &[Run]) -> String {
    document(
        runs.iter()
            .flat_map(|run| run.findings.iter().map(move |finding| result(finding, run)))
            .collect(),
        runs.iter()
            .filter_map(|run| Some(run.error.as_ref()?.message.clone())),
    )
}

/// B's findings, each marked as new or unchanged. Fixed ones are left out, since viewers would show them as open.
pub fn of_comparisons(all: &Comparisons) -> String {
    let mut results = Vec::new();
    for comparison in &all.comparisons {
        for fired in &comparison.sides[1].findings {
            let mut result = result(&fired.finding, &comparison.b);
            result["baselineState"] =
                json!(if comparison.introduced.contains(&fired.finding.rule) {
                    "new"
                } else {
                    "unchanged"
                });
            results.push(result);
        }
        for line in comparison
            .timings
            .iter()
            .filter(|timing| timing.breaks_limit)
            .filter_map(sheet::timing)
        {
            let (message, location) = (message(&line.text), location(&comparison.b.source, None));
            results.push(json!({"ruleId": SLOWER_RULE, "level": "error", "message": message, "locations": [location], "baselineState": "new"}));
        }
    }
    document(
        results,
        all.errors
            .iter()
            .map(|trouble| format!("side {}: {}", trouble.side, trouble.message)),
    )
}

pub fn of_probes(report: &ProbeReport) -> String {
    let results = report.probes.iter().filter_map(|probed| {
        let text = format!(
            "{} ({}). To repeat it: {}",
            probed.detail,
            probed.spec,
            probed.reproduce.as_ref()?
        );
        Some(json!({
            "ruleId": format!("{PROBE_PREFIX}{}", probed.id),
            "level": if probed.outcome == Outcome::Fail { "error" } else { "warning" },
            "message": message(&text),
            "locations": [location(&report.source, None)],
        }))
    });
    document(
        results.collect(),
        report.error.iter().map(|failure| failure.message.clone()),
    )
}

pub fn of_tests(report: &TestReport) -> String {
    let failed = report
        .cases
        .iter()
        .filter(|case| case.outcome == CaseOutcome::Fail);
    let results = failed.flat_map(|case| case.failures.iter().map(move |failure| (case, failure))).map(|(case, it)| {
        let text = format!("{}: {}: expected {}, but got {}", case.title(), it.what, it.expected, it.actual);
        let location = location(&case.suite, Some((it.line.max(1), None)));
        json!({"ruleId": FAILED_CASE, "level": "error", "message": message(&text), "locations": [location]})
    });
    document(results.collect(), std::iter::empty())
}

fn result(finding: &Finding, run: &Run) -> Value {
    let event = finding
        .event
        .map(|event| format!(" (event {event})"))
        .unwrap_or_default();
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&format!("{}{event}. Users see: {}. Fix: {}.", finding.message, finding.effect, finding.fix)),
        "occurrenceCount": finding.count,
        "locations": [location(&run.source, finding.position(run))],
    })
}

/// In a SARIF message, brackets make links (§3.11.6) and braces placeholders (§3.11.5).
fn message(text: &str) -> Value {
    let unlinked = safe::line(text)
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]");
    json!({"text": unlinked.replace('{', "{{").replace('}', "}}")})
}

fn location(source: &str, position: Option<(u32, Option<u32>)>) -> Value {
    // Code scanning refuses a whole upload for one `http` URI, so an agent's address becomes a path.
    let source = source
        .split_once("://")
        .map_or(source, |(_, rest)| rest.trim_end_matches('/'));
    let path = source.replace(std::path::MAIN_SEPARATOR, "/");
    let uri = match utf8_percent_encode(path.trim_start_matches("./"), IN_PATH) {
        encoded if Path::new(source).is_absolute() => {
            format!("file:///{}", encoded.to_string().trim_start_matches('/'))
        }
        encoded => encoded.to_string(),
    };
    // Code scanning shows no result without a line.
    let (line, column) = position.unwrap_or((1, None));
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column.unwrap_or(1)}}})
}

fn document(results: Vec<Value>, failures: impl Iterator<Item = String>) -> String {
    let is_used = |id: &str| results.iter().any(|result| result["ruleId"] == id);
    let described = rules::ALL
        .iter()
        .filter(|rule| is_used(rule.id))
        .map(|rule| {
            json!({
                "id": rule.id,
                "shortDescription": {"text": rule.summary()},
                "fullDescription": {"text": rule.details().join(" ")},
                "help": {"text": rule.fix, "markdown": super::rule_pages::markdown_page(rule)},
                "defaultConfiguration": {"level": rule.level},
            })
        });
    let own = [
        (SLOWER_RULE, "B is slower than --max-slower allows."),
        (FAILED_CASE, "A case of a suite failed."),
    ];
    let probes = a2alab_probe::ALL
        .iter()
        .map(|probe| (format!("{PROBE_PREFIX}{}", probe.id), probe.summary));
    let others = own
        .into_iter()
        .map(|(id, text)| (id.to_owned(), text))
        .chain(probes)
        .filter(|(id, _)| is_used(id))
        .map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
    let notifications: Vec<_> = failures
        .map(|failure| json!({"level": "error", "message": message(&failure)}))
        .collect();
    super::json::to_string(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "a2alab", "version": env!("CARGO_PKG_VERSION"), "rules": described.chain(others).collect::<Value>()}},
            "invocations": [{"executionSuccessful": notifications.is_empty(), "toolExecutionNotifications": notifications}],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    }))
}
