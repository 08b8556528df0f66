//! Chooses the values that are labelled on an axis.

use serde::Serialize;

/// A labelled position on an axis, in the SVG's own units.
#[derive(Debug, Serialize)]
pub(super) struct Tick {
    pub at: f64,
    pub label: String,
}

/// Returns about `count` round values, from 0 up to `end`.
pub(super) fn round_values(end: f64, count: f64) -> impl Iterator<Item = f64> {
    let magnitude = 10_f64.powf((end / count).log10().floor());
    let step = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * magnitude)
        .find(|step| end / step <= count + 1.0)
        .unwrap_or(10.0 * magnitude);
    (0..=(end / step) as u32).map(move |index| f64::from(index) * step)
}

pub(super) fn round_to_hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
