//! A histogram of times: as it is recorded, and as it is stored.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2Serializer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A day in microseconds. A longer time counts as this.
const HIGHEST: u64 = 86_400_000_000;
/// Significant digits, for a whole run and for one second of it.
const FINE: u8 = 3;
const COARSE: u8 = 2;
const HEADER_SIZE: usize = 40;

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

#[derive(Debug, Default)]
pub struct Recorded {
    histogram: Option<Histogram<u64>>,
    max: u64,
}

impl Recorded {
    pub fn add(&mut self, time: Duration, count: u64) {
        let micros = time.as_micros().min(HIGHEST.into()) as u64;
        self.max = self.max.max(micros);
        self.histogram
            .get_or_insert_with(|| empty(FINE))
            .saturating_record_n(micros, count);
    }

    pub fn longest(&self) -> Duration {
        Duration::from_micros(self.max)
    }

    pub fn stored(&self) -> Times {
        self.histogram
            .as_ref()
            .map(|it| Times::of(it, self.max as f64 / 1e3))
            .unwrap_or_default()
    }
}

fn empty(digits: u8) -> Histogram<u64> {
    Histogram::new_with_max(HIGHEST, digits).expect("the bounds are constants that it accepts")
}

impl Times {
    pub const STATISTICS: [&str; 4] = ["p50", "p95", "p99", "max"];

    /// In the order of [`Self::STATISTICS`].
    pub fn statistics(&self) -> [Option<f64>; 4] {
        [self.p50, self.p95, self.p99, self.max]
    }

    fn of(histogram: &Histogram<u64>, max: f64) -> Self {
        let [p50, p95, p99] = [0.5, 0.95, 0.99]
            .map(|it| Some((histogram.value_at_quantile(it) as f64 / 1e3).min(max)));
        let mut bytes = Vec::new();
        let encoded = V2Serializer::new()
            .serialize(histogram, &mut bytes)
            .ok()
            .map(|_| STANDARD.encode(bytes));
        Self {
            count: histogram.len(),
            p50,
            p95,
            p99,
            max: Some(max),
            histogram: encoded,
        }
    }

    fn decoded(&self) -> Option<Histogram<u64>> {
        let bytes = STANDARD.decode(self.histogram.as_ref()?).ok()?;
        // The decoder allocates whatever the header asks for, so only a header like our own gets that far.
        let length = u32::try_from(bytes.len().checked_sub(HEADER_SIZE)?).ok()?;
        let is_ours = bytes[..8] == [[0x1c, 0x84, 0x93, 0x13], length.to_be_bytes()].concat()
            && matches!(bytes[12..16], [0, 0, 0, FINE | COARSE])
            && bytes[16..32] == [1, HIGHEST].map(u64::to_be_bytes).concat();
        is_ours.then(|| Deserializer::new().deserialize(&mut &bytes[..]).ok())?
    }

    pub(crate) fn is_intact(&self) -> bool {
        self.decoded().map_or(0, |histogram| histogram.len()) == self.count
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        match (other.decoded(), self.decoded()) {
            (None, _) => {}
            (Some(_), None) => other.clone_into(self),
            (Some(theirs), Some(mut own)) => {
                _ = own.add(theirs);
                *self = Self::of(&own, self.max.unwrap_or(0.0).max(other.max.unwrap_or(0.0)));
            }
        }
    }

    /// An eighth of the size, and right to 1%.
    pub(crate) fn coarsen(&mut self) {
        if let Some((fine, max)) = self.decoded().zip(self.max) {
            let mut coarse = empty(COARSE);
            _ = coarse.add(fine);
            *self = Self::of(&coarse, max);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(millis: impl Iterator<Item = u64>) -> Times {
        let mut recorded = Recorded::default();
        millis.for_each(|time| recorded.add(Duration::from_millis(time), 1));
        recorded.stored()
    }

    #[test]
    fn merged_parts_are_the_whole() {
        let (mut merged, whole) = (Times::default(), times(1..=1000));
        [times(1..=10), Times::default(), times(11..=1000)]
            .iter()
            .for_each(|part| merged.merge(part));
        assert_eq!(merged, whole);
        assert_eq!(
            whole.statistics().map(|it| it.unwrap().floor()),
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
