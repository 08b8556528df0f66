//! Checks one reply against a step's `expect`.

use a2alab_check::report::{Run, Severity};
use a2alab_check::rules::lifecycle::task_failed;
use a2alab_check::{Reader, seconds};
use a2alab_runner::Exit;
use a2alab_wire::a2a::types::{Part, text_of};
use a2alab_wire::json::{RawJson, parse_within_limit};
use serde_json::Value;

use crate::file::{ArtifactCheck, Expect, JsonCheck, Located, Template, TextCheck};
use crate::json_query::Selected;
use crate::report::{Mismatch, quoted};
use crate::variables::Variables;

const MAX_LISTED_ARTIFACTS: usize = 20;
const MAX_LISTED_VALUES: usize = 5;
const MAX_QUOTED_LENGTH: usize = 64 * 1024;

/// All that is known about the agent's reply to one request.
pub(crate) struct ObservedReply {
    pub run: Run,
    pub reader: Reader,
    /// The answer of this turn, with no credential masked.
    pub answer: String,
    /// The metadata of every event, message, artifact and part.
    pub metadata: Vec<RawJson>,
}

/// Lists the ways in which a reply differs from what is expected.
///
/// `line` is the step's line, at which findings and a failed exchange are reported. An error that a
/// rule has found is one of them only if `rules_count`.
pub(crate) fn check(
    expect: &Expect,
    reply: &ObservedReply,
    line: u32,
    variables: &Variables,
    rules_count: bool,
) -> Vec<Mismatch> {
    let ObservedReply {
        run,
        reader,
        answer,
        metadata,
    } = reply;
    if let Some(failure) = &run.error {
        let mismatch = Mismatch::new(line, "the exchange", "a reply", &failure.message);
        return vec![mismatch.with_exit(Exit::of_live(run))];
    }

    let mut checker = ExpectationChecker {
        variables,
        mismatches: Vec::new(),
    };
    if rules_count {
        checker.check_errors(expect, run, line);
    }
    checker.check_expected_findings(expect, run);
    if let Some(state) = &expect.state
        && run.state.as_ref() != Some(&state.value)
    {
        let actual = run.state.as_deref().unwrap_or("no task");
        checker.fail(state.line, "the state", &state.value, actual);
    }
    if let Some(check) = &expect.answer {
        checker.check_text("the answer", check, answer);
    }
    if let Some(check) = &expect.status_message {
        let status_message = reader.status_message().unwrap_or_default();
        checker.check_text("the status message", check, status_message);
    }
    for check in &expect.artifacts {
        checker.check_artifact(check, reader);
    }
    let data = data_parts(reader);
    for check in &expect.data {
        checker.check_json("the data", check, &data);
    }
    for check in &expect.metadata {
        checker.check_json("the metadata", check, metadata);
    }
    if let Some(tools) = &expect.tools {
        checker.check_tools(tools, &run.tools);
    }
    checker.check_timings(expect, run);
    checker.mismatches
}

/// Collects the mismatches of one reply.
struct ExpectationChecker<'a> {
    variables: &'a Variables,
    mismatches: Vec<Mismatch>,
}

impl ExpectationChecker<'_> {
    fn fail(
        &mut self,
        line: u32,
        what: impl Into<String>,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) {
        self.mismatches
            .push(Mismatch::new(line, what, expected, actual));
    }

    /// Checks that no rule found an error, unless that is expected.
    fn check_errors(&mut self, expect: &Expect, run: &Run, line: u32) {
        let expected_rules = &expect.findings.0;
        let expects_failure = expect
            .state
            .as_ref()
            .is_some_and(|state| matches!(state.as_str(), "failed" | "rejected"));
        for finding in &run.findings {
            let is_expected = expected_rules.iter().any(|rule| rule.value == finding.rule)
                || (expects_failure && finding.is(&task_failed::RULE));
            if finding.severity == Severity::Error && !is_expected {
                let what = format!("the rule {}", finding.rule);
                let actual = format!("{}; fix: {}", finding.message_with_evidence(), finding.fix);
                let mismatch = Mismatch::new(line, what, "no finding", actual);
                self.mismatches.push(mismatch.with_exit(Exit::of_live(run)));
            }
        }
    }

    fn check_expected_findings(&mut self, expect: &Expect, run: &Run) {
        for rule in &expect.findings.0 {
            let has_fired = run
                .findings
                .iter()
                .any(|finding| finding.rule == rule.value);
            if !has_fired {
                let what = format!("the rule {}", rule.value);
                self.fail(rule.line, what, "a finding", "none");
            }
        }
    }

    fn check_text(&mut self, what: &str, check: &TextCheck, actual: &str) {
        let mut require = |verb: &str, template: &Template, holds: &dyn Fn(&str) -> bool| {
            let wanted = self.variables.fill_checked(template);
            if !holds(&wanted) {
                let expected = format!("{verb}{}", quoted(&wanted));
                self.fail(template.line, what, expected, quoted(actual));
            }
        };
        if let Some(template) = &check.equals {
            require("", template, &|wanted| actual.trim() == wanted.trim());
        }
        for template in &check.contains.0 {
            require("to contain ", template, &|text| actual.contains(text));
        }
        for template in &check.absent.0 {
            require("not to contain ", template, &|text| !actual.contains(text));
        }
        if let Some(pattern) = &check.regex
            && !pattern.0.is_match(actual)
        {
            let expected = format!("to match /{}/", pattern.0);
            self.fail(pattern.line, what, expected, quoted(actual));
        }
    }

    /// Checks the last artifact that has the expected name.
    fn check_artifact(&mut self, check: &ArtifactCheck, reader: &Reader) {
        let with_name = reader
            .artifacts()
            .filter(|(_, name, _)| *name == Some(&check.name.value));
        let Some((_, _, parts)) = with_name.last() else {
            let names: Vec<_> = reader
                .artifacts()
                .map(|(id, name, _)| name.unwrap_or(id))
                .take(MAX_LISTED_ARTIFACTS)
                .collect();
            self.fail(
                check.name.line,
                "the artifacts",
                format!("one named {}", quoted(&check.name)),
                format!("{names:?}"),
            );
            return;
        };
        let what = format!("the artifact {}", quoted(&check.name));
        if let Some(text_check) = &check.text {
            self.check_text(&what, text_check, &text_of(parts));
        }
        if let Some(wanted) = &check.file {
            let file_names: Vec<_> = parts
                .iter()
                .filter_map(|part| match part {
                    Part::File(file) => file.name.as_ref(),
                    _ => None,
                })
                .collect();
            if !file_names.contains(&&wanted.value) {
                let expected = format!("a file named {}", quoted(wanted));
                self.fail(wanted.line, what, expected, format!("{file_names:?}"));
            }
        }
    }

    fn check_json(&mut self, what: &str, check: &JsonCheck, documents: &[RawJson]) {
        let JsonCheck {
            path,
            equals,
            absent,
        } = check;
        let what = format!("{what} at {}", path.written);
        let mut exists = false;
        let mut found = Vec::new();
        let mut visit = |selected: Selected<'_>| {
            exists = exists
                || equals
                    .as_ref()
                    .is_none_or(|wanted| is_equal(&selected, wanted));
            if found.len() < MAX_LISTED_VALUES {
                found.push(match selected {
                    Selected::Parsed(value) => value.to_string(),
                    Selected::Raw(text) => start_of(text).to_owned(),
                });
            }
        };
        for document in documents {
            if let Err(error) = path.select(document, &mut visit) {
                let mismatch = Mismatch::new(path.line, what, "to be checked", error.to_string());
                self.mismatches.push(mismatch.with_exit(Exit::Usage));
                return;
            }
        }
        let should_exist = !absent;
        if exists == should_exist {
            return;
        }

        let wanted = equals
            .as_ref()
            .map_or("a value".to_owned(), Value::to_string);
        let expected = if should_exist {
            wanted
        } else {
            format!("not {wanted}")
        };
        let actual = if found.is_empty() {
            let listed = documents.iter().take(MAX_LISTED_VALUES);
            let starts: Vec<_> = listed.map(|json| start_of(json.as_str())).collect();
            format!("nothing, in {}", quoted(&starts.join(", ")))
        } else {
            quoted(&found.join(", "))
        };
        self.fail(path.line, what, expected, actual);
    }

    /// Checks that exactly the expected tools were called, in any order.
    fn check_tools(&mut self, expected: &Located<Vec<String>>, called: &[String]) {
        let is_same_set = expected.iter().all(|tool| called.contains(tool))
            && called.iter().all(|tool| expected.contains(tool));
        if !is_same_set {
            self.fail(
                expected.line,
                "the tools called",
                format!("{:?}", expected.value),
                format!("{called:?}"),
            );
        }
    }

    fn check_timings(&mut self, expect: &Expect, run: &Run) {
        // These are in the order of `Run::timings`.
        let limits = [
            &expect.timings.first_event,
            &expect.timings.first_content,
            &expect.timings.first_answer,
            &expect.timings.longest_gap,
            &expect.timings.total,
        ];
        for (limit, timing) in limits.into_iter().zip(run.timings()) {
            let Some(limit) = limit else {
                continue;
            };
            let is_met = match timing.value {
                Some(value) => value <= limit.0,
                // A reply of one event has no gap. Any other time that is missing fails its limit.
                None => timing.name == "longest gap",
            };
            if !is_met {
                let expected = format!("within {}", seconds(limit.0));
                let actual = timing.value.map_or("it never came".to_owned(), seconds);
                self.fail(limit.line, format!("the {}", timing.name), expected, actual);
            }
        }
    }
}

/// Collects the data parts of the reply's artifacts and attachments.
fn data_parts(reader: &Reader) -> Vec<RawJson> {
    let attachments = reader.attachments();
    let artifact_parts = reader.artifacts().flat_map(|(_, _, parts)| parts);
    artifact_parts
        .chain(&attachments)
        .filter_map(|part| match part {
            Part::RawData(data) => Some(data.clone()),
            _ => None,
        })
        .collect()
}

/// Returns as much of some JSON as is worth quoting.
fn start_of(json: &str) -> &str {
    &json[..json.floor_char_boundary(MAX_QUOTED_LENGTH)]
}

fn is_equal(selected: &Selected<'_>, wanted: &Value) -> bool {
    match selected {
        Selected::Parsed(value) => json_equals(value, wanted),
        Selected::Raw(text) => {
            parse_within_limit(text.as_bytes()).is_some_and(|value| json_equals(&value, wanted))
        }
    }
}

/// Compares JSON values, with numbers compared as doubles, since protobuf turns 1 into 1.0.
fn json_equals(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| json_equals(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| json_equals(a, b)))
        }
        _ => a == b,
    }
}
