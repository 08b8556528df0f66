//! Runs a service's command, and kills it together with everything that it has started.

use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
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
    /// Starts `command` in a process group of its own, and appends its output to `log`.
    pub fn start(mut command: Command, log: &Path) -> io::Result<Self> {
        let output = File::options().create(true).append(true).open(log)?;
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

/// Reads a log from offset `start` on, but no more than its last `max_bytes`.
///
/// A log that cannot be read counts as empty.
pub(super) fn read_log(path: &Path, start: u64, max_bytes: u64) -> String {
    let read = || -> io::Result<String> {
        let mut file = File::open(path)?;
        let tail_start = file.metadata()?.len().saturating_sub(max_bytes);
        file.seek(SeekFrom::Start(start.max(tail_start)))?;
        let mut bytes = Vec::new();
        file.take(max_bytes).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    read().unwrap_or_default()
}
