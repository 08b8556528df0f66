//! Saves a case's capture in a baseline, which is a folder, and compares a later run with it.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_check::calls::{Extent, judge_saved};
use a2alab_check::compare::{Comparison, SlowerLimit, TimingChange};
use a2alab_check::report::{Run, Severity};
use a2alab_client::whole_file::{self, Access};
use a2alab_runner::{Exit, Problem, saved};

use crate::report::{BaselineCoverage, Mismatch, TestReport, quoted};

/// How a case differs from its baseline.
#[derive(Default)]
pub(crate) struct BaselineChanges {
    /// What has become worse. These fail the case.
    pub regressions: Vec<Mismatch>,
    /// What is better, or merely different.
    pub notes: Vec<String>,
    pub coverage: BaselineCoverage,
}

/// The capture of an attempt that passed, or why it is not whole. It becomes the baseline only if
/// its case passes too, and is held open since its file may be removed before that is known.
pub(crate) struct PassedCapture(Result<File, Problem>);

impl PassedCapture {
    /// Opens the capture at `path`, unless it could not be `written`.
    pub fn open(path: &Path, written: Result<(), Problem>) -> Self {
        let open = |()| File::open(path).map_err(|error| Problem::cannot_read(path, &error));
        Self(written.and_then(open))
    }

    /// Copies the capture to `saved`. If that fails, the earlier baseline stays.
    pub fn save_as(self, saved: &Path) -> Result<(), Problem> {
        whole_file::replace(saved, self.0?, Access::OwnerOnly)
            .map_err(|error| Problem::cannot_write(saved, &error))
    }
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
    if runs.is_empty() {
        return changes;
    }
    if !capture.exists() {
        changes
            .notes
            .push("the baseline does not have this case".to_owned());
        return changes;
    }
    let options = Arc::new(options.clone());
    let (mut saved_runs, problem) = saved::judge(capture, &options);
    judge_saved(&mut saved_runs, Extent::Whole, &options);
    if let Some(problem) = problem {
        changes.regressions.push(Mismatch::new(
            line,
            "the baseline",
            "to be readable",
            problem.message,
        ));
        return changes;
    }
    // What a service or a probe has sent is no turn of the case.
    let is_turn =
        |run: &Run| run.details.is_message && run.caller.is_none() && !run.details.is_probe;
    let mut saved_turns = saved_runs.into_iter().filter(is_turn);
    for (number, new) in (1..).zip(runs) {
        let old = saved_turns.next().filter(|old| old.error.is_none());
        match old.and_then(|old| Comparison::new(&[old], std::slice::from_ref(new), limits)) {
            Some(comparison) => changes.add_turn(&comparison, new, line),
            None => changes
                .notes
                .push(format!("the baseline has no reply to message {number}")),
        }
    }
    changes
}

/// Fails if a run was not compared with the baseline in `folder` at all, or if one of the `limits`
/// was never applied. A single case may be missing, since a baseline is older than a new case.
pub fn require_compared(
    report: &TestReport,
    folder: &Path,
    limits: &[SlowerLimit],
) -> Result<(), Problem> {
    let coverages = || report.cases.iter().map(|case| &case.baseline_coverage);
    if coverages().all(|coverage| coverage.turns == 0) {
        return Err(Problem::new(
            format_args!(
                "nothing was compared: the baseline {} has none of these cases",
                folder.display()
            ),
            "save it with --save-baseline, from suites and cases of the same names",
        ));
    }
    for limit in limits {
        if !coverages().any(|coverage| coverage.metrics.contains(&limit.metric)) {
            return Err(Problem::new(
                format_args!(
                    "the limit on {} cannot be checked: no reply has such a time",
                    limit.metric.name()
                ),
                "leave out the limit",
            ));
        }
    }
    Ok(())
}

impl BaselineChanges {
    fn add_turn(&mut self, comparison: &Comparison, new: &Run, line: u32) {
        self.coverage.turns += 1;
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
            self.add_timing(timing, line);
        }
        if let Some(shortfall) = &comparison.shortfall {
            self.regressions.push(Mismatch::new(
                line,
                "the reply",
                "to be as whole as that of the baseline (A)",
                shortfall,
            ));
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

    fn add_timing(&mut self, timing: &TimingChange, line: u32) {
        let expected = "within --max-slower of the baseline";
        if let Some(actual) = timing.described() {
            self.coverage.metrics.push(timing.metric);
            if timing.breaks_limit {
                self.regressions
                    .push(Mismatch::new(line, "the time", expected, actual));
            }
        } else if timing.is_unchecked() && timing.a.or(timing.b).is_some() {
            // A time that neither side has, as when the agent only asks back, has not changed.
            let side = if timing.a.is_some() {
                "this reply"
            } else {
                "the baseline"
            };
            let actual = format!("{side} has no {}", timing.metric.name());
            let mismatch = Mismatch::new(line, "the time", expected, actual);
            self.regressions.push(mismatch.with_exit(Exit::Usage));
        }
    }
}
