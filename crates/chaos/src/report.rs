//! The results of trials. These types define the JSON that `a2alab chaos` writes.

use a2alab_check::count_of;
use a2alab_check::trial::{Outcome, TriesAt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fault::Fault;

/// What `chaos` found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChaosReport {
    /// Every case could be tried, some trial was, and none has the level `error`.
    pub passed: bool,
    pub cases: Vec<ChaosCase>,
    /// In the order of the cases, of their calls, and of the faults.
    pub trials: Vec<Trial>,
    pub notes: Vec<String>,
    /// The folder with the captures and logs, if any are kept.
    pub kept: Option<String>,
}

/// One case in one variant, as it ran untouched.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChaosCase {
    /// The suite's file, or the agent's address.
    pub suite: String,
    /// The case's line in the suite. Null if there is no suite.
    pub line: Option<u32>,
    /// The case's name and variant, or the message.
    pub case: String,
    /// Its calls to models, tools and peers, in the order in which they began.
    pub calls: Vec<ChaosCall>,
    /// Why it has no trials.
    pub failure: Option<String>,
}

/// A call of an untouched run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChaosCall {
    pub service: String,
    /// Its number among the case's calls to that service, from 1.
    pub call: usize,
    /// The service that made it.
    pub caller: String,
    /// What it asked, in a few words.
    pub asked: String,
}

/// One run of a case, with one fault in one call.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    pub suite: String,
    pub case: String,
    pub service: String,
    pub call: usize,
    pub fault: Fault,
    pub outcome: Outcome,
    pub level: Level,
    pub detail: String,
    /// The reason that the suite gives for accepting the outcome.
    pub accepted: Option<String>,
    /// The state in which the task was last seen.
    pub state: Option<String>,
    /// The start of the answer that the user got.
    pub answer: String,
    /// The message of the last status, such as why the task failed.
    pub status_message: Option<String>,
    /// Null if the agent did well.
    pub fix: Option<String>,
    /// The tries at each service on the way to the broken call, from the top down.
    pub tries: Vec<TriesAt>,
    /// The time from the broken reply to the next try. Null if there was none.
    pub waited_ms: Option<u64>,
    /// For `rate-limit`, whether the next try waited for `Retry-After`. Null if there was none.
    pub honored_retry_after: Option<bool>,
    /// The command that runs this trial alone.
    pub command: String,
    /// The trial's capture, if it is kept.
    pub capture: Option<String>,
}

/// How much a trial's outcome counts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "TrialLevel")]
pub enum Level {
    Pass,
    /// The trial was skipped, or the suite accepts its outcome.
    Note,
    Warning,
    Error,
}

impl Level {
    pub fn of(outcome: Outcome, fault: Fault) -> Self {
        match outcome {
            Outcome::Recovered | Outcome::Reported => Self::Pass,
            Outcome::Skipped => Self::Note,
            Outcome::ToolRepeated => Self::Warning,
            // An agent may rightly wait longer for a silent service than a trial does.
            Outcome::Hung if fault == Fault::Stall => Self::Warning,
            Outcome::FalseSuccess | Outcome::Leaked | Outcome::Hung | Outcome::Crashed => {
                Self::Error
            }
        }
    }
}

impl ChaosCall {
    /// Such as "model #2".
    pub fn label(&self) -> String {
        format!("{} #{}", self.service, self.call)
    }
}

impl Trial {
    /// Such as "partial-eof in model #2".
    pub fn title(&self) -> String {
        format!("{} in {} #{}", self.fault, self.service, self.call)
    }

    pub fn is_of(&self, case: &ChaosCase) -> bool {
        self.suite == case.suite && self.case == case.case
    }

    /// Returns its outcome as a cell of the grid has it.
    pub fn outcome_label(&self) -> String {
        let accepted = if self.accepted.is_some() {
            " (accepted)"
        } else {
            ""
        };
        format!("{}{accepted}", self.outcome.name())
    }

    /// Says what the user got, in one line.
    pub fn user_got(&self) -> String {
        let mut parts = Vec::from_iter(self.state.clone());
        parts.push(match self.answer.as_str() {
            "" => "no answer".to_owned(),
            answer => format!("\"{answer}\""),
        });
        parts.extend(
            self.status_message
                .iter()
                .map(|message| format!("with the status \"{message}\"")),
        );
        parts.join(", ")
    }
}

impl ChaosReport {
    /// Sums up the outcomes, such as "27 trials: 20 recovered, 7 false-success".
    pub fn tally(&self) -> String {
        let mut counts = Vec::new();
        for outcome in Outcome::ALL {
            let trials = self.trials.iter().filter(|trial| trial.outcome == outcome);
            let accepted = trials
                .clone()
                .filter(|trial| trial.accepted.is_some())
                .count();
            match (trials.count(), accepted) {
                (0, _) => {}
                (count, 0) => counts.push(format!("{count} {}", outcome.name())),
                (count, _) => {
                    counts.push(format!("{count} {} ({accepted} accepted)", outcome.name()))
                }
            }
        }
        let mut tally = count_of(self.trials.len(), "trial");
        if !counts.is_empty() {
            tally += &format!(": {}", counts.join(", "));
        }
        let untried = self
            .cases
            .iter()
            .filter(|case| case.failure.is_some())
            .count();
        if untried > 0 {
            tally += &format!("; {} could not be tried", count_of(untried, "case"));
        }
        tally
    }

    /// Returns whether the results amount to a pass.
    pub fn holds(&self) -> bool {
        self.cases.iter().all(|case| case.failure.is_none())
            && self.trials.iter().all(|trial| trial.level != Level::Error)
            && self
                .trials
                .iter()
                .any(|trial| trial.outcome != Outcome::Skipped)
    }

    /// Lays out the trials of one case: a row for each fault, and in it a cell for each call.
    pub fn grid<'a>(&'a self, case: &'a ChaosCase) -> Grid<'a> {
        let trials: Vec<_> = self
            .trials
            .iter()
            .filter(|trial| trial.is_of(case))
            .collect();
        let is_in = |trial: &Trial, call: &ChaosCall| {
            trial.service == call.service && trial.call == call.call
        };
        let calls = case.calls.iter();
        let calls: Vec<_> = calls
            .filter(|call| trials.iter().any(|trial| is_in(trial, call)))
            .collect();
        let mut rows = Vec::new();
        for fault in Fault::ALL {
            let cell = |call: &&ChaosCall| {
                let mut trials = trials.iter().copied();
                trials.find(|trial| trial.fault == fault && is_in(trial, call))
            };
            let cells: Vec<_> = calls.iter().map(cell).collect();
            if cells.iter().any(Option::is_some) {
                rows.push((fault, cells));
            }
        }
        Grid { calls, rows }
    }
}

/// The trials of one case. A cell is empty where the fault does not fit the call.
pub struct Grid<'a> {
    pub calls: Vec<&'a ChaosCall>,
    pub rows: Vec<(Fault, Vec<Option<&'a Trial>>)>,
}
