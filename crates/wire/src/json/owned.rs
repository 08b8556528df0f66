//! Keeps JSON beyond its event. A `serde_json::Value` takes up to 40 times the size of its text, so
//! what an agent sends is kept as text, and is parsed only within a limit.

use std::fmt;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Json, Parser, unescape};

/// The most keys and values that are parsed into one `Value`.
pub const MAX_PARSED_VALUES: usize = 2_000_000;
/// The longest JSON that is rewritten, so that it reads the same however the agent spaced it.
const MAX_REWRITTEN_SIZE: usize = 64 * 1024;

/// Parses `text`, unless it is not JSON or holds more than [`MAX_PARSED_VALUES`].
pub fn parse_within_limit(text: &[u8]) -> Option<Value> {
    if text.len() > MAX_PARSED_VALUES && Parser::count(text) > MAX_PARSED_VALUES {
        return None;
    }
    serde_json::from_slice(text).ok()
}

/// Valid JSON as one line of text, which its clones share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawJson(Arc<String>);

impl RawJson {
    /// Returns the JSON text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Parses the text, unless it holds more than 2,000,000 keys and values.
    #[doc(hidden)]
    pub fn parse(&self) -> Option<Value> {
        parse_within_limit(self.0.as_bytes())
    }

    /// Parses the text if it is short enough to be shown indented.
    #[doc(hidden)]
    pub fn parse_if_short(&self) -> Option<Value> {
        (self.0.len() <= MAX_REWRITTEN_SIZE).then(|| self.parse())?
    }
}

impl From<Json<'_>> for RawJson {
    /// Copies a value. What only our parser reads becomes a string, as in [`Json::to_value`].
    fn from(json: Json<'_>) -> Self {
        let raw = json.raw();
        if raw.len() <= MAX_REWRITTEN_SIZE {
            return Self::from(&json.to_value());
        }
        if serde_json::from_str::<IgnoredAny>(raw).is_err() || unescape::has_lone_surrogate(raw) {
            return Self::from(&Value::from(raw));
        }
        // Valid JSON has these only between its tokens.
        let mut text = String::with_capacity(raw.len());
        text.extend(raw.split(['\n', '\r', '\t']));
        Self(Arc::new(text))
    }
}

impl From<&Value> for RawJson {
    fn from(value: &Value) -> Self {
        let mut text = value.to_string();
        text.shrink_to_fit();
        Self(Arc::new(text))
    }
}

impl fmt::Display for RawJson {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Serialize for RawJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.0).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}
