//! Starts a service that is a command, and waits until it is ready.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use a2alab_check::seconds;
use a2alab_client::fetch_text;
use a2alab_http::Settings;
use a2alab_services::{NotReady, ProcessTree, READY_TIMEOUT, bypass_proxy};
use a2alab_wire::MIB;
use tokio::net::TcpStream;

use super::slot::{HOST, ServiceSlot};
use crate::file::{ReadyCheck, ServiceConfig};
use crate::variables::{VariableError, Variables};

const READY_REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// These are removed from the environment, since they lead a program out of its temporary home.
pub(crate) const HOME_VARIABLES: [&str; 4] = [
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
];

/// Why a service's command did not start.
#[derive(Debug, thiserror::Error)]
pub(super) enum CommandError {
    #[error(transparent)]
    Variable(#[from] VariableError),
    #[error("the command is empty")]
    Empty,
    #[error("its folder {} does not exist", .0.display())]
    MissingFolder(PathBuf),
    #[error("there is no program \"{0}\": give each word as an item of the list")]
    WordsNotSplit(String),
    #[error("cannot run \"{program}\": {source}")]
    Spawn { program: String, source: io::Error },
    #[error("it ended before it was ready ({0})")]
    Exited(ExitStatus),
    #[error("it was not ready after {}; it should listen on port {port}", seconds(*.timeout))]
    NotReady { timeout: Duration, port: u16 },
}

/// Runs the service's command, and returns once its `ready` check passes.
pub(super) async fn start(
    service: &ServiceConfig,
    slot: &ServiceSlot,
    suite_folder: &Path,
    variables: &Variables,
    is_replaying: bool,
) -> Result<ProcessTree, CommandError> {
    // After a restart, the output of the earlier process must not count as a sign of readiness.
    let log_start = slot.output.length();
    let mut process = spawn(service, slot, suite_folder, variables, is_replaying)?;
    let timeout = service.ready.timeout.map_or(READY_TIMEOUT, |pause| pause.0);
    let is_ready = async || is_ready(&service.ready, slot, log_start).await;
    match process.wait_until_ready(timeout, is_ready).await {
        Ok(()) => Ok(process),
        Err(NotReady::Exited(status)) => Err(CommandError::Exited(status)),
        Err(NotReady::TimedOut) => Err(CommandError::NotReady {
            timeout,
            port: slot.port,
        }),
    }
}

fn spawn(
    service: &ServiceConfig,
    slot: &ServiceSlot,
    suite_folder: &Path,
    variables: &Variables,
    is_replaying: bool,
) -> Result<ProcessTree, CommandError> {
    let mut words = Vec::new();
    for word in service.command.iter().flatten() {
        words.push(variables.fill(word)?);
    }
    let (program, arguments) = words.split_first().ok_or(CommandError::Empty)?;
    let cwd = match &service.cwd {
        Some(cwd) => variables.fill(cwd)?,
        None => String::new(),
    };
    let folder = suite_folder.join(cwd);
    if !folder.is_dir() {
        return Err(CommandError::MissingFolder(folder));
    }

    // Whether a relative program starts from `cwd` would otherwise depend on the system.
    let executable = if program.contains(std::path::is_separator) {
        folder.join(program)
    } else {
        PathBuf::from(program)
    };
    let mut command = Command::new(executable);
    command
        .args(arguments)
        .current_dir(&folder)
        .env("PORT", slot.port.to_string())
        .env("HOME", &slot.home)
        .env("USERPROFILE", &slot.home);
    for name in HOME_VARIABLES {
        command.env_remove(name);
    }
    bypass_proxy(&mut command);
    let replay_env = service.replay_env.iter().filter(|_| is_replaying);
    for (name, value) in service.env.iter().chain(replay_env) {
        command.env(name, variables.fill(value)?);
    }

    ProcessTree::start(command, &slot.output).map_err(|source| {
        let program = program.clone();
        if source.kind() == io::ErrorKind::NotFound && program.contains(' ') {
            CommandError::WordsNotSplit(program)
        } else {
            CommandError::Spawn { program, source }
        }
    })
}

/// Tries the `ready` check once. With neither `log` nor `http`, the port must take a connection.
async fn is_ready(ready: &ReadyCheck, slot: &ServiceSlot, log_start: u64) -> bool {
    if let Some(pattern) = &ready.log {
        let output = slot.output.unmasked(log_start, MIB as u64);
        if !pattern.0.is_match(&output) {
            return false;
        }
    }
    if let Some(path) = &ready.http {
        let url = format!("{}/{}", slot.url(), path.trim_start_matches('/'));
        let Ok(address) = url.parse() else {
            return false;
        };
        let settings = Settings {
            timeout: READY_REQUEST_TIMEOUT,
            ..Settings::new(address)
        };
        return fetch_text(settings).await.is_ok();
    }
    // A server that is told `localhost` may listen on `::1` alone.
    ready.log.is_some()
        || TcpStream::connect((HOST, slot.port)).await.is_ok()
        || TcpStream::connect(("::1", slot.port)).await.is_ok()
}
