//! Converts times to the unit that the page uses.

use std::time::Duration;

/// Returns `time` in milliseconds, to the microsecond.
pub(crate) fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}
