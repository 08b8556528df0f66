//! Every protocol that a2alab reads. A2A is the default, and each other one is a module here with a
//! line in [`REGISTRY`].

pub mod a2a;
mod adapter;
mod ag_ui;
mod ai_sdk;
mod anthropic;
mod asked;
mod chat_protocol;
pub mod control;
mod driver;
mod fields;
mod gemini;
pub mod http;
mod id;
mod mcp;
mod model_as_agent;
pub mod nova;
mod official_client;
mod ollama;
pub mod openai_chat;
mod openai_responses;
mod protocol;
mod reply;
mod request_fields;
pub mod shaker;

use a2a::card::Card;
use a2alab_capture::{ProtocolTag, Request};
pub use adapter::{
    Adapter, EventReader, Expectation, Framing, JsonEvent, Reading, Role, SentRequest, TurnEnding,
};
pub use asked::{Asked, AskedCall, AskedMessage, ResultOf, Speaker};
pub use chat_protocol::ChatProtocol;
pub use driver::{Abilities, ChatEndpoint, Driver, Fingerprint};
pub use id::ProtocolId;
pub use official_client::{OfficialClient, Thrown};
pub use protocol::Protocol;
pub use request_fields::RequestFields;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The first that recognises some traffic reads it.
#[rustfmt::skip]
const REGISTRY: &[ProtocolId] = &[
    nova::ID,
    shaker::ID,
    ag_ui::ID,
    ai_sdk::ID,
    openai_chat::ID,
    openai_responses::ID,
    anthropic::ID,
    gemini::ID,
    ollama::ID,
    mcp::ID,
    http::ID,
];

/// The protocols other than A2A.
pub fn all() -> impl Iterator<Item = ProtocolId> + Clone {
    REGISTRY.iter().copied()
}

/// The protocol with this id.
pub fn find(id: &str) -> Option<ProtocolId> {
    all().find(|protocol| protocol.id() == id)
}

/// The protocol of a request, if it is one that has a reader and is not A2A.
pub fn of_request(request: &SentRequest<'_>) -> Option<ProtocolId> {
    all().find(|protocol| protocol.recognises_request(request))
}

/// The protocol of a recorded request, if it names one or is in one with a reader other than A2A's.
pub fn of_recorded(request: &Request, body: &Value) -> Option<Protocol> {
    named_by(request).or_else(|| SentRequest::with(request, body, of_request).map(Protocol::Other))
}

/// Whether a request that is no A2A call was meant as one, and so is to be judged as a broken one.
pub fn is_meant_as_a2a(request: &SentRequest<'_>, body: &[u8]) -> bool {
    let json = request.body;
    let has_a_message = [json, &json["params"]].iter().any(|holder| {
        let keys = ["parts", "role", "content", "messageId", "text"];
        keys.iter().any(|key| holder["message"].get(key).is_some())
    });
    let has_its_method = match json["method"].as_str().map(str::to_ascii_lowercase) {
        Some(method) => ["message", "task", "agent"]
            .iter()
            .any(|word| method.contains(word)),
        // The body may be cut, or may lack its method.
        None => memchr::memmem::find(body, b"jsonrpc").is_some(),
    };
    has_a_message || has_its_method || (request.has_header)("a2a-version")
}

/// The protocol that a card is for, if that is not A2A, and where the card says that it is served.
pub fn of_card(card: &Card) -> Option<(ProtocolId, &str)> {
    all().find_map(|protocol| Some((protocol, protocol.driver()?.base_in(card)?)))
}

/// The protocol that a recorded request names.
pub fn named_by(request: &Request) -> Option<Protocol> {
    Some(match of_tag(request.protocol.as_ref()?).ok()? {
        Protocol::Other(other) if request.to_an_agent => {
            Protocol::Other(other.served_by_an_agent())
        }
        protocol => protocol,
    })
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
