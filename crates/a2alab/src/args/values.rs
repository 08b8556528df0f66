//! Parsers for the values of flags.

use std::time::Duration;

use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;
use serde_json::{Map, Value};

use super::InvalidValue;

/// Parses a duration such as `500ms`.
pub fn duration(text: &str) -> Result<Duration, InvalidValue> {
    a2alab_wire::duration::parse(text).map_err(InvalidValue::new)
}

/// Parses a duration that must be more than zero.
pub fn timeout(text: &str) -> Result<Duration, InvalidValue> {
    let timeout = duration(text)?;
    if timeout.is_zero() {
        return Err(InvalidValue::new("a timeout must be more than 0"));
    }
    Ok(timeout)
}

/// Parses the limit on the size of one event, into bytes.
pub fn event_size(text: &str) -> Result<usize, InvalidValue> {
    if let Ok(size) = text.parse::<bytesize::ByteSize>()
        && let Ok(bytes) = usize::try_from(size.as_u64())
        && (1..=LARGEST_MAX_EVENT_SIZE).contains(&bytes)
    {
        return Ok(bytes);
    }
    Err(InvalidValue::new(
        "give a size such as 4096, 512KiB or 64MiB, of at most 1GiB",
    ))
}

/// Parses `KEY=VALUE` or a JSON object.
pub fn metadata(text: &str) -> Result<Map<String, Value>, InvalidValue> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).map_err(|error| {
            InvalidValue::new(format_args!("this is not a JSON object: {error}"))
        });
    }
    let Some((key, value)) = text.split_once('=') else {
        return Err(InvalidValue::new("give KEY=VALUE or a JSON object"));
    };
    Ok(Map::from_iter([(key.to_owned(), value.into())]))
}

/// Parses the secret that a server requires of its callers. A blank one is refused, so that an
/// unset shell variable cannot leave the server open.
pub fn required_secret(text: &str) -> Result<String, InvalidValue> {
    let secret = text.trim();
    if secret.is_empty() {
        return Err(InvalidValue::new(
            "it is blank; give one, or leave it unset",
        ));
    }
    Ok(secret.to_owned())
}

/// Parses `25%` or `0.25` into a fraction from 0 to 1.
pub fn share(text: &str) -> Result<f64, InvalidValue> {
    let fraction = match text.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().map(|percent| percent / 100.0),
        None => text.parse(),
    };
    match fraction {
        Ok(fraction) if (0.0..=1.0).contains(&fraction) => Ok(fraction),
        _ => Err(InvalidValue::new("give a share such as 25% or 0.25")),
    }
}

/// Parses how many times as fast as it was recorded something plays.
pub fn speed(text: &str) -> Result<f64, InvalidValue> {
    text.parse()
        .ok()
        .filter(|factor: &f64| factor.is_finite() && *factor >= 0.0)
        .ok_or_else(|| InvalidValue::new("give a number from 0 up"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_share_is_a_percentage_or_a_fraction() {
        let read = ["25%", "0.25", "25", "101%", "NaN"].map(|text| super::share(text).ok());
        assert_eq!(read, [Some(0.25), Some(0.25), None, None, None]);
    }
}
