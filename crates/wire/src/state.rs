//! Task states, and their spelling in each version.

use std::fmt;

use crate::a2a::JsonEncoding;

/// The state of a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    Submitted,
    Working,
    InputRequired,
    AuthRequired,
    Completed,
    Failed,
    Canceled,
    Rejected,
    /// `unknown`, unspecified, or a name in no version's list.
    #[default]
    Unknown,
}

/// How the 0.3 proto spells the canceled state. 1.0 has one L.
pub const CANCELLED_IN_0_3: &str = "TASK_STATE_CANCELLED";

/// Each state with its names in 0.3 and in proto-JSON, in the order of the proto enum's numbers.
const SPELLINGS: [(State, &str, &str); 9] = [
    (State::Unknown, "unknown", "TASK_STATE_UNSPECIFIED"),
    (State::Submitted, "submitted", "TASK_STATE_SUBMITTED"),
    (State::Working, "working", "TASK_STATE_WORKING"),
    (State::Completed, "completed", "TASK_STATE_COMPLETED"),
    (State::Failed, "failed", "TASK_STATE_FAILED"),
    (State::Canceled, "canceled", "TASK_STATE_CANCELED"),
    (
        State::InputRequired,
        "input-required",
        "TASK_STATE_INPUT_REQUIRED",
    ),
    (State::Rejected, "rejected", "TASK_STATE_REJECTED"),
    (
        State::AuthRequired,
        "auth-required",
        "TASK_STATE_AUTH_REQUIRED",
    ),
];

impl State {
    pub fn from_name(name: &str) -> Self {
        let name = if name == CANCELLED_IN_0_3 {
            "canceled"
        } else {
            name
        };
        SPELLINGS
            .iter()
            .find(|(_, plain, proto)| name == *plain || name == *proto)
            .map_or(Self::Unknown, |row| row.0)
    }

    pub fn from_number(number: usize) -> Self {
        SPELLINGS.get(number).map_or(Self::Unknown, |row| row.0)
    }

    /// The 0.3 spelling, which reports use for every version.
    pub fn name(self) -> &'static str {
        self.spelled(JsonEncoding::Tagged)
    }

    pub fn spelled(self, encoding: JsonEncoding) -> &'static str {
        let (_, plain, proto) = SPELLINGS
            .iter()
            .find(|row| row.0 == self)
            .unwrap_or(&SPELLINGS[0]);
        match (encoding, self) {
            (JsonEncoding::Tagged, _) => plain,
            (JsonEncoding::Proto03, Self::Canceled) => CANCELLED_IN_0_3,
            _ => proto,
        }
    }

    pub fn is_terminal(self) -> bool {
        matches!(
            self,
            Self::Completed | Self::Failed | Self::Canceled | Self::Rejected
        )
    }

    /// Whether the task waits for the user.
    pub fn is_interrupted(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }

    /// Whether a stream may end in this state.
    pub fn ends_turn(self) -> bool {
        self.is_terminal() || self.is_interrupted()
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Rejected)
    }

    /// Whether the task is over without having completed.
    pub fn is_unsuccessful(self) -> bool {
        self.is_terminal() && self != Self::Completed
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
