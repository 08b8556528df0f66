//! The one clock of all that a process records, so that the times of its calls can be compared.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

/// The system's clock is this far off only once it was set, or the machine has slept.
const MAX_DRIFT: SignedDuration = SignedDuration::from_secs(1);

static ANCHOR: LazyLock<Mutex<Moment>> = LazyLock::new(|| Mutex::new(Moment::now()));

/// One moment on both the monotonic clock and the wall clock.
#[derive(Clone, Copy)]
struct Moment {
    instant: Instant,
    time: Timestamp,
}

impl Moment {
    fn now() -> Self {
        Self {
            instant: Instant::now(),
            time: Timestamp::now(),
        }
    }

    fn time_of(self, instant: Instant) -> Timestamp {
        match instant.checked_duration_since(self.instant) {
            Some(later) => self.time + later,
            None => self.time - self.instant.duration_since(instant),
        }
    }

    /// Moves to `now` if the two clocks have come apart since this moment.
    fn follow(&mut self, now: Self) {
        if self.time_of(now.instant).duration_since(now.time).abs() > MAX_DRIFT {
            *self = now;
        }
    }
}

/// Returns the time since `started` in whole microseconds, as a capture stores it, so that a live
/// run and its capture agree.
pub fn elapsed(started: Instant) -> Duration {
    Duration::from_micros(started.elapsed().as_micros() as u64)
}

/// Returns the wall-clock time of an instant, for a request's `started`.
///
/// All times are counted from one anchor. Reading both clocks for each request would shift a call by
/// any pause between the two readings, and it could then seem to begin before its cause.
pub fn wall_clock_time(instant: Instant) -> Timestamp {
    let mut anchor = ANCHOR.lock();
    anchor.follow(Moment::now());
    anchor.time_of(instant)
}

#[test]
fn the_anchor_moves_after_a_sleep_but_not_after_a_pause() {
    let first = Moment::now();
    let instant = first.instant + Duration::from_secs(60);
    for (ahead, expected) in [(60_030, 60_000), (3_600_000, 3_600_000)] {
        let mut anchor = first;
        let time = first.time + Duration::from_millis(ahead);
        anchor.follow(Moment { instant, time });
        let expected = first.time + Duration::from_millis(expected);
        assert_eq!(anchor.time_of(instant), expected);
    }
}
