//! Servers that resemble A2A agents but are not: their routes and request bodies.

pub mod a2a;
pub mod nova;
pub mod shaker;

use std::fmt;
use std::str::FromStr;

use a2alab_capture::{ProtocolTag, Request};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::a2a::A2aVariant;
use crate::a2a::request::{A2aRequest, HttpRequest};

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
pub enum Protocol {
    A2a(A2aVariant),
    Dialect(Dialect),
}

impl Protocol {
    pub const NOVA: Self = Self::Dialect(Dialect::Nova);
    pub const SHAKER: Self = Self::Dialect(Dialect::Shaker);

    /// The protocol that a recorded request names.
    pub fn named_by(request: &Request) -> Option<Self> {
        Self::try_from(request.protocol.as_ref()?).ok()
    }

    pub fn tag(self) -> ProtocolTag {
        match self {
            Self::A2a(variant) => ProtocolTag::A2a {
                version: variant.version.name().into(),
                binding: variant.binding.name().into(),
            },
            Self::Dialect(dialect) => ProtocolTag::Other(dialect.name().into()),
        }
    }

    pub fn a2a(self) -> Option<A2aVariant> {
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
    pub fn write(
        self,
        ask: &A2aRequest,
        tenant: Option<&str>,
        rpc_id: &str,
    ) -> Option<HttpRequest> {
        match self {
            Self::A2a(protocol) => Some(ask.write(protocol, tenant, rpc_id)),
            Self::NOVA => nova::write(ask),
            Self::SHAKER => shaker::write(ask),
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::A2a(protocol) => protocol.fmt(formatter),
            Self::Dialect(dialect) => dialect.fmt(formatter),
        }
    }
}

/// A capture names a protocol that this build does not have.
#[derive(Debug, thiserror::Error)]
#[error("it was recorded in the protocol \"{0}\", which this build does not read")]
pub struct UnknownProtocol(String);

impl TryFrom<&ProtocolTag> for Protocol {
    type Error = UnknownProtocol;

    fn try_from(tag: &ProtocolTag) -> Result<Self, UnknownProtocol> {
        match tag {
            ProtocolTag::A2a { version, binding } => match (version.parse(), binding.parse()) {
                (Ok(version), Ok(binding)) => Ok(Self::A2a(A2aVariant { version, binding })),
                _ => Err(UnknownProtocol(format!("A2A {version} over {binding}"))),
            },
            ProtocolTag::Other(name) => name
                .parse()
                .map(Self::Dialect)
                .map_err(|_| UnknownProtocol(name.to_string())),
        }
    }
}
