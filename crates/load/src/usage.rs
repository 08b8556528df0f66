//! The memory and CPU time of a process on this machine, from Linux's `/proc`.

use std::time::Instant;

use crate::result::Usage;

/// `/proc` counts CPU time in hundredths of a second on every architecture.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug)]
pub struct Watcher {
    pid: u32,
    ticks: u64,
    read_at: Instant,
}

impl Watcher {
    /// `None` if there is no such process to be seen.
    pub fn new(pid: u32) -> Option<Self> {
        Some(Self {
            pid,
            ticks: ticks(pid)?,
            read_at: Instant::now(),
        })
    }

    /// Since the last reading. `None` once the process is gone.
    pub(crate) fn read(&mut self) -> Option<Usage> {
        let before = std::mem::replace(self, Self::new(self.pid)?);
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid)).ok()?;
        let kibibytes: f64 = status.lines().find_map(|line| {
            line.strip_prefix("VmRSS:")?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        })?;
        let cores = self.ticks.saturating_sub(before.ticks) as f64
            / TICKS_PER_SECOND
            / before.read_at.elapsed().as_secs_f64();
        Some(Usage {
            memory_mib: (kibibytes / 102.4).round() / 10.0,
            cpu_percent: (cores * 100.0).round(),
        })
    }
}

fn ticks(pid: u32) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The name before the fields may hold spaces and brackets. User and system time are fields 14 and 15.
    stat.rsplit_once(')')?
        .1
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<u64>().ok())
        .sum()
}
