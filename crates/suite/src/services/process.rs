//! A command that a suite runs, and everything that it starts in turn.

use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

/// Set in a command's environment, by which its descendants are known wherever they go.
const MARK: &str = "A2ALAB_SERVICE";

/// Dropping it kills the whole tree.
pub struct Process {
    child: Child,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    mark: String,
}

impl Process {
    pub fn start(mut command: Command, log: &Path) -> io::Result<Self> {
        let (output, mark) = (
            File::options().create(true).append(true).open(log)?,
            uuid::Uuid::new_v4().to_string(),
        );
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .env(MARK, &mark);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self {
            child: command.spawn()?,
            mark,
        })
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Gives it the chance to write what it has, such as coverage data.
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

    /// A descendant that starts a session of its own leaves the process group.
    #[cfg(target_os = "linux")]
    fn kill_strays(&self) {
        let has_mark = |folder: &PathBuf| {
            std::fs::read(folder.join("environ"))
                .is_ok_and(|all| memchr::memmem::find(&all, self.mark.as_bytes()).is_some())
        };
        let folders = std::fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let ids = folders
            .filter(has_mark)
            .filter_map(|folder| folder.file_name()?.to_str()?.parse().ok());
        for id in ids.filter_map(rustix::process::Pid::from_raw) {
            _ = rustix::process::kill_process(id, rustix::process::Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.signal_group(rustix::process::Signal::KILL);
        #[cfg(target_os = "linux")]
        self.kill_strays();
        #[cfg(windows)]
        {
            _ = Command::new("taskkill")
                .args(["/F", "/T", "/PID", &self.child.id().to_string()])
                .output();
        }
        _ = (self.child.kill(), self.child.wait());
    }
}

/// What a log holds from `start` on, but no more than its last `most` bytes.
pub fn read_log(path: &PathBuf, start: u64, most: u64) -> String {
    let read = || {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(
            start.max(file.metadata()?.len().saturating_sub(most)),
        ))?;
        file.take(most).read_to_end(&mut bytes)?;
        io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    read().unwrap_or_default()
}
