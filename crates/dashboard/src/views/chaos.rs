//! A report of `chaos`: a grid of calls by faults for each case.

use a2alab_chaos::report::{ChaosCase, ChaosReport, Trial};
use a2alab_report::sheet::{Tone, trial_facts};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub(crate) struct ChaosView {
    passed: bool,
    tally: String,
    notes: Vec<String>,
    grids: Vec<GridView>,
}

/// The trials of one case.
#[derive(Serialize, JsonSchema)]
struct GridView {
    case: String,
    suite: String,
    /// Why the case was not tried.
    failure: Option<String>,
    calls: Vec<CallHeading>,
    rows: Vec<FaultRow>,
}

#[derive(Serialize, JsonSchema)]
struct CallHeading {
    label: String,
    caller: String,
    asked: String,
}

#[derive(Serialize, JsonSchema)]
struct FaultRow {
    fault: &'static str,
    described: &'static str,
    /// One for each call. It is null where the fault does not fit.
    cells: Vec<Option<TrialView>>,
}

#[derive(Serialize, JsonSchema)]
struct TrialView {
    title: String,
    outcome: String,
    tone: Tone,
    detail: String,
    facts: Vec<TrialFact>,
}

#[derive(Serialize, JsonSchema)]
struct TrialFact {
    label: &'static str,
    text: String,
}

impl ChaosView {
    pub fn of(report: &ChaosReport) -> Self {
        Self {
            passed: report.passed,
            tally: report.tally(),
            notes: report.notes.clone(),
            grids: report
                .cases
                .iter()
                .map(|case| GridView::of(report, case))
                .collect(),
        }
    }
}

impl GridView {
    fn of(report: &ChaosReport, case: &ChaosCase) -> Self {
        let grid = report.grid(case);
        let calls = grid.calls.iter().map(|call| CallHeading {
            label: call.label(),
            caller: call.caller.clone(),
            asked: call.asked.clone(),
        });
        let rows = grid.rows.iter().map(|(fault, trials)| FaultRow {
            fault: fault.name(),
            described: fault.described(),
            cells: trials
                .iter()
                .map(|trial| trial.map(TrialView::of))
                .collect(),
        });
        Self {
            case: case.case.clone(),
            suite: case.suite.clone(),
            failure: case.failure.clone(),
            calls: calls.collect(),
            rows: rows.collect(),
        }
    }
}

impl TrialView {
    fn of(trial: &Trial) -> Self {
        let facts = trial_facts(trial).into_iter();
        Self {
            title: trial.title(),
            outcome: trial.outcome_label(),
            tone: trial.level.into(),
            detail: trial.detail.clone(),
            facts: facts
                .map(|(label, text)| TrialFact { label, text })
                .collect(),
        }
    }
}
