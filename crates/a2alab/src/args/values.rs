//! Parsers for the values of flags.

use std::time::Duration;

pub use a2alab_wire::duration::parse as duration;
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;
use serde_json::{Map, Value};

pub fn timeout(text: &str) -> Result<Duration, &'static str> {
    duration(text).and_then(|timeout| {
        if timeout.is_zero() {
            Err("a timeout must be more than 0")
        } else {
            Ok(timeout)
        }
    })
}

pub fn event_size(text: &str) -> Result<usize, &'static str> {
    let bytes = text
        .parse::<bytesize::ByteSize>()
        .ok()
        .and_then(|size| size.as_u64().try_into().ok());
    bytes
        .filter(|bytes| (1..=LARGEST_MAX_EVENT_SIZE).contains(bytes))
        .ok_or("give a size such as 4096, 512KiB or 64MiB, of at most 1GiB")
}

/// `KEY=VALUE`, or a JSON object.
pub fn metadata(text: &str) -> Result<Map<String, Value>, String> {
    match text.split_once('=') {
        _ if text.trim_start().starts_with('{') => serde_json::from_str(text)
            .map_err(|error| format!("this is not a JSON object: {error}")),
        Some((key, value)) => Ok(Map::from_iter([(key.to_owned(), value.into())])),
        None => Err("give KEY=VALUE or a JSON object".to_owned()),
    }
}

/// What a server is to ask of its callers. An unset shell variable must not leave it open.
pub fn required_secret(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|secret| !secret.is_empty())
        .ok_or("it is blank; give one, or leave it unset")
}

/// `25%` or `0.25`.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text
        .strip_suffix('%')
        .map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.parse().map(|number: f64| number / whole);
    share
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a share such as 25% or 0.25")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_share_is_a_percentage_or_a_fraction() {
        let read = ["25%", "0.25", "25", "101%", "NaN"].map(|text| super::share(text).ok());
        assert_eq!(read, [Some(0.25), Some(0.25), None, None, None]);
    }
}
