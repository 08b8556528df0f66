//! The library's one error type.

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
    /// Makes an error. Credentials in `message` are masked.
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Display, help: impl Display) -> Self {
        Self {
            kind,
            message: a2alab_check::masked(&message.to_string()),
            help: help.to_string(),
        }
    }

    pub(crate) fn unsupported(message: impl Display, help: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message, help)
    }

    /// Returns the error for a reply that is not what was `expected`, such as "a task".
    pub(crate) fn unexpected_reply(expected: &str) -> Self {
        Self::new(
            ErrorKind::Failed,
            format_args!("the agent's reply is not {expected}"),
            "check that the address is the agent's, and that its card names the right version",
        )
    }

    pub(crate) fn unknown_task(id: &str) -> Self {
        Self::new(
            ErrorKind::NotFound,
            format_args!("the agent has no task \"{id}\""),
            "check the id with `a2alab task list`; an agent that restarts may forget its tasks",
        )
    }

    /// Returns the error of an exchange that broke off or was refused, if it did or was.
    pub(crate) fn from_run(run: &Run) -> Option<Self> {
        Self::from_failure(run).or_else(|| Self::from_refusal(run))
    }

    /// Returns the error of an exchange that broke off, as by a timeout or a failed connection.
    pub(crate) fn from_failure(run: &Run) -> Option<Self> {
        let failure = run.error.as_ref()?;
        let kind = match failure.kind {
            Ending::TimedOut => ErrorKind::TimedOut,
            Ending::CredentialsRefused => ErrorKind::CredentialsRefused,
            Ending::TooLarge => ErrorKind::InvalidInput,
            Ending::Undecodable => ErrorKind::Failed,
            _ => ErrorKind::Unreachable,
        };
        Some(Self::new(kind, &failure.message, &failure.help))
    }

    /// Returns the error of a response that holds no reply, such as an HTTP or JSON-RPC error.
    pub(crate) fn from_refusal(run: &Run) -> Option<Self> {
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

    /// Returns the kind of error, for a program to match on.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Returns the next step to try, worded for the command line.
    pub fn help(&self) -> &str {
        &self.help
    }
}
