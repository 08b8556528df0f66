//! Parsers for the values of flags.

use std::time::Duration;

pub use a2alab_wire::duration::parse as duration;
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;
use serde_json::{Map, Value};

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
