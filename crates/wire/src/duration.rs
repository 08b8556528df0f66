//! Durations as people write them, in flags and in files.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};

/// The longest duration, which keeps every deadline far from overflowing.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// The error for a text that is no duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("give a duration such as 500ms, 30s or 2m, of at most a year")]
pub struct InvalidDuration;

/// Reads a duration such as `500ms`, `30s`, `2m` or `7d`. A bare number is seconds.
pub fn parse(text: &str) -> Result<Duration, InvalidDuration> {
    let parsed = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => with_units(text.trim()).and_then(|signed| signed.try_into().ok()),
    };
    parsed
        .filter(|duration| *duration <= LONGEST)
        .ok_or(InvalidDuration)
}

fn with_units(text: &str) -> Option<SignedDuration> {
    // Only a `Span` reads days, but it takes fewer of each smaller unit.
    text.parse().ok().or_else(|| {
        let span: Span = text.parse().ok()?;
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_documented() {
        let millis =
            ["500ms", "30s", "2m", "1.5", "1m 30s"].map(|text| parse(text).unwrap().as_millis());
        assert_eq!(millis, [500, 30_000, 120_000, 1500, 90_000]);
        assert_eq!(parse("30d"), parse("720h"));
        for text in ["1mo", "366d", "-1", "-1s", "soon", "NaN", "1e30", ""] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
