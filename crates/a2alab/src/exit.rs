//! Exit codes. They are a contract, and with several runs the highest wins.

use a2alab_check::report::Run;
use a2alab_wire::capture::Ending;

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
        let by_ending = match run.error.as_ref().map(|failure| failure.kind) {
            Some(Ending::Interrupted) => Self::Interrupted,
            Some(Ending::TimedOut) => Self::TimedOut,
            Some(Ending::TooLarge) => Self::Usage,
            Some(_) => Self::Unreachable,
            None if run.details.refuses_credentials => Self::CredentialsRefused,
            None => Self::Passed,
        };
        by_ending.max(Self::of_saved(run))
    }
}
