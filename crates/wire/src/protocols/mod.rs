//! Every protocol that a2alab reads. A2A is the default, and each other one is a module here with a
//! line in [`REGISTRY`].

pub mod a2a;
mod adapter;
pub mod control;
mod driver;
pub mod nova;
pub mod openai_chat;
mod protocol;
pub mod shaker;
pub(crate) mod unsupported;

use a2a::card::Card;
use a2alab_capture::{ProtocolTag, Request};
pub use adapter::{Adapter, EventReader, JsonEvent, ProtocolId, Reading, Role, TurnEnding};
pub use driver::{Abilities, Driver, Fingerprint};
pub use protocol::Protocol;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The first that recognises some traffic reads it.
#[rustfmt::skip]
const REGISTRY: &[ProtocolId] = &[
    nova::ID,
    shaker::ID,
    openai_chat::ID,
];

/// The protocols other than A2A.
pub fn all() -> impl Iterator<Item = ProtocolId> + Clone {
    REGISTRY.iter().copied()
}

/// The protocol with this id.
pub fn find(id: &str) -> Option<ProtocolId> {
    all().find(|protocol| protocol.id() == id)
}

/// The protocol of a POST to `url`, if that is not A2A.
pub fn of_request(url: &str, body: &Value) -> Option<ProtocolId> {
    let path = url.split_once('?').map_or(url, |(path, _)| path);
    all().find(|protocol| protocol.recognises_request(path, body))
}

/// The protocol that a card is for, if that is not A2A, and where the card says that it is served.
pub fn of_card(card: &Card) -> Option<(ProtocolId, &str)> {
    all().find_map(|protocol| Some((protocol, protocol.driver()?.base_in(card)?)))
}

/// The protocol that a recorded request names.
pub fn named_by(request: &Request) -> Option<Protocol> {
    of_tag(request.protocol.as_ref()?).ok()
}

/// The protocol that a capture's tag stands for.
pub fn of_tag(tag: &ProtocolTag) -> Result<Protocol, UnknownProtocol> {
    match tag {
        ProtocolTag::A2a { version, binding } => match (version.parse(), binding.parse()) {
            (Ok(version), Ok(binding)) => Ok(Protocol::A2a(a2a::A2aVariant { version, binding })),
            _ => Err(UnknownProtocol(format!("A2A {version} over {binding}"))),
        },
        ProtocolTag::Other(id) => find(id)
            .map(Protocol::Other)
            .ok_or_else(|| UnknownProtocol(id.to_string())),
    }
}

/// A stored file names a protocol that this build does not have.
#[derive(Debug, thiserror::Error)]
#[error("it was recorded in the protocol \"{0}\", which this build does not read")]
pub struct UnknownProtocol(String);

impl<'de> Deserialize<'de> for ProtocolId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = String::deserialize(deserializer)?;
        find(&id).ok_or_else(|| serde::de::Error::custom(UnknownProtocol(id)))
    }
}

impl JsonSchema for ProtocolId {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Dialect".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let ids: Vec<_> = all().map(|protocol| protocol.id()).collect();
        json_schema!({"type": "string", "enum": ids, "description": "A protocol that is not A2A."})
    }
}
