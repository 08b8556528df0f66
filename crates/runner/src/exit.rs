//! The exit codes, which scripts depend on.

use a2alab_capture::Ending;
use a2alab_check::report::Run;

/// The exit code of a command. With several runs, the highest code wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Passed = 0,
    Failed = 1,
    /// The usage is wrong, or an input cannot be read or is past a limit.
    Usage = 2,
    Unreachable = 3,
    CredentialsRefused = 4,
    TimedOut = 5,
    Interrupted = 130,
}

impl Exit {
    /// [`Self::Passed`] if `passed`, and otherwise [`Self::Failed`].
    pub fn passed_if(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }

    /// Says what the code stands for.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Passed => "nothing failed",
            Self::Failed => "a check did not pass",
            Self::Usage => "the command could not do all that was asked",
            Self::Unreachable => "the agent is unreachable",
            Self::CredentialsRefused => "the credentials were refused",
            Self::TimedOut => "the time ran out",
            Self::Interrupted => "the run was interrupted",
        }
    }

    /// The code for a run that was read from a file. It reflects only the verdict, since codes from
    /// 3 up describe this invocation.
    pub fn of_saved(run: &Run) -> Self {
        if run.details.past_limit {
            Self::Usage
        } else {
            Self::passed_if(run.passed())
        }
    }

    /// The code for a run that this invocation made: the worse of its ending and its verdict.
    pub fn of_live(run: &Run) -> Self {
        let by_ending = match &run.error {
            Some(failure) => Self::of_ending(failure.kind),
            None if run.details.refuses_credentials => Self::CredentialsRefused,
            None => Self::Passed,
        };
        by_ending.max(Self::of_saved(run))
    }

    /// The code for an exchange that failed with `ending`.
    pub fn of_ending(ending: Ending) -> Self {
        if ending == Ending::Undecodable {
            return Self::Failed;
        }
        BY_ENDING
            .iter()
            .find(|(known, _)| *known == ending)
            .map_or(Self::Unreachable, |(_, exit)| *exit)
    }

    /// The ending that this code stands for: the inverse of [`Self::of_ending`].
    pub fn as_ending(self) -> Ending {
        BY_ENDING
            .iter()
            .find(|(_, exit)| *exit == self)
            .map_or(Ending::Unreachable, |(ending, _)| *ending)
    }
}

/// The endings that have a code of their own. Every other one counts as unreachable.
const BY_ENDING: [(Ending, Exit); 4] = [
    (Ending::Interrupted, Exit::Interrupted),
    (Ending::TimedOut, Exit::TimedOut),
    (Ending::CredentialsRefused, Exit::CredentialsRefused),
    (Ending::TooLarge, Exit::Usage),
];
