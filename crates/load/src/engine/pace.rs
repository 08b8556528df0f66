//! Tells a stream that hangs from one that the end of the run merely caught half-way.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use a2alab_check::report::Metrics;

/// A shorter silence is never a hang, however quick the other streams were.
const SHORTEST_HANG: Duration = Duration::from_secs(1);
/// How many times the worst of the completed streams a silence must last to be a hang.
const MARGIN: u32 = 2;

/// The slowest that the completed streams of a run have been, in microseconds.
#[derive(Default)]
pub struct Pace {
    /// It is 0 until a stream has completed.
    longest_total: AtomicU64,
    longest_wait: AtomicU64,
}

impl Pace {
    /// Takes in the times of a stream that completed.
    pub fn observe(&self, metrics: &Metrics) {
        let wait = metrics.first_event.max(metrics.longest_gap);
        for (longest, time) in [
            (&self.longest_total, metrics.total),
            (&self.longest_wait, wait),
        ] {
            if let Some(time) = time {
                longest.fetch_max(time.0.as_micros() as u64, Relaxed);
            }
        }
    }

    /// Returns whether a silence is far longer than any whole stream took, or is both over
    /// `gap_limit` and far longer than any wait that a stream recovered from.
    pub fn is_hang(&self, silence: Duration, gap_limit: Duration) -> bool {
        let read = |longest: &AtomicU64| Duration::from_micros(longest.load(Relaxed));
        let total = read(&self.longest_total);
        let outlasts_streams = !total.is_zero() && silence > total * MARGIN;
        let outlasts_waits = silence > gap_limit.max(read(&self.longest_wait) * MARGIN);
        silence > SHORTEST_HANG && (outlasts_streams || outlasts_waits)
    }
}

#[cfg(test)]
mod tests {
    use a2alab_check::report::Millis;

    use super::*;

    /// Judges silences of 0.5, 3, 11 and 50 s, after a stream of this total and longest wait.
    fn hangs(completed: Option<[f64; 2]>) -> [bool; 4] {
        let pace = Pace::default();
        if let Some(times) = completed {
            let [total, longest_gap] =
                times.map(|time| Some(Millis(Duration::from_secs_f64(time))));
            pace.observe(&Metrics {
                total,
                longest_gap,
                ..Metrics::default()
            });
        }
        [0.5, 3.0, 11.0, 50.0]
            .map(|silence| pace.is_hang(Duration::from_secs_f64(silence), Duration::from_secs(10)))
    }

    #[test]
    fn a_silence_is_judged_by_what_the_completed_streams_took() {
        assert_eq!(hangs(None), [false, false, true, true]);
        assert_eq!(hangs(Some([0.01, 0.01])), [false, true, true, true]);
        assert_eq!(hangs(Some([60.0, 1.0])), [false, false, true, true]);
        assert_eq!(hangs(Some([20.0, 20.0])), [false, false, false, true]);
    }
}
