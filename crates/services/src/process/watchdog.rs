//! A second process that kills a service if a2alab ends without doing so, as after SIGKILL or an
//! abort.
//!
//! The watchdog reads a pipe from a2alab. The system closes that pipe however a2alab ends.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::kill::ServiceProcesses;

/// The first argument that makes this program a watchdog. The service's marker follows it.
const WATCHDOG_ARGUMENT: &str = "--watch-service";

/// A running watchdog. Dropping it ends the watch, and kills no service.
pub(super) struct Watchdog(Child);

impl Watchdog {
    /// Starts the watchdog of the service that will have `marker`.
    pub fn start(marker: &str) -> io::Result<Self> {
        let mut command = Command::new(this_program()?);
        command
            .args([WATCHDOG_ARGUMENT, marker])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // A signal to a2alab's whole group must not reach it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.spawn().map(Self)
    }

    /// Tells the watchdog which process the service is.
    pub fn watch(&mut self, service: &Child) -> io::Result<()> {
        let pipe = self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        pipe.write_all(service.id().to_string().as_bytes())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn this_program() -> io::Result<PathBuf> {
    // On Linux, this path still works after a build has replaced the program's file.
    let running = PathBuf::from("/proc/self/exe");
    if running.exists() {
        Ok(running)
    } else {
        std::env::current_exe()
    }
}

/// If this process was started as a watchdog, does that job to its end and returns true.
pub fn run_watchdog_if_asked() -> bool {
    let mut arguments = std::env::args_os().skip(1);
    if arguments
        .next()
        .is_none_or(|first| first != WATCHDOG_ARGUMENT)
    {
        return false;
    }
    // Any other text could be found in the environment of processes that are not ours.
    let marker = arguments
        .next()
        .and_then(|marker| marker.into_string().ok());
    let Some(marker) = marker.filter(|marker| uuid::Uuid::try_parse(marker).is_ok()) else {
        return false;
    };
    let service = io::read_to_string(io::stdin()).unwrap_or_default();
    ServiceProcesses::new(service.parse().ok(), marker).kill();
    true
}
