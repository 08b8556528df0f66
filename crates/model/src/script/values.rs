//! Values that are checked as they are read, so that a mistake is shown at its line.

use std::borrow::Cow;
use std::time::Duration;

use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::Reply;

const FORMAT_VERSION: u32 = 1;
/// Keeps every deadline far from overflowing.
const SLOWEST_RATE: f64 = 0.001;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u32")]
pub(super) struct FormatVersion;

impl TryFrom<u32> for FormatVersion {
    type Error = String;

    fn try_from(found: u32) -> Result<Self, String> {
        (found == FORMAT_VERSION).then_some(Self).ok_or_else(|| {
            format!("this build reads model script format {FORMAT_VERSION}, not {found}: upgrade a2alab")
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<SoundReply>")]
pub(crate) struct Replies(pub Vec<Reply>);

impl TryFrom<Vec<SoundReply>> for Replies {
    type Error = &'static str;

    fn try_from(replies: Vec<SoundReply>) -> Result<Self, Self::Error> {
        if replies.is_empty() {
            return Err("a script needs at least one reply");
        }
        Ok(Self(replies.into_iter().map(|sound| sound.0).collect()))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Reply")]
struct SoundReply(Reply);

impl TryFrom<Reply> for SoundReply {
    type Error = &'static str;

    fn try_from(reply: Reply) -> Result<Self, Self::Error> {
        reply.mistake().map_or(Ok(Self(reply)), Err)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Times {
    Count(u64),
    Always,
}

impl TryFrom<Value> for Times {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value.as_u64() {
            Some(count @ 1..) => Ok(Self::Count(count)),
            _ if value == "always" => Ok(Self::Always),
            _ => Err("give a whole number from 1 up, or `always`"),
        }
    }
}

impl JsonSchema for Times {
    fn schema_name() -> Cow<'static, str> {
        "Times".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "integer", "minimum": 1}, {"const": "always"}]})
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Pause(pub Duration);

impl TryFrom<Value> for Pause {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        a2alab_wire::duration::parse(&text).map(Self)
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

/// Tokens a second, kept as the gap between two.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Rate {
    pub gap: Duration,
}

impl TryFrom<f64> for Rate {
    type Error = String;

    fn try_from(rate: f64) -> Result<Self, String> {
        (rate >= SLOWEST_RATE)
            .then(|| Self { gap: Duration::from_secs_f64(rate.recip()) })
            .ok_or_else(|| format!("give a rate of at least {SLOWEST_RATE}"))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Fraction(pub f64);

impl TryFrom<f64> for Fraction {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&share).then_some(Self(share)).ok_or("give a number from 0 to 1")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        Regex::new(&pattern).map(Self).map_err(|error| {
            // The lines above the last draw the pattern, which the file's own snippet shows.
            let drawn = error.to_string();
            let cause = drawn.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("this is not a regular expression: {cause}")
        })
    }
}
