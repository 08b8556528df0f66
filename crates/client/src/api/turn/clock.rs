//! Counts the time that a turn has taken of its timeout.

use std::time::Duration;

use tokio::time::Instant;

/// The time that is left to an agent. It can be stopped while a person decides.
pub(super) struct TurnClock {
    /// What was left when the clock was last started or stopped.
    left: Duration,
    running_since: Option<Instant>,
}

impl TurnClock {
    pub fn start(timeout: Duration) -> Self {
        Self {
            left: timeout,
            running_since: Some(Instant::now()),
        }
    }

    pub fn time_left(&self) -> Duration {
        let used = self.running_since.map(|since| since.elapsed());
        self.left.saturating_sub(used.unwrap_or_default())
    }

    pub fn stop(&mut self) {
        self.left = self.time_left();
        self.running_since = None;
    }

    pub fn resume(&mut self) {
        self.running_since.get_or_insert_with(Instant::now);
    }
}
