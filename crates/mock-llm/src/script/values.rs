//! Values that are checked as they are read, so that a mistake is shown at its line.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::ModelReply;

/// The lowest rate that is allowed, which keeps every deadline far from overflowing.
const SLOWEST_RATE: f64 = 0.001;

/// A list of at least one reply.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<ValidReply>")]
pub(crate) struct ModelReplies(pub Vec<ModelReply>);

impl TryFrom<Vec<ValidReply>> for ModelReplies {
    type Error = &'static str;

    fn try_from(replies: Vec<ValidReply>) -> Result<Self, Self::Error> {
        if replies.is_empty() {
            return Err("a script needs at least one reply");
        }
        Ok(Self(replies.into_iter().map(|valid| valid.0).collect()))
    }
}

/// A reply whose keys are allowed together.
#[derive(Deserialize)]
#[serde(try_from = "ModelReply")]
struct ValidReply(ModelReply);

impl TryFrom<ModelReply> for ValidReply {
    type Error = &'static str;

    fn try_from(reply: ModelReply) -> Result<Self, Self::Error> {
        match reply.mistake() {
            Some(message) => Err(message),
            None => Ok(Self(reply)),
        }
    }
}

/// How often a reply may be used.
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

/// A number of tokens a second, kept as the gap between two tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Rate {
    pub gap: Duration,
}

impl TryFrom<f64> for Rate {
    type Error = String;

    fn try_from(rate: f64) -> Result<Self, String> {
        if rate >= SLOWEST_RATE {
            Ok(Self {
                gap: Duration::from_secs_f64(rate.recip()),
            })
        } else {
            Err(format!("give a rate of at least {SLOWEST_RATE}"))
        }
    }
}
