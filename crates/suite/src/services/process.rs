//! Runs a service's command, and kills it together with everything that it has started.

use std::fs::File;
use std::io;

use std::process::{Child, Command, ExitStatus, Stdio};

use super::kill::{MARKER_VARIABLE, ServiceProcesses};
use super::watchdog::Watchdog;

/// A running command and its descendants. Dropping it kills them all, and so does the end of
/// this process.
pub(super) struct ProcessTree {
    child: Child,
    processes: ServiceProcesses,
    watchdog: Watchdog,
}

impl ProcessTree {
    /// Starts `command` in a process group of its own, and sends what it prints to `output`.
    pub fn start(mut command: Command, output: File) -> io::Result<Self> {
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

    /// Sends SIGTERM on Unix, so that the command can write what it has, such as coverage data.
    pub fn ask_to_stop(&mut self) {
        self.processes.ask_to_stop();
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.processes.kill();
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
