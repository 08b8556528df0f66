//! Compares a case with its capture in a baseline, which is a folder saved by an earlier run.

use std::path::Path;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_check::compare::{Comparison, SlowerLimit};
use a2alab_check::report::{Run, Severity};
use a2alab_runner::saved;

use crate::report::{Mismatch, quoted};

/// How a case differs from its baseline.
#[derive(Default)]
pub(crate) struct BaselineChanges {
    /// What has become worse. These fail the case.
    pub regressions: Vec<Mismatch>,
    /// What is better, or merely different.
    pub notes: Vec<String>,
}

/// Compares each of `runs` with the same turn in `capture`. `line` is the case's line.
pub(crate) fn compare(
    capture: &Path,
    runs: &[Run],
    options: &Options,
    limits: &[SlowerLimit],
    line: u32,
) -> BaselineChanges {
    let mut changes = BaselineChanges::default();
    if !capture.exists() {
        changes
            .notes
            .push("the baseline does not have this case".to_owned());
        return changes;
    }
    let (saved_runs, problem) = saved::judge(capture, &Arc::new(options.clone()));
    if let Some(problem) = problem
        && !runs.is_empty()
    {
        changes.regressions.push(Mismatch::new(
            line,
            "the baseline",
            "to be readable",
            problem.message,
        ));
        return changes;
    }
    let saved_turns = saved_runs.into_iter().filter(|run| run.details.is_message);
    for (old, new) in saved_turns.zip(runs) {
        if let Some(comparison) = Comparison::new(&[old], std::slice::from_ref(new), limits) {
            changes.add_turn(&comparison, new, line);
        }
    }
    changes
}

impl BaselineChanges {
    fn add_turn(&mut self, comparison: &Comparison, new: &Run, line: u32) {
        for finding in &new.findings {
            if comparison.introduced.contains(&finding.rule) && finding.severity > Severity::Note {
                self.regressions.push(Mismatch::new(
                    line,
                    format!("the rule {}", finding.rule),
                    "no finding, as in the baseline",
                    &finding.message,
                ));
            }
        }
        for timing in &comparison.timings {
            if timing.breaks_limit
                && let Some(actual) = timing.described()
            {
                self.regressions.push(Mismatch::new(
                    line,
                    "the time",
                    "within --max-slower of the baseline",
                    actual,
                ));
            }
        }
        for rule in &comparison.fixed {
            self.notes
                .push(format!("{rule} is fixed since the baseline"));
        }
        if !comparison.same_answer {
            let old_answer = quoted(&comparison.a.answer);
            self.notes
                .push(format!("the answer has changed from {old_answer}"));
        }
    }
}
