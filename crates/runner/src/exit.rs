//! Exit codes. They are a contract, and with several runs the highest wins.

use a2alab_capture::Ending;
use a2alab_check::report::Run;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Passed = 0,
    Failed = 1,
    /// Wrong usage, or input that cannot be read or is past a limit.
    Usage = 2,
    Unreachable = 3,
    CredentialsRefused = 4,
    TimedOut = 5,
    Interrupted = 130,
}

impl Exit {
    /// A saved run has only a verdict: codes from 3 up are about this very invocation.
    pub fn of_saved(run: &Run) -> Self {
        match run.passed() {
            _ if run.details.past_limit => Self::Usage,
            true => Self::Passed,
            false => Self::Failed,
        }
    }

    pub fn of_live(run: &Run) -> Self {
        let by_ending = match &run.error {
            Some(failure) => Self::of_ending(failure.kind),
            None if run.details.refuses_credentials => Self::CredentialsRefused,
            None => Self::Passed,
        };
        by_ending.max(Self::of_saved(run))
    }

    pub fn of_ending(ending: Ending) -> Self {
        BY_ENDING
            .iter()
            .find(|(known, _)| *known == ending)
            .map_or(Self::Unreachable, |(_, exit)| *exit)
    }

    pub fn as_ending(self) -> Ending {
        BY_ENDING
            .iter()
            .find(|(_, exit)| *exit == self)
            .map_or(Ending::Unreachable, |(ending, _)| *ending)
    }
}

const BY_ENDING: [(Ending, Exit); 4] = [
    (Ending::Interrupted, Exit::Interrupted),
    (Ending::TimedOut, Exit::TimedOut),
    (Ending::CredentialsRefused, Exit::CredentialsRefused),
    (Ending::TooLarge, Exit::Usage),
];
