//! Runs a service's command, and kills it together with everything that it has started.

mod kill;
mod watchdog;

use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use kill::{MARKER_VARIABLE, ServiceProcesses};
use watchdog::Watchdog;
pub use watchdog::run_watchdog_if_asked;

use crate::output::ServiceOutput;

pub const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long a service gets to start, unless the user says otherwise.
pub const READY_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a service gets to exit, or to release its port.
pub const STOP_GRACE: Duration = Duration::from_secs(2);

/// Why a command that was started did not become ready.
pub enum NotReady {
    Exited(ExitStatus),
    TimedOut,
}

/// A running command and its descendants. Dropping it kills them all, and so does the end of
/// this process.
pub struct ProcessTree {
    child: Child,
    processes: ServiceProcesses,
    watchdog: Watchdog,
}

impl ProcessTree {
    /// Starts `command` in a process group of its own, and sends what it prints to `output`.
    pub fn start(mut command: Command, output: &ServiceOutput) -> io::Result<Self> {
        let output = output.writer()?;
        let marker = uuid::Uuid::new_v4().to_string();
        let watchdog = Watchdog::start(&marker)
            .map_err(|error| io::Error::other(format!("its watchdog did not start: {error}")))?;
        // If this process is itself a service, its own marker has to stay on its descendants.
        let inherited = std::env::var(MARKER_VARIABLE).unwrap_or_default();
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .env(MARKER_VARIABLE, inherited + &marker);
        // Python would hold back what it prints to a file.
        if command
            .get_envs()
            .all(|(name, _)| name != "PYTHONUNBUFFERED")
        {
            command.env("PYTHONUNBUFFERED", "1");
        }
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn()?;
        let mut tree = Self {
            processes: ServiceProcesses::new(Some(child.id()), marker),
            child,
            watchdog,
        };
        tree.watchdog.watch(&tree.child)?;
        Ok(tree)
    }

    /// Returns the command's exit status, or `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Tries `is_ready` until it holds.
    pub async fn wait_until_ready(
        &mut self,
        timeout: Duration,
        is_ready: impl AsyncFn() -> bool,
    ) -> Result<(), NotReady> {
        let started = Instant::now();
        loop {
            let is_ready = is_ready().await;
            if let Some(status) = self.exit_status() {
                return Err(NotReady::Exited(status));
            }
            if is_ready {
                return Ok(());
            }
            if started.elapsed() > timeout {
                return Err(NotReady::TimedOut);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

/// Asks the commands to exit, and kills whatever still runs after a grace period.
///
/// They get SIGTERM on Unix, so that they can write what they have, such as coverage data.
pub async fn stop_all(mut trees: Vec<ProcessTree>) {
    for tree in &mut trees {
        tree.processes.ask_to_stop();
    }
    let asked_at = Instant::now();
    // Windows has no way to ask, so there is nothing to wait for.
    while cfg!(unix)
        && asked_at.elapsed() < STOP_GRACE
        && trees.iter_mut().any(|tree| tree.exit_status().is_none())
    {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.processes.kill();
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
