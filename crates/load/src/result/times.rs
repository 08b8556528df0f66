//! Histograms of times, in the form that is recorded into and in the form that is stored.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2Serializer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The longest time that a histogram holds, which is a day. A longer time counts as this.
const MAX_MICROS: u64 = 86_400_000_000;
/// The significant digits of the histograms for a whole run.
const FINE_DIGITS: u8 = 3;
/// The significant digits of the histograms for one second.
const COARSE_DIGITS: u8 = 2;
/// The size of the header of the V2 encoding.
const HEADER_SIZE: usize = 40;
/// The first bytes of the uncompressed V2 encoding.
const V2_COOKIE: [u8; 4] = [0x1c, 0x84, 0x93, 0x13];

/// Milliseconds. All but `count` are null if there was nothing to time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Times {
    pub count: u64,
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    pub max: Option<f64>,
    /// Microseconds, as an HdrHistogram in its uncompressed V2 encoding, in base64.
    histogram: Option<String>,
}

/// A histogram that times are recorded into. It allocates only when it gets the first one.
#[derive(Debug, Default)]
pub struct TimeHistogram {
    histogram: Option<Histogram<u64>>,
    /// The exact longest time, in microseconds.
    max: u64,
}

impl TimeHistogram {
    /// Records `count` occurrences of `time`.
    pub fn add(&mut self, time: Duration, count: u64) {
        let micros = time.as_micros().min(MAX_MICROS.into()) as u64;
        self.max = self.max.max(micros);
        self.histogram
            .get_or_insert_with(|| empty_histogram(FINE_DIGITS))
            .saturating_record_n(micros, count);
    }

    pub fn longest(&self) -> Duration {
        Duration::from_micros(self.max)
    }

    /// Converts the histogram to its stored form.
    pub fn to_times(&self) -> Times {
        match &self.histogram {
            Some(histogram) => Times::from_histogram(histogram, self.max as f64 / 1e3),
            None => Times::default(),
        }
    }
}

fn empty_histogram(digits: u8) -> Histogram<u64> {
    Histogram::new_with_max(MAX_MICROS, digits).expect("the bounds are constants that it accepts")
}

impl Times {
    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub const STATISTICS: [&str; 4] = ["p50", "p95", "p99", "max"];

    /// Returns the statistics, in the order of [`Self::STATISTICS`].
    pub fn statistics(&self) -> [Option<f64>; 4] {
        [self.p50, self.p95, self.p99, self.max]
    }

    /// Returns the statistic with this name, which is one of [`Self::STATISTICS`].
    pub(crate) fn statistic(&self, name: &str) -> Option<f64> {
        let index = Self::STATISTICS.iter().position(|known| *known == name)?;
        self.statistics()[index]
    }

    /// Summarizes and encodes a histogram. `max` is its exact longest time, in milliseconds.
    fn from_histogram(histogram: &Histogram<u64>, max: f64) -> Self {
        let millis_at = |quantile| (histogram.value_at_quantile(quantile) as f64 / 1e3).min(max);
        Self {
            count: histogram.len(),
            p50: Some(millis_at(0.5)),
            p95: Some(millis_at(0.95)),
            p99: Some(millis_at(0.99)),
            max: Some(max),
            histogram: encode(histogram),
        }
    }

    fn decode(&self) -> Option<Histogram<u64>> {
        let bytes = STANDARD.decode(self.histogram.as_ref()?).ok()?;
        // The decoder allocates whatever the header asks for, so the header is checked first.
        if !has_expected_header(&bytes) {
            return None;
        }
        Deserializer::new().deserialize(&mut bytes.as_slice()).ok()
    }

    /// Returns whether the stored histogram holds as many times as `count` says.
    pub(crate) fn is_intact(&self) -> bool {
        self.decode().map_or(0, |histogram| histogram.len()) == self.count
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        let Some(other_histogram) = other.decode() else {
            return;
        };
        let Some(mut histogram) = self.decode() else {
            other.clone_into(self);
            return;
        };
        _ = histogram.add(other_histogram);
        let max = self.max.unwrap_or(0.0).max(other.max.unwrap_or(0.0));
        *self = Self::from_histogram(&histogram, max);
    }

    /// Lowers the precision to 1%, which takes an eighth of the space.
    pub(crate) fn coarsen(&mut self) {
        if let Some((fine, max)) = self.decode().zip(self.max) {
            let mut coarse = empty_histogram(COARSE_DIGITS);
            _ = coarse.add(fine);
            *self = Self::from_histogram(&coarse, max);
        }
    }
}

fn encode(histogram: &Histogram<u64>) -> Option<String> {
    let mut bytes = Vec::new();
    V2Serializer::new().serialize(histogram, &mut bytes).ok()?;
    Some(STANDARD.encode(bytes))
}

/// Returns whether an encoded histogram has the length, precision and range that we write.
fn has_expected_header(bytes: &[u8]) -> bool {
    let Some((header, payload)) = bytes.split_at_checked(HEADER_SIZE) else {
        return false;
    };
    let Ok(payload_length) = u32::try_from(payload.len()) else {
        return false;
    };
    header[..4] == V2_COOKIE
        && header[4..8] == payload_length.to_be_bytes()
        && matches!(header[12..16], [0, 0, 0, FINE_DIGITS | COARSE_DIGITS])
        && header[16..24] == 1_u64.to_be_bytes()
        && header[24..32] == MAX_MICROS.to_be_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(millis: impl Iterator<Item = u64>) -> Times {
        let mut recorded = TimeHistogram::default();
        for time in millis {
            recorded.add(Duration::from_millis(time), 1);
        }
        recorded.to_times()
    }

    #[test]
    fn merged_parts_are_the_whole() {
        let whole = times(1..=1000);
        let mut merged = Times::default();
        for part in [times(1..=10), Times::default(), times(11..=1000)] {
            merged.merge(&part);
        }
        assert_eq!(merged, whole);
        assert_eq!(
            whole.statistics().map(|value| value.unwrap().floor()),
            [500.0, 950.0, 990.0, 1000.0]
        );
        merged.coarsen();
        assert!(merged.is_intact() && (950.0..959.5).contains(&merged.p95.unwrap()));
    }

    #[test]
    fn a_damaged_histogram_is_noticed() {
        let whole = times(1..=100);
        let bytes = STANDARD.decode(whole.histogram.as_ref().unwrap()).unwrap();
        for place in (0..8).chain(12..32) {
            let mut damaged = bytes.clone();
            damaged[place] ^= 0x70;
            assert!(
                !Times {
                    histogram: Some(STANDARD.encode(damaged)),
                    ..whole.clone()
                }
                .is_intact()
            );
        }
    }
}
