//! Parsers for the values of flags.

use std::time::Duration;

use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;
use serde_json::{Map, Value};

/// Keeps every deadline far from overflowing.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// `500ms`, `30s`, `2m`; a bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.trim().parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok()),
    };
    parsed
        .filter(|duration| *duration <= LONGEST)
        .ok_or("give a duration such as 500ms, 30s or 2m, of at most a year")
}

pub fn timeout(text: &str) -> Result<Duration, &'static str> {
    duration(text).and_then(|timeout| {
        if timeout.is_zero() { Err("a timeout must be more than 0") } else { Ok(timeout) }
    })
}

pub fn event_size(text: &str) -> Result<usize, &'static str> {
    let bytes = text.parse::<bytesize::ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
    bytes
        .filter(|bytes| (1..=LARGEST_MAX_EVENT_SIZE).contains(bytes))
        .ok_or("give a size such as 4096, 512KiB or 64MiB, of at most 1GiB")
}

/// `KEY=VALUE`, or a JSON object.
pub fn metadata(text: &str) -> Result<Map<String, Value>, String> {
    match text.split_once('=') {
        _ if text.trim_start().starts_with('{') => {
            serde_json::from_str(text).map_err(|error| format!("this is not a JSON object: {error}"))
        }
        Some((key, value)) => Ok(Map::from_iter([(key.to_owned(), value.into())])),
        None => Err("give KEY=VALUE or a JSON object".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_documented() {
        let millis = ["500ms", "30s", "2m", "1.5", "1m 30s"].map(|text| duration(text).unwrap().as_millis());
        assert_eq!(millis, [500, 30_000, 120_000, 1500, 90_000]);
        for text in ["-1", "-1s", "soon", "NaN", "1e30", ""] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
