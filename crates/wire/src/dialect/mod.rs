//! Servers that resemble A2A agents but are not: their routes and request bodies.

pub mod nova;
pub mod shaker;

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::Protocol;
use crate::request::{Ask, Written};

/// A protocol that is not A2A: Nova's or Agent Shaker's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Nova,
    Shaker,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nova => "nova",
            Self::Shaker => "shaker",
        }
    }

    /// The user's text in a request's body.
    pub fn prompt(self, body: &Value) -> Option<&str> {
        match self {
            Self::Nova => body["data"]["message"].as_str(),
            Self::Shaker => body["message"]["content"].as_str(),
        }
    }
}

impl FromStr for Dialect {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "nova" => Ok(Self::Nova),
            "shaker" | "agent-shaker" => Ok(Self::Shaker),
            _ => Err("use nova or shaker"),
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Nova => "Nova",
            Self::Shaker => "Agent Shaker",
        })
    }
}

/// Whatever an agent speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speech {
    A2a(Protocol),
    Dialect(Dialect),
}

impl Speech {
    pub const NOVA: Self = Self::Dialect(Dialect::Nova);
    pub const SHAKER: Self = Self::Dialect(Dialect::Shaker);

    pub fn protocol(self) -> Option<Protocol> {
        if let Self::A2a(protocol) = self {
            Some(protocol)
        } else {
            None
        }
    }

    pub fn dialect(self) -> Option<Dialect> {
        if let Self::Dialect(dialect) = self {
            Some(dialect)
        } else {
            None
        }
    }

    /// `None` for what a dialect has no route for.
    pub fn write(self, ask: &Ask, tenant: Option<&str>, rpc_id: &str) -> Option<Written> {
        match self {
            Self::A2a(protocol) => Some(ask.write(protocol, tenant, rpc_id)),
            Self::NOVA => nova::write(ask),
            Self::SHAKER => shaker::write(ask),
        }
    }
}

impl fmt::Display for Speech {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::A2a(protocol) => protocol.fmt(formatter),
            Self::Dialect(dialect) => dialect.fmt(formatter),
        }
    }
}
