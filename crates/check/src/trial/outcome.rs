//! The ways in which a trial can end.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How an agent bore a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "TrialOutcome")]
pub enum Outcome {
    /// The whole answer came after all.
    Recovered,
    /// The task failed, or the user or the model was told.
    Reported,
    /// The task completed as if nothing had gone wrong, though its answer had suffered.
    FalseSuccess,
    /// A stack trace, a credential or a provider's raw error reached the user as the answer.
    Leaked,
    /// A tool that had succeeded was run again.
    ToolRepeated,
    /// The turn did not end in time.
    Hung,
    /// The stream broke, a process ended, or the next untouched message failed.
    Crashed,
    /// The call was not made this time.
    Skipped,
}

impl Outcome {
    pub const ALL: [Self; 8] = [
        Self::Recovered,
        Self::Reported,
        Self::FalseSuccess,
        Self::Leaked,
        Self::ToolRepeated,
        Self::Hung,
        Self::Crashed,
        Self::Skipped,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Recovered => "recovered",
            Self::Reported => "reported",
            Self::FalseSuccess => "false-success",
            Self::Leaked => "leaked",
            Self::ToolRepeated => "tool-repeated",
            Self::Hung => "hung",
            Self::Crashed => "crashed",
            Self::Skipped => "skipped",
        }
    }
}
