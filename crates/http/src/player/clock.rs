//! The one way in which a server here waits for something to be due.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// Measures time from a fixed start, so that a timer's lateness does not add up over many waits.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self {
            start: Instant::now(),
        }
    }

    pub fn elapsed(self) -> Duration {
        self.start.elapsed()
    }

    /// Returns whether `at` has come. For zero it does not read the time, which unpaced streams
    /// would otherwise do for each event.
    pub fn has_reached(self, at: Duration) -> bool {
        at.is_zero() || self.elapsed() >= at
    }

    /// Sleeps until `at`. Even a sleep that is overdue can last until the timer's next tick, so
    /// ask [`Self::has_reached`] first.
    pub async fn sleep_until(self, at: Duration) {
        match self.start.checked_add(at) {
            Some(deadline) => sleep_until(deadline).await,
            None => std::future::pending().await,
        }
    }
}
