//! The protocols that a user can name for an agent's address.

use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};

use super::driver::ChatEndpoint;
use super::id::ProtocolId;

/// A protocol whose driver has a [`ChatEndpoint`].
#[derive(Clone, Copy, Debug)]
pub struct ChatProtocol {
    pub id: ProtocolId,
    pub endpoint: &'static ChatEndpoint,
}

/// No such protocol has the name.
#[derive(Debug, thiserror::Error)]
#[error("the protocol is one of {}; leave it out for A2A", ChatProtocol::names().join(", "))]
pub struct UnknownChatProtocol;

impl ChatProtocol {
    pub fn all() -> impl Iterator<Item = Self> {
        super::all().filter_map(|id| {
            Some(Self {
                id: id.served_by_an_agent(),
                endpoint: id.driver()?.chat_endpoint()?,
            })
        })
    }

    pub fn names() -> Vec<&'static str> {
        Self::all().map(|protocol| protocol.id.id()).collect()
    }

    /// Returns the protocol that `text` suggests, which is a path or the answer to an A2A request.
    pub fn suggested_by(text: &str) -> Option<Self> {
        Self::all().find(|protocol| protocol.endpoint.is_suggested_by(text))
    }
}

impl ChatEndpoint {
    pub fn is_suggested_by(&self, text: &str) -> bool {
        self.signs.iter().any(|sign| text.contains(sign))
    }
}

impl FromStr for ChatProtocol {
    type Err = UnknownChatProtocol;

    fn from_str(name: &str) -> Result<Self, UnknownChatProtocol> {
        let found = Self::all().find(|protocol| protocol.id.id() == name);
        found.ok_or(UnknownChatProtocol)
    }
}

impl<'de> Deserialize<'de> for ChatProtocol {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(serde::de::Error::custom)
    }
}

impl JsonSchema for ChatProtocol {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "ChatProtocol".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": Self::names()})
    }
}
