//! Runs a service's command, and kills it together with everything that it has started.

use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

/// The environment variable that marks a command's descendants, so that they can be found.
const MARKER_VARIABLE: &str = "A2ALAB_SERVICE";

/// A running command and its descendants. Dropping it kills them all.
pub(super) struct ProcessTree {
    child: Child,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    marker: String,
}

impl ProcessTree {
    /// Starts `command` in a process group of its own, and appends its output to `log`.
    pub fn start(mut command: Command, log: &Path) -> io::Result<Self> {
        let output = File::options().create(true).append(true).open(log)?;
        let marker = uuid::Uuid::new_v4().to_string();
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .env(MARKER_VARIABLE, &marker);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self {
            child: command.spawn()?,
            marker,
        })
    }

    /// Returns the command's exit status, or `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Sends SIGTERM on Unix, so that the command can write what it has, such as coverage data.
    pub fn ask_to_stop(&self) {
        #[cfg(unix)]
        self.signal_group(rustix::process::Signal::TERM);
    }

    #[cfg(unix)]
    fn signal_group(&self, signal: rustix::process::Signal) {
        _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.child),
            signal,
        );
    }

    /// Kills the descendants that have left the process group by starting sessions of their own.
    #[cfg(target_os = "linux")]
    fn kill_marked_processes(&self) {
        let Ok(entries) = std::fs::read_dir("/proc") else {
            return;
        };
        for entry in entries.flatten() {
            let Ok(environment) = std::fs::read(entry.path().join("environ")) else {
                continue;
            };
            if memchr::memmem::find(&environment, self.marker.as_bytes()).is_some()
                && let Ok(id) = entry.file_name().to_string_lossy().parse()
                && let Some(pid) = rustix::process::Pid::from_raw(id)
            {
                _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
            }
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.signal_group(rustix::process::Signal::KILL);
        #[cfg(target_os = "linux")]
        self.kill_marked_processes();
        #[cfg(windows)]
        {
            _ = Command::new("taskkill")
                .args(["/F", "/T", "/PID", &self.child.id().to_string()])
                .output();
        }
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
