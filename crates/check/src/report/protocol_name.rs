//! How a report names a protocol.

use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use a2alab_wire::protocols::{Protocol, ProtocolId};
use schemars::JsonSchema;
use serde::Serialize;

/// A version of A2A, or another protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ProtocolName {
    A2a(Version),
    Other(ProtocolId),
}

impl ProtocolName {
    pub fn over(self, binding: Option<Binding>) -> Option<Protocol> {
        Some(match self {
            Self::A2a(version) => Protocol::A2a(A2aVariant {
                version,
                binding: binding?,
            }),
            Self::Other(protocol) => Protocol::Other(protocol),
        })
    }
}

impl From<Protocol> for ProtocolName {
    fn from(protocol: Protocol) -> Self {
        match protocol {
            Protocol::A2a(protocol) => Self::A2a(protocol.version),
            Protocol::Other(protocol) => Self::Other(protocol),
        }
    }
}
