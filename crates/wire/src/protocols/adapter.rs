//! What a protocol provides in order to be read.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::driver::Driver;
use crate::event::{Delta, Kind};
use crate::frames::Carrier;
use crate::json::Json;

/// A protocol other than A2A: how it is recognised, and how its events are read.
pub trait Adapter: Sync {
    /// The name in reports and captures.
    fn id(&self) -> &'static str;

    /// The name in a sentence.
    fn title(&self) -> &'static str;

    fn role(&self) -> Role;

    fn turn_ending(&self) -> TurnEnding;

    /// Whether a POST to `path` is in this protocol.
    fn recognises_request(&self, path: &str, body: &Value) -> bool;

    /// Whether an event is in this protocol. It must go only by what a broken A2A agent would not send.
    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool;

    /// The user's latest text in a request's body.
    fn prompt(&self, body: &Value) -> Option<String>;

    /// The keys whose values tell apart texts that take turns in a stream, so that a credential
    /// can be followed through the pieces of one.
    fn block_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// Makes the reader for one response.
    fn reader(&self) -> Box<dyn EventReader>;

    /// How our client talks to such a server. `None` if the protocol is only read.
    fn driver(&self) -> Option<&'static dyn Driver> {
        None
    }
}

/// Reads the events of one response into deltas.
pub trait EventReader: Send + Sync {
    /// `None` if the protocol has no such event.
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>>;

    /// Reads data that is not JSON, such as an end marker. `None` makes it a fault.
    fn read_marker(&mut self, _data: &str) -> Option<Reading<'static>> {
        None
    }
}

/// The JSON of one event, and how it was framed.
pub struct JsonEvent<'a, 'frame> {
    pub root: Json<'a>,
    pub carrier: Carrier,
    /// The SSE `event` field.
    pub sse_name: &'frame [u8],
}

/// What a reader made of one event.
pub struct Reading<'a> {
    pub kind: Kind,
    pub task_id: Option<Cow<'a, str>>,
    pub deltas: Vec<Delta<'a>>,
}

impl<'a> Reading<'a> {
    pub fn new(kind: Kind, deltas: Vec<Delta<'a>>) -> Self {
        Self {
            kind,
            task_id: None,
            deltas,
        }
    }
}

/// Who answers in a protocol. It decides which rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its reply is shown to a person.
    Agent,
    /// Its reply is read by a program, so reasoning or a bare tool call is no fault.
    Model,
}

/// How a protocol says that a reply is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnEnding {
    /// Its specification requires a last event, as it does the shape of every other.
    Specified,
    /// There is a last event, but a healthy server may leave it out.
    OptionalEvent,
    /// The reply is over when the stream closes, with or without a last event.
    Close,
}

/// A protocol other than A2A. It dereferences to that protocol's [`Adapter`].
#[derive(Clone, Copy)]
pub struct ProtocolId(pub(super) &'static dyn Adapter);

impl Deref for ProtocolId {
    type Target = dyn Adapter;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl PartialEq for ProtocolId {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for ProtocolId {}

impl fmt::Debug for ProtocolId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.id())
    }
}

impl fmt::Display for ProtocolId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.title())
    }
}

impl Serialize for ProtocolId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}
