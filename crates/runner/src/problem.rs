//! What stops a command: a cause and a next step.

use std::fmt::Display;
use std::io;
use std::path::Path;

use a2alab_check::report::Run;
use a2alab_client::api::{Error, ErrorKind, Reply, State};

use crate::Exit;

#[derive(Debug)]
pub struct Problem {
    pub message: String,
    pub help: String,
    pub exit: Exit,
    /// The message without what it tells of a file, for a reader who may not be allowed to see that.
    pub unquoted: Option<String>,
}

impl Problem {
    pub fn new(message: impl Display, help: impl Display) -> Self {
        Self {
            message: message.to_string(),
            help: help.to_string(),
            exit: Exit::Usage,
            unquoted: None,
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
        Self::new("interrupted", "run it again to finish").exiting(Exit::Interrupted)
    }

    /// Why a live run gave no usable reply.
    pub fn of_run(run: &Run) -> Self {
        let failure = run
            .error
            .as_ref()
            .map(|failure| Self::new(&failure.message, &failure.help));
        let finding = || {
            run.findings
                .first()
                .map(|finding| Self::new(&finding.message, &finding.fix))
        };
        let unknown = || Self::new("it gave no usable reply", "`a2alab trace` shows why");
        failure
            .or_else(finding)
            .unwrap_or_else(unknown)
            .exiting(Exit::of_live(run))
    }

    pub fn exiting(self, exit: Exit) -> Self {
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

    /// Says which of several things it concerns.
    pub fn about(self, subject: impl Display) -> Self {
        Self {
            message: format!("{subject}: {}", self.message),
            ..self
        }
    }

    pub fn without_quotes(self) -> Self {
        Self {
            message: self.unquoted.unwrap_or(self.message),
            unquoted: None,
            ..self
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::new(&error, error.help()).exiting(match error.kind() {
            ErrorKind::InvalidInput => Exit::Usage,
            ErrorKind::Unreachable => Exit::Unreachable,
            ErrorKind::CredentialsRefused => Exit::CredentialsRefused,
            ErrorKind::TimedOut => Exit::TimedOut,
            _ => Exit::Failed,
        })
    }
}

/// Why a reply is no answer, if it is none.
pub fn shortfall(reply: &Reply) -> Option<Problem> {
    let help = "`a2alab trace` shows the stream and what is wrong with it";
    let message = match (reply.state, &reply.status_message) {
        (Some(state), Some(reason)) if state.went_wrong() => format!("{}: {reason}", ended(state)),
        (Some(state), None) if state.went_wrong() => ended(state),
        _ if reply.answer.trim().is_empty()
            && reply.attachments.is_empty()
            && reply.status_message.is_none() =>
        {
            format!(
                "no answer came{}",
                reply
                    .state
                    .map(|state| format!(": the task is {state}"))
                    .unwrap_or_default()
            )
        }
        _ => return None,
    };
    Some(Problem::new(a2alab_check::masked(&message), help).exiting(Exit::Failed))
}

fn ended(state: State) -> String {
    if state == State::Failed {
        "the task failed".to_owned()
    } else {
        format!("the task was {state}")
    }
}
