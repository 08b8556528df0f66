//! Values that are checked as they are read, so that a mistake is shown at its line.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::Reply;

/// Keeps every deadline far from overflowing.
const SLOWEST_RATE: f64 = 0.001;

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
            .then(|| Self {
                gap: Duration::from_secs_f64(rate.recip()),
            })
            .ok_or_else(|| format!("give a rate of at least {SLOWEST_RATE}"))
    }
}
