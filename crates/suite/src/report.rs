//! What the suites came to. What is serialised here is the JSON contract.

use a2alab_check::report::Millis;
use a2alab_runner::Exit;
use schemars::JsonSchema;
use serde::Serialize;

/// What `test` found.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct TestReport {
    /// No case failed, and none was skipped.
    pub passed: bool,
    /// One for each case in each variant, and one for each service that would not start.
    pub cases: Vec<CaseResult>,
    /// The folder with the captures and logs, if any are kept.
    pub kept: Option<String>,
}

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
    pub logs: Vec<Log>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CaseOutcome {
    Pass,
    Fail,
    KnownFailure,
    /// A service had died, or the run was interrupted.
    Skip,
}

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

#[derive(Debug, Serialize, JsonSchema)]
pub struct Log {
    pub service: String,
    pub path: String,
    pub tail: String,
}

impl Mismatch {
    pub fn new(
        line: u32,
        what: impl Into<String>,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) -> Self {
        let (what, expected, actual) = (what.into(), expected.into(), actual.into());
        Self {
            line,
            source: String::new(),
            what,
            expected,
            actual,
            exit: Exit::Failed,
        }
    }

    pub fn exiting(self, exit: Exit) -> Self {
        Self {
            exit: exit.max(Exit::Failed),
            ..self
        }
    }
}

impl CaseResult {
    pub fn title(&self) -> String {
        self.variant.as_ref().map_or(self.name.clone(), |variant| {
            format!("{} [{variant}]", self.name)
        })
    }
}

impl TestReport {
    pub fn count(&self, outcome: CaseOutcome) -> usize {
        self.cases
            .iter()
            .filter(|case| case.outcome == outcome)
            .count()
    }

    /// Such as "12 passed, 1 failed".
    pub fn tally(&self) -> String {
        let others = [
            (CaseOutcome::Fail, "failed"),
            (CaseOutcome::KnownFailure, "known to fail"),
            (CaseOutcome::Skip, "skipped"),
        ];
        let others = others
            .into_iter()
            .filter(|(outcome, _)| self.count(*outcome) > 0);
        let counts = [(CaseOutcome::Pass, "passed")].into_iter().chain(others);
        counts
            .map(|(outcome, words)| format!("{} {words}", self.count(outcome)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn exit(&self) -> Exit {
        let failed = self
            .cases
            .iter()
            .filter(|case| case.outcome == CaseOutcome::Fail);
        let worst = failed
            .flat_map(|case| &case.failures)
            .map(|failure| failure.exit)
            .max();
        worst.unwrap_or(if self.passed {
            Exit::Passed
        } else {
            Exit::Failed
        })
    }
}
