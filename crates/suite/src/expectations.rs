//! Holds one reply to what the suite expects of it.

use a2alab_check::report::{Run, Severity};
use a2alab_check::rules::lifecycle::task_failed;
use a2alab_check::{Reader, seconds};
use a2alab_runner::Exit;
use a2alab_wire::a2a::types::{Part, text_of};
use serde_json::Value;

use super::file::{ArtifactCheck, Expect, JsonCheck, Text, TextCheck};
use super::report::Mismatch;
use super::variables::Variables;

const LONGEST_QUOTE: usize = 500;

pub struct Observed {
    pub run: Run,
    pub reader: Reader,
    /// The answer of this turn, with no credential masked.
    pub answer: String,
    /// Of every event, message, artifact and part.
    pub metadata: Vec<Value>,
}

pub struct Judge<'a> {
    variables: &'a Variables,
    found: Vec<Mismatch>,
}

pub fn quoted(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_QUOTE);
    format!(
        "\"{}{}\"",
        &text[..end],
        if end < text.len() { "…" } else { "" }
    )
}

impl<'a> Judge<'a> {
    /// `line` is the step's, for what the rules find.
    pub fn judge(
        expect: &Expect,
        seen: &Observed,
        line: u32,
        variables: &'a Variables,
    ) -> Vec<Mismatch> {
        let (
            mut judge,
            Observed {
                run,
                reader,
                answer,
                metadata,
            },
        ) = (
            Self {
                variables,
                found: Vec::new(),
            },
            seen,
        );
        if let Some(failure) = &run.error {
            return vec![
                Mismatch::new(line, "the exchange", "a reply", &failure.message)
                    .exiting(Exit::of_live(run)),
            ];
        }
        judge.findings(expect, run, line);
        if let Some(state) = expect
            .state
            .as_ref()
            .filter(|state| run.state.as_ref() != Some(&state.value))
        {
            judge.miss(
                state.line,
                "the state",
                &state.value,
                run.state.as_deref().unwrap_or("no task"),
            );
        }
        expect
            .answer
            .iter()
            .for_each(|check| judge.text("the answer", check, answer));
        let status_message = reader.status_message().unwrap_or_default();
        expect
            .status_message
            .iter()
            .for_each(|check| judge.text("the status message", check, status_message));
        expect
            .artifacts
            .iter()
            .for_each(|check| judge.artifact(check, reader));
        let in_artifacts = reader
            .artifacts()
            .flat_map(|(_, _, parts)| parts.iter().cloned());
        let data = in_artifacts.chain(reader.attachments()).filter_map(|part| {
            if let Part::Data(data) = part {
                Some(data)
            } else {
                None
            }
        });
        let data: Vec<_> = data.collect();
        expect
            .data
            .iter()
            .for_each(|check| judge.json("the data", check, &data));
        expect
            .metadata
            .iter()
            .for_each(|check| judge.json("the metadata", check, metadata));
        let differs = |tools: &[String]| {
            !(tools.iter().all(|it| run.tools.contains(it))
                && run.tools.iter().all(|it| tools.contains(it)))
        };
        if let Some(tools) = expect.tools.as_ref().filter(|tools| differs(tools)) {
            judge.miss(
                tools.line,
                "the tools called",
                format!("{:?}", tools.value),
                format!("{:?}", run.tools),
            );
        }
        judge.timings(expect, run);
        judge.found
    }

    fn miss(
        &mut self,
        line: u32,
        what: impl Into<String>,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) {
        self.found.push(Mismatch::new(line, what, expected, actual));
    }

    fn findings(&mut self, expect: &Expect, run: &Run, line: u32) {
        let expects_failure = expect
            .state
            .as_ref()
            .is_some_and(|state| matches!(state.as_str(), "failed" | "rejected"));
        let is_expected = |rule| {
            expect.findings.0.iter().any(|it| it.value == rule)
                || (expects_failure && rule == task_failed::RULE.id)
        };
        for finding in run
            .findings
            .iter()
            .filter(|it| it.severity == Severity::Error && !is_expected(it.rule))
        {
            let actual = format!("{}; fix: {}", finding.message, finding.fix);
            self.found.push(
                Mismatch::new(
                    line,
                    format!("the rule {}", finding.rule),
                    "no finding",
                    actual,
                )
                .exiting(Exit::of_live(run)),
            );
        }
        for rule in expect
            .findings
            .0
            .iter()
            .filter(|rule| run.findings.iter().all(|it| it.rule != rule.value))
        {
            self.miss(
                rule.line,
                format!("the rule {}", rule.value),
                "a finding",
                "none",
            );
        }
    }

    fn text(&mut self, what: &str, check: &TextCheck, actual: &str) {
        let mut test = |verb: &str, wanted: &Text, holds: fn(&str, &str) -> bool| {
            let filled = self.variables.fill(wanted).unwrap_or_default();
            if !holds(actual, &filled) {
                self.miss(
                    wanted.line,
                    what,
                    format!("{verb}{}", quoted(&filled)),
                    quoted(actual),
                );
            }
        };
        check
            .equals
            .iter()
            .for_each(|it| test("", it, |actual, wanted| actual.trim() == wanted.trim()));
        check
            .contains
            .0
            .iter()
            .for_each(|it| test("to contain ", it, |actual, wanted| actual.contains(wanted)));
        check.absent.0.iter().for_each(|it| {
            test("not to contain ", it, |actual, wanted| {
                !actual.contains(wanted)
            })
        });
        if let Some(pattern) = check
            .regex
            .as_ref()
            .filter(|pattern| !pattern.0.is_match(actual))
        {
            self.miss(
                pattern.line,
                what,
                format!("to match /{}/", pattern.0),
                quoted(actual),
            );
        }
    }

    fn artifact(&mut self, check: &ArtifactCheck, reader: &Reader) {
        let named = reader
            .artifacts()
            .filter(|(_, name, _)| *name == Some(&check.name.value));
        let Some((_, _, parts)) = named.last() else {
            let names: Vec<_> = reader
                .artifacts()
                .map(|(id, name, _)| name.unwrap_or(id))
                .take(20)
                .collect();
            return self.miss(
                check.name.line,
                "the artifacts",
                format!("one named {}", quoted(&check.name)),
                format!("{names:?}"),
            );
        };
        let what = format!("the artifact {}", quoted(&check.name));
        check
            .text
            .iter()
            .for_each(|text| self.text(&what, text, &text_of(parts)));
        let files = parts.iter().filter_map(|part| {
            if let Part::File(file) = part {
                file.name.as_ref()
            } else {
                None
            }
        });
        let files: Vec<_> = files.collect();
        if let Some(name) = check
            .file
            .as_ref()
            .filter(|name| !files.contains(&&name.value))
        {
            self.miss(
                name.line,
                what,
                format!("a file named {}", quoted(name)),
                format!("{files:?}"),
            );
        }
    }

    fn json(
        &mut self,
        what: &str,
        JsonCheck {
            path,
            equals,
            absent,
        }: &JsonCheck,
        documents: &[Value],
    ) {
        let found: Vec<_> = documents
            .iter()
            .flat_map(|document| path.query(document).all())
            .collect();
        let exists = found
            .iter()
            .any(|value| equals.as_ref().is_none_or(|wanted| is_same(value, wanted)));
        if exists == *absent {
            let wanted = equals
                .as_ref()
                .map_or("a value".to_owned(), Value::to_string);
            let shown = |values: Vec<&Value>| {
                quoted(
                    &values
                        .into_iter()
                        .take(5)
                        .map(Value::to_string)
                        .collect::<Vec<_>>()
                        .join(", "),
                )
            };
            let actual = if found.is_empty() {
                format!("nothing, in {}", shown(documents.iter().collect()))
            } else {
                shown(found)
            };
            self.miss(
                path.line,
                format!("{what} at {}", path.value),
                if *absent {
                    format!("not {wanted}")
                } else {
                    wanted
                },
                actual,
            );
        }
    }

    fn timings(&mut self, Expect { timings, .. }: &Expect, run: &Run) {
        let limits = [
            &timings.first_event,
            &timings.first_content,
            &timings.first_answer,
            &timings.longest_gap,
            &timings.total,
        ];
        for (limit, timing) in limits.into_iter().zip(run.timings()) {
            // A single event has no gap, where a missing first answer is a miss.
            let is_met = |limit| {
                timing
                    .value
                    .map_or(timing.name == "longest gap", |value| value <= limit)
            };
            if let Some(limit) = limit.as_ref().filter(|limit| !is_met(limit.0)) {
                let actual = timing.value.map_or("it never came".to_owned(), seconds);
                self.miss(
                    limit.line,
                    format!("the {}", timing.name),
                    format!("within {}", seconds(limit.0)),
                    actual,
                );
            }
        }
    }
}

/// Protobuf turns 1 into 1.0.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}
