//! The protocol of one exchange.

use std::fmt;

use a2alab_capture::ProtocolTag;

use super::a2a::A2aVariant;
use super::a2a::request::{A2aRequest, HttpRequest, generated_fields};
use super::driver::{Abilities, ChatEndpoint, Driver};
use super::id::ProtocolId;
use super::request_fields::RequestFields;

/// A2A in one version and binding, or another protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    A2a(A2aVariant),
    Other(ProtocolId),
}

impl Protocol {
    pub fn a2a(self) -> Option<A2aVariant> {
        match self {
            Self::A2a(variant) => Some(variant),
            Self::Other(_) => None,
        }
    }

    pub fn other(self) -> Option<ProtocolId> {
        match self {
            Self::A2a(_) => None,
            Self::Other(protocol) => Some(protocol),
        }
    }

    /// What a client does differently than for A2A.
    pub fn driver(self) -> Option<&'static dyn Driver> {
        self.other()?.driver()
    }

    pub fn chat_endpoint(self) -> Option<&'static ChatEndpoint> {
        self.driver()?.chat_endpoint()
    }

    pub fn abilities(self) -> Abilities {
        self.driver()
            .map_or(Abilities::A2A, |driver| driver.abilities())
    }

    /// Writes a request. `None` if the protocol has no route for it.
    pub fn write(
        self,
        request: &A2aRequest,
        tenant: Option<&str>,
        rpc_id: &str,
    ) -> Option<HttpRequest> {
        match self {
            Self::A2a(variant) => Some(request.write(variant, tenant, rpc_id)),
            Self::Other(protocol) => protocol.driver()?.write(request),
        }
    }

    /// The fields of a request that change by themselves.
    pub fn request_fields(self) -> RequestFields {
        match self {
            Self::A2a(variant) => generated_fields(variant.binding),
            Self::Other(protocol) => protocol.request_fields(),
        }
    }

    /// How a capture names it.
    pub fn tag(self) -> ProtocolTag {
        match self {
            Self::A2a(variant) => ProtocolTag::A2a {
                version: variant.version.name().into(),
                binding: variant.binding.name().into(),
            },
            Self::Other(protocol) => ProtocolTag::Other(protocol.id().into()),
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::A2a(variant) => variant.fmt(formatter),
            Self::Other(protocol) => protocol.fmt(formatter),
        }
    }
}
