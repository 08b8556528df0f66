//! Kills a service's command together with everything that it has started.

use std::collections::BTreeSet;

/// The environment variable that marks a command's descendants, so that they can be found.
pub(super) const MARKER_VARIABLE: &str = "A2ALAB_SERVICE";

/// What the processes of one service are known by.
///
/// They are the process group of the command. On Linux, they are also the processes that have the
/// marker, and the descendants of any of these.
#[cfg_attr(not(unix), expect(dead_code))]
pub(super) struct ServiceProcesses {
    leader: Option<u32>,
    marker: String,
    /// Those that were found before they were asked to stop.
    remembered: BTreeSet<u32>,
}

impl ServiceProcesses {
    /// `leader` is the id of the command's process, if that is known.
    pub fn new(leader: Option<u32>, marker: String) -> Self {
        Self {
            leader,
            marker,
            remembered: BTreeSet::new(),
        }
    }
}

#[cfg(windows)]
impl ServiceProcesses {
    /// Does nothing, since Windows has no way to ask.
    pub fn ask_to_stop(&mut self) {}

    pub fn kill(&self) {
        if let Some(leader) = self.leader {
            _ = std::process::Command::new("taskkill")
                .args(["/F", "/T", "/PID", &leader.to_string()])
                .output();
        }
    }
}

#[cfg(unix)]
impl ServiceProcesses {
    /// Sends SIGTERM to the process group.
    pub fn ask_to_stop(&mut self) {
        // A child cannot be traced to a parent that has exited.
        self.remembered = self.find();
        self.signal_group(rustix::process::Signal::TERM);
    }

    pub fn kill(&self) {
        let mut killed = BTreeSet::new();
        // A process may start another between the search and the signal.
        loop {
            let found = &self.find() - &killed;
            self.signal_group(rustix::process::Signal::KILL);
            if found.is_empty() {
                return;
            }
            for process in found.iter().copied().filter_map(pid) {
                _ = rustix::process::kill_process(process, rustix::process::Signal::KILL);
            }
            killed.extend(found);
        }
    }

    fn signal_group(&self, signal: rustix::process::Signal) {
        if let Some(group) = self.leader.and_then(pid) {
            _ = rustix::process::kill_process_group(group, signal);
        }
    }

    /// Finds the processes in Linux's `/proc`. On other systems it finds none.
    fn find(&self) -> BTreeSet<u32> {
        let is_known = |process: &ListedProcess| {
            Some(process.group) == self.leader
                || self.remembered.contains(&process.id)
                || process.has_marker(&self.marker)
        };
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let (mut unvisited, mut others): (Vec<_>, Vec<_>) =
            ids.filter_map(ListedProcess::read).partition(is_known);
        let mut found = BTreeSet::new();
        while let Some(process) = unvisited.pop() {
            found.insert(process.id);
            unvisited.extend(others.extract_if(.., |other| other.parent == process.id));
        }
        found
    }
}

/// Returns `None` for process 1, whose group would stand for every process.
#[cfg(unix)]
fn pid(id: u32) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(id.try_into().ok()?).filter(|pid| !pid.is_init())
}

/// A process as `/proc` lists it.
#[cfg(unix)]
struct ListedProcess {
    id: u32,
    parent: u32,
    group: u32,
}

#[cfg(unix)]
impl ListedProcess {
    fn read(id: u32) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The program's name, in parentheses, may hold anything. The state follows it.
        let (_, after_name) = stat.rsplit_once(')')?;
        let mut fields = after_name.split_whitespace().skip(1);
        Some(Self {
            id,
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
        })
    }

    fn has_marker(&self, marker: &str) -> bool {
        std::fs::read(format!("/proc/{}/environ", self.id)).is_ok_and(|environment| {
            memchr::memmem::find(&environment, marker.as_bytes()).is_some()
        })
    }
}
