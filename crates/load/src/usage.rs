//! Reads the memory and CPU time of a local process from Linux's `/proc`.

use std::time::Instant;

use crate::result::ProcessUsage;

/// `/proc` counts CPU time in hundredths of a second on every architecture.
const TICKS_PER_SECOND: f64 = 100.0;

/// Measures the resources that the agent's process uses.
#[derive(Debug)]
pub struct ProcessMonitor {
    pid: u32,
    cpu_ticks: u64,
    read_at: Instant,
}

impl ProcessMonitor {
    /// Starts to watch a process. Returns `None` if no such process is visible.
    pub fn new(pid: u32) -> Option<Self> {
        Some(Self {
            pid,
            cpu_ticks: cpu_ticks(pid)?,
            read_at: Instant::now(),
        })
    }

    /// Returns the usage since the last reading, or `None` once the process is gone.
    pub(crate) fn read(&mut self) -> Option<ProcessUsage> {
        let before = std::mem::replace(self, Self::new(self.pid)?);
        let kibibytes = resident_kibibytes(self.pid)?;
        let cpu_seconds = self.cpu_ticks.saturating_sub(before.cpu_ticks) as f64 / TICKS_PER_SECOND;
        let cores = cpu_seconds / before.read_at.elapsed().as_secs_f64();
        Some(ProcessUsage {
            memory_mib: (kibibytes / 102.4).round() / 10.0,
            cpu_percent: (cores * 100.0).round(),
        })
    }
}

fn resident_kibibytes(pid: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    value.split_whitespace().next()?.parse().ok()
}

/// Returns the user and system time that the process has used, in ticks.
fn cpu_ticks(pid: u32) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // Field 2 is the name, which may hold spaces and brackets. The times are fields 14 and 15.
    let (_, after_name) = stat.rsplit_once(')')?;
    let times = after_name.split_whitespace().skip(11).take(2);
    times.map(|ticks| ticks.parse::<u64>().ok()).sum()
}
