//! Decides which streams are read slowly, and which are disconnected early.

use std::time::Duration;

const MILLION: u128 = 1_000_000;

/// The fractions of clients that behave badly. Each is spread evenly over the streams.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReaderMix {
    pub slow_readers: f64,
    /// How long a slow reader pauses after each read.
    pub read_delay: Duration,
    pub disconnects: f64,
    /// The number of events after which a client disconnects.
    pub disconnect_after: u32,
}

/// How the client of one stream reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReaderBehaviour {
    Normal,
    Slow,
    Disconnects,
}

impl ReaderMix {
    /// Returns how the stream with this number is read.
    pub(crate) fn behaviour_of(&self, stream: u64) -> ReaderBehaviour {
        let stream = u128::from(stream);
        let disconnects = millionths(self.disconnects);
        let disconnects_before = |number: u128| number * disconnects / MILLION;
        if disconnects_before(stream + 1) > disconnects_before(stream) {
            return ReaderBehaviour::Disconnects;
        }

        // The slow readers are spread over the streams that stay connected.
        let position = stream - disconnects_before(stream);
        let slow = millionths(self.slow_readers);
        let connected = (MILLION - disconnects).max(1);
        let slow_before = |position: u128| position * slow / connected;
        if slow_before(position + 1) > slow_before(position) {
            ReaderBehaviour::Slow
        } else {
            ReaderBehaviour::Normal
        }
    }
}

/// Converts a fraction to whole millionths, so that 10% of 100 is 10 however floats round.
fn millionths(fraction: f64) -> u128 {
    (fraction * 1e6).round() as u128
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_behaviour_gets_its_fraction() {
        for (slow, disconnects) in [(0, 0), (10, 10), (29, 7), (50, 50), (0, 100), (100, 0)] {
            let mix = ReaderMix {
                slow_readers: slow as f64 / 100.0,
                disconnects: disconnects as f64 / 100.0,
                ..ReaderMix::default()
            };
            let count = |behaviour| {
                (0..100)
                    .filter(|stream| mix.behaviour_of(*stream) == behaviour)
                    .count()
            };
            assert_eq!(count(ReaderBehaviour::Slow), slow);
            assert_eq!(count(ReaderBehaviour::Disconnects), disconnects);
        }
    }
}
