//! The results of running suites. These types define the JSON that `a2alab test` writes.

use a2alab_check::count_of;
use a2alab_check::report::{Metric, Millis, Run};
use a2alab_replay::folder::FolderChanges;
use a2alab_runner::Exit;
use schemars::JsonSchema;
use serde::Serialize;

/// The longest text that a mismatch quotes, in bytes.
const LONGEST_QUOTE: usize = 500;

/// What `test` found.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct TestReport {
    /// No case failed, none was skipped, and nothing else failed the command.
    pub passed: bool,
    /// One for each case in each variant, and one for each service that would not start.
    pub cases: Vec<CaseResult>,
    /// One for each service that has a recording.
    pub recordings: Vec<RecordingReport>,
    /// The folder with the captures and logs, if any are kept.
    pub kept: Option<String>,
}

/// What became of one service's recording.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Recording")]
pub struct RecordingReport {
    pub service: String,
    pub folder: String,
    /// What `--record` did to the folder. Null if it was replayed.
    pub recorded: Option<FolderChanges>,
    /// The files that answered no request in a replay.
    pub unused: Vec<String>,
}

/// The result of one case in one variant.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CaseResult {
    /// The suite's file.
    pub suite: String,
    pub line: u32,
    pub name: String,
    /// Its place in the matrix.
    pub variant: Option<String>,
    pub outcome: CaseOutcome,
    /// How often it was played, and how often it passed.
    pub attempts: u32,
    pub passes: u32,
    #[serde(rename = "duration_ms")]
    pub duration: Millis,
    /// The reason that the suite gives.
    pub known_failure: Option<String>,
    /// Those of the first attempt that failed.
    pub failures: Vec<Mismatch>,
    /// Warnings, skipped probes and differences from the baseline.
    pub notes: Vec<String>,
    /// The capture of that attempt, if it is kept.
    pub capture: Option<String>,
    /// For a failure, the end of each service's output.
    pub logs: Vec<ServiceLog>,
    /// The last reply of the first attempt that failed.
    #[serde(skip)]
    pub last_reply: Option<Box<Run>>,
    #[serde(skip)]
    pub(crate) baseline_coverage: BaselineCoverage,
    /// A request had no recording, which nothing excuses.
    #[serde(skip)]
    pub(crate) has_a_miss: bool,
    /// A mock model got a request that its script does not cover.
    #[serde(skip)]
    pub(crate) has_a_script_gap: bool,
}

/// How much of a case was compared with the baseline.
#[derive(Debug, Default)]
pub(crate) struct BaselineCoverage {
    pub turns: usize,
    /// The times that a turn had on both sides.
    pub metrics: Vec<Metric>,
}

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CaseOutcome {
    Pass,
    Fail,
    KnownFailure,
    /// A service had died, or the run was interrupted.
    Skip,
}

/// One thing that was not as the suite expected.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Mismatch {
    /// The suite's line that was not met, and its text.
    pub line: u32,
    pub source: String,
    /// Such as "the answer".
    pub what: String,
    pub expected: String,
    pub actual: String,
    #[serde(skip)]
    pub exit: Exit,
}

/// The end of a service's log, and where all of it is.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Log")]
pub struct ServiceLog {
    pub service: String,
    pub path: String,
    pub tail: String,
}

impl Mismatch {
    /// Records that `what` was not as expected. The runner adds the text of the line later.
    pub(crate) fn new(
        line: u32,
        what: impl Into<String>,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) -> Self {
        Self {
            line,
            source: String::new(),
            what: what.into(),
            expected: expected.into(),
            actual: actual.into(),
            exit: Exit::Failed,
        }
    }

    /// Says in one sentence what was not as expected.
    pub fn described(&self) -> String {
        format!(
            "{}: expected {}, but got {}",
            self.what, self.expected, self.actual
        )
    }

    /// Sets the exit code that this mismatch causes, which is at least [`Exit::Failed`].
    pub(crate) fn with_exit(self, exit: Exit) -> Self {
        Self {
            exit: exit.max(Exit::Failed),
            ..self
        }
    }
}

impl CaseResult {
    /// Returns the case's name, followed by its variant if it has one.
    pub fn title(&self) -> String {
        match &self.variant {
            Some(variant) => format!("{} [{variant}]", self.name),
            None => self.name.clone(),
        }
    }
}

impl RecordingReport {
    /// Says what was recorded, or which files went unused. Returns `None` if all were used.
    pub fn described(&self) -> Option<String> {
        let Self {
            service, folder, ..
        } = self;
        if let Some(changes) = &self.recorded {
            let calls = count_of(changes.written + changes.unchanged, "call");
            return Some(format!(
                "recorded {calls} to {service} in {folder}: {} written, {} unchanged, {} removed",
                changes.written, changes.unchanged, changes.removed
            ));
        }
        let unused = count_of(self.unused.len(), "recording");
        (!self.unused.is_empty()).then(|| format!("{unused} of {service} in {folder} went unused"))
    }
}

impl TestReport {
    /// Counts the cases with this outcome.
    pub fn count(&self, outcome: CaseOutcome) -> usize {
        self.cases
            .iter()
            .filter(|case| case.outcome == outcome)
            .count()
    }

    /// Sums up the outcomes, such as "12 passed, 1 failed".
    pub fn tally(&self) -> String {
        let mut counts = vec![format!("{} passed", self.count(CaseOutcome::Pass))];
        for (outcome, label) in [
            (CaseOutcome::Fail, "failed"),
            (CaseOutcome::KnownFailure, "known to fail"),
            (CaseOutcome::Skip, "skipped"),
        ] {
            let count = self.count(outcome);
            if count > 0 {
                counts.push(format!("{count} {label}"));
            }
        }
        counts.join(", ")
    }

    /// Returns the exit code of the run, which is the worst that any failure causes.
    pub fn exit(&self) -> Exit {
        let failed_cases = self
            .cases
            .iter()
            .filter(|case| case.outcome == CaseOutcome::Fail);
        let failures = failed_cases.flat_map(|case| &case.failures);
        match failures.map(|failure| failure.exit).max() {
            Some(worst) => worst,
            None if self.passed => Exit::Passed,
            None => Exit::Failed,
        }
    }
}

/// Puts a text in quotes for a mismatch or a note, and shortens it if it is long.
pub(crate) fn quoted(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_QUOTE);
    let ellipsis = if end < text.len() { "…" } else { "" };
    format!("\"{}{ellipsis}\"", &text[..end])
}
