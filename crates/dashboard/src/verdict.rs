//! The verdict on a finished exchange, alone or beside the others.

use std::cmp::Reverse;

use a2alab_check::report::{Finding, Run, RunOutcome, Severity};
use a2alab_check::traces::Trace;
use a2alab_report::sheet::Tone;
use schemars::JsonSchema;
use serde::Serialize;

use crate::id::Id;
use crate::time::millis;

/// What `check` says of one exchange. It names other runs by id, since their indexes shift.
#[derive(Clone, PartialEq)]
pub(crate) struct Verdict {
    pub brief: RunVerdict,
    pub findings: Vec<Finding>,
    /// For each finding, the other run in which its fault began.
    pub origins: Vec<Option<Id>>,
    /// The run that caused this one.
    pub parent: Option<Id>,
    /// Its caller dealt with whatever went wrong.
    pub is_excused: bool,
}

/// What a list says of a run that is over.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Outcome")]
pub(crate) struct RunVerdict {
    tone: Tone,
    /// `passed`, `failed`, `interrupted` or `canceled`.
    word: &'static str,
    /// Such as "2 errors, 1 warning".
    tally: String,
    /// Those that gave an error or a warning, the most severe first.
    rules: Vec<&'static str>,
    state: Option<String>,
    total_ms: Option<f64>,
}

impl Verdict {
    /// `other_id` gives the id of the run at an index, unless that is `run` itself.
    pub fn of(run: &Run, other_id: impl Fn(usize) -> Option<Id>) -> Self {
        let mut findings = run.findings.clone();
        let origins = findings
            .iter_mut()
            .map(|finding| finding.origin_index.take().and_then(&other_id))
            .collect();
        Self {
            brief: RunVerdict::new(run, run.outcome(), run.findings.iter()),
            findings,
            origins,
            parent: run.parent.and_then(other_id),
            is_excused: run.details.is_excused,
        }
    }
}

impl RunVerdict {
    /// The verdict on a request together with the calls that it caused.
    pub fn of_trace(trace: &Trace<'_>) -> Self {
        let outcome = match trace.root().outcome() {
            RunOutcome::Passed if !trace.passed() => RunOutcome::Failed,
            outcome => outcome,
        };
        let findings = trace.findings().map(|(finding, _)| finding);
        Self::new(trace.root(), outcome, findings)
    }

    /// Returns whether it has failed or has a warning.
    pub fn is_faulty(&self) -> bool {
        matches!(self.tone, Tone::Bad | Tone::Warning)
    }

    /// Says that the user canceled the task, unless there is a fault to report.
    pub fn after_cancel(self) -> Self {
        if self.is_faulty() {
            return self;
        }
        Self {
            tone: Tone::Quiet,
            word: "canceled",
            ..self
        }
    }

    fn new<'a>(
        run: &Run,
        outcome: RunOutcome,
        findings: impl Iterator<Item = &'a Finding>,
    ) -> Self {
        let mut findings: Vec<_> = findings.collect();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        let mut rules = Vec::new();
        for finding in &findings {
            if finding.severity > Severity::Note && !rules.contains(&finding.rule) {
                rules.push(finding.rule);
            }
        }
        let severities: Vec<_> = findings.iter().map(|finding| finding.severity).collect();
        let has_warning = severities.contains(&Severity::Warning);
        let tone = match outcome {
            RunOutcome::Failed => Tone::Bad,
            _ if severities.contains(&Severity::Error) => Tone::Bad,
            _ if has_warning => Tone::Warning,
            RunOutcome::Passed => Tone::Good,
            RunOutcome::Interrupted => Tone::Quiet,
        };
        let without_findings = if outcome == RunOutcome::Passed {
            "no findings"
        } else {
            "did not finish"
        };
        Self {
            tone,
            word: outcome.name(),
            tally: Severity::tally(severities.into_iter())
                .unwrap_or_else(|| without_findings.to_owned()),
            rules,
            state: run.state.clone(),
            total_ms: run.metrics.total.map(|total| millis(total.0)),
        }
    }
}
