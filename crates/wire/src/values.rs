//! Values of the files that people write. They are checked as they are read, so that a mistake is shown
//! at its line.

use std::borrow::Cow;
use std::time::Duration;

use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

/// Why a value in a file is refused.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("this build reads format {newest}, not {found}: upgrade a2alab")]
    TooNew { found: u64, newest: u64 },
    #[error("give the number {0}, with no quotes")]
    NotAVersion(u64),
    #[error(transparent)]
    Duration(#[from] crate::duration::InvalidDuration),
    #[error("give a number from 0 to 1")]
    NotAFraction,
    #[error("this is not a regular expression: {0}")]
    NotAPattern(String),
}

/// A format's version, of which this build reads up to `NEWEST`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct FormatVersion<const NEWEST: u64>;

impl<const NEWEST: u64> TryFrom<Value> for FormatVersion<NEWEST> {
    type Error = ValueError;

    fn try_from(found: Value) -> Result<Self, ValueError> {
        match found.as_u64() {
            Some(number) if number > NEWEST => Err(ValueError::TooNew {
                found: number,
                newest: NEWEST,
            }),
            Some(1..) => Ok(Self),
            _ => Err(ValueError::NotAVersion(NEWEST)),
        }
    }
}

/// A length of time, such as `250ms`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Pause(pub Duration);

impl TryFrom<Value> for Pause {
    type Error = ValueError;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        Ok(Self(crate::duration::parse(&text)?))
    }
}

impl JsonSchema for Pause {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Such as `500ms`, `30s` or `2m`. A bare number is seconds.",
            "type": ["string", "number"],
        })
    }
}

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
pub struct Fraction(pub f64);

impl Fraction {
    /// Makes `pause` up to this share shorter or longer. `draw` is a random number from 0 to 1.
    pub fn vary(self, pause: Duration, draw: f64) -> Duration {
        pause.mul_f64(1.0 + self.0 * (2.0 * draw - 1.0))
    }
}

impl TryFrom<f64> for Fraction {
    type Error = ValueError;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0)
            .contains(&share)
            .then_some(Self(share))
            .ok_or(ValueError::NotAFraction)
    }
}

/// A regular expression.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = ValueError;

    fn try_from(pattern: String) -> Result<Self, ValueError> {
        Regex::new(&pattern).map(Self).map_err(|error| {
            // The lines above the last draw the pattern, which the file's own snippet shows.
            let drawn = error.to_string();
            let cause = drawn
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            ValueError::NotAPattern(cause.to_owned())
        })
    }
}
