//! Keeps a worker with many streams from waking for every event.
//!
//! Waking a thread costs several times as much as reading and judging an event. The price is that
//! an event may be timed up to [`ROUND`] late.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A smaller load costs little anyway, and is timed exactly.
const MANY_STREAMS: u64 = 1000;
/// The shortest time from one look at the sockets to the next.
const ROUND: Duration = Duration::from_millis(2);

thread_local! {
    static ROUND_START: Cell<Instant> = Cell::new(Instant::now());
    static PAUSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Sleeps for the rest of the round. Call it when the thread has nothing left to do.
pub fn finish_round(open_streams: u64) {
    if open_streams <= MANY_STREAMS {
        return;
    }
    let idle_since = Instant::now();
    std::thread::sleep(ROUND.saturating_sub(idle_since - ROUND_START.get()));
    ROUND_START.set(Instant::now());
    PAUSED.set(PAUSED.get() + idle_since.elapsed());
}

/// Returns how long this thread has slept so, which its runtime counts as work.
pub fn total() -> Duration {
    PAUSED.get()
}
