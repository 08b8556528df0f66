//! The error that stops a command: a cause, a next step and an exit code.

use std::fmt::Display;
use std::io;
use std::path::Path;

use a2alab_check::report::{Failure, Run};
use a2alab_check::rules::framing::limit_exceeded;
use a2alab_client::api::{Error, ErrorKind, Reply, State};

use crate::Exit;

/// An error as the user sees it.
#[derive(Debug)]
pub struct Problem {
    pub message: String,
    /// What the user can do about it.
    pub help: String,
    pub exit: Exit,
    /// The message without its quotation from a file, for a reader who may not be allowed to see
    /// the file's contents.
    pub message_without_contents: Option<String>,
}

impl Problem {
    /// A problem that exits with [`Exit::Usage`].
    pub fn new(message: impl Display, help: impl Display) -> Self {
        Self {
            message: message.to_string(),
            help: help.to_string(),
            exit: Exit::Usage,
            message_without_contents: None,
        }
    }

    pub fn cannot_read(path: &Path, error: &io::Error) -> Self {
        let help = match error.kind() {
            io::ErrorKind::IsADirectory => "name the files in it",
            io::ErrorKind::PermissionDenied => {
                "check who owns the file: a capture is readable only by its owner"
            }
            _ => "check the path",
        };
        Self::new(
            format_args!("cannot read {}: {error}", path.display()),
            help,
        )
    }

    pub fn cannot_write(path: &Path, error: &io::Error) -> Self {
        let help = "check that its folder exists, may be written to and has room";
        Self::new(
            format_args!("cannot write {}: {error}", path.display()),
            help,
        )
    }

    pub fn interrupted() -> Self {
        Self::new("interrupted", "run it again to finish").with_exit(Exit::Interrupted)
    }

    /// Explains why a live run gave no usable reply: its error, or else its first finding.
    pub fn of_run(run: &Run) -> Self {
        // A limit is what stopped the run, whatever was found before it.
        let limit = run
            .findings
            .iter()
            .find(|finding| finding.is(&limit_exceeded::RULE));
        let problem = if let Some(failure) = &run.error {
            Self::from(failure)
        } else if let Some(finding) = limit.or(run.findings.first()) {
            Self::new(&finding.message, &finding.fix)
        } else {
            Self::new("it gave no usable reply", "`a2alab trace` shows why")
        };
        problem.with_exit(Exit::of_live(run))
    }

    /// Sets the exit code.
    pub fn with_exit(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    pub fn cannot_listen(host: &str, port: u16, error: &io::Error) -> Self {
        let help = match error.kind() {
            io::ErrorKind::AddrInUse | io::ErrorKind::PermissionDenied => {
                "choose another --port, or 0 for any free one"
            }
            _ => "give --host an address of this machine",
        };
        Self::new(
            format_args!("cannot listen on {host}:{port}: {error}"),
            help,
        )
    }

    /// Prefixes the message with `subject`, to say which of several things it concerns.
    pub fn with_subject(self, subject: impl Display) -> Self {
        Self {
            message: format!("{subject}: {}", self.message),
            ..self
        }
    }

    /// Removes from the message what it quotes of a file.
    pub fn without_file_contents(self) -> Self {
        Self {
            message: self.message_without_contents.unwrap_or(self.message),
            message_without_contents: None,
            ..self
        }
    }
}

impl From<&Failure> for Problem {
    fn from(failure: &Failure) -> Self {
        Self::new(&failure.message, &failure.help)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let exit = match error.kind() {
            ErrorKind::InvalidInput => Exit::Usage,
            ErrorKind::Unreachable => Exit::Unreachable,
            ErrorKind::CredentialsRefused => Exit::CredentialsRefused,
            ErrorKind::TimedOut => Exit::TimedOut,
            _ => Exit::Failed,
        };
        Self::new(&error, error.help()).with_exit(exit)
    }
}

/// The problem with a reply that is no answer: its task went wrong, or it is empty.
pub fn reply_problem(reply: &Reply) -> Option<Problem> {
    let help = "`a2alab trace` shows the stream and what is wrong with it";
    let is_empty = reply.answer.trim().is_empty()
        && reply.attachments.is_empty()
        && reply.status_message.is_none();
    let message = match (reply.state, &reply.status_message) {
        (Some(state), Some(reason)) if state.is_unsuccessful() => {
            format!("{}: {reason}", describe_bad_ending(state))
        }
        (Some(state), None) if state.is_unsuccessful() => describe_bad_ending(state),
        (Some(state), _) if is_empty => format!("no answer came: the task is {state}"),
        (None, _) if is_empty => "no answer came".to_owned(),
        _ => return None,
    };
    Some(Problem::new(a2alab_check::masked(&message), help).with_exit(Exit::Failed))
}

fn describe_bad_ending(state: State) -> String {
    if state == State::Failed {
        "the task failed".to_owned()
    } else {
        format!("the task was {state}")
    }
}
