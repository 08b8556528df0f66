use std::fmt::Display;

use a2alab_capture::Ending;
use a2alab_check::report::Run;

/// Why something could not be done, and what to try next.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    help: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument is wrong, or input cannot be read or is past a limit.
    InvalidInput,
    /// No connection could be made. Name look-up and TLS count here.
    Unreachable,
    /// The agent wants a credential, or refused the one that it got.
    CredentialsRefused,
    /// The timeout ran out.
    TimedOut,
    /// The agent has no such task or operation.
    NotFound,
    /// The agent, or its protocol, cannot do this.
    Unsupported,
    /// The agent answered with some other error, or with something that cannot be read.
    Failed,
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Display, help: impl Display) -> Self {
        Self {
            kind,
            message: a2alab_check::masked(&message.to_string()),
            help: help.to_string(),
        }
    }

    #[doc(hidden)]
    pub fn unsupported(message: impl Display, help: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message, help)
    }

    /// Why the exchange could not run its course, if it could not.
    #[doc(hidden)]
    pub fn of_broken(run: &Run) -> Option<Self> {
        let failure = run.error.as_ref()?;
        let kind = match failure.kind {
            Ending::TimedOut => ErrorKind::TimedOut,
            Ending::CredentialsRefused => ErrorKind::CredentialsRefused,
            Ending::TooLarge => ErrorKind::InvalidInput,
            _ => ErrorKind::Unreachable,
        };
        Some(Self::new(kind, &failure.message, &failure.help))
    }

    /// The error that says why a response is no reply, if it is none.
    #[doc(hidden)]
    pub fn of_refused(run: &Run) -> Option<Self> {
        let refusal = run.details.refusal.as_ref()?;
        let kind = if run.details.refuses_credentials {
            ErrorKind::CredentialsRefused
        } else if run.details.past_limit {
            ErrorKind::InvalidInput
        } else {
            ErrorKind::Failed
        };
        Some(Self::new(kind, &refusal.message, &refusal.help))
    }

    /// For a program to match on.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The next step, worded for the command line.
    pub fn help(&self) -> &str {
        &self.help
    }
}
