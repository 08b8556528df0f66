//! What the rules say of an exchange.

use a2alab_check::report;
use a2alab_check::report::Run;
use a2alab_wire::state::State as WireState;
use schemars::JsonSchema;
use serde::Serialize;

use super::task::State;

/// What the rules say of one exchange.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// No finding is an error, and the exchange ran its course.
    pub passed: bool,
    /// The text that a user ends up with, with credentials masked.
    pub answer: String,
    /// The task's last state, or `None` if there was no task.
    pub state: Option<State>,
    /// What the rules found, errors first.
    pub findings: Vec<Finding>,
}

/// A fault that a rule found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's id, such as `duplicate-answer`. `a2alab explain` has a page on each.
    pub rule: String,
    /// How bad it is.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// The event that first showed it, counted from 1.
    pub event: Option<u32>,
}

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Advice.
    Note,
    /// Some users or clients get something wrong.
    Warning,
    /// A user or an official client gets something wrong.
    Error,
}

impl Verdict {
    #[doc(hidden)]
    pub fn of(run: Run) -> Self {
        Self {
            passed: run.passed(),
            state: run
                .state
                .as_deref()
                .map(|name| State::of(WireState::from_name(name))),
            findings: Finding::all_in(&run),
            answer: run.answer,
        }
    }
}

impl Finding {
    pub(super) fn all_in(run: &Run) -> Vec<Self> {
        run.findings
            .iter()
            .map(|finding| Self {
                rule: finding.rule.to_owned(),
                severity: Severity::from_internal(finding.severity),
                message: finding.message.clone(),
                event: finding.event,
            })
            .collect()
    }
}

impl Severity {
    pub(super) fn from_internal(severity: report::Severity) -> Self {
        match severity {
            report::Severity::Note => Self::Note,
            report::Severity::Warning => Self::Warning,
            report::Severity::Error => Self::Error,
        }
    }
}
