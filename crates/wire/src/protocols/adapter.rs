//! What a protocol provides in order to be read.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use a2alab_capture::{Request, header};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::asked::Asked;
use super::driver::Driver;
use super::request_fields::RequestFields;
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

    /// What a whole reply ends with, in a sentence.
    fn proper_end(&self) -> &'static str {
        "any finish reason"
    }

    fn framing(&self) -> Framing {
        Framing::Sse
    }

    /// Whether an event with no data says that the server may close the stream early, and that the
    /// client can then ask for the rest.
    fn marks_resumable_streams(&self) -> bool {
        false
    }

    /// Whether a request is in this protocol.
    fn recognises_request(&self, request: &SentRequest<'_>) -> bool;

    /// Whether an event is in this protocol. It must go only by what a broken A2A agent would not send.
    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool;

    /// What the server owes in response to a request.
    fn expectation(&self, _request: &SentRequest<'_>) -> Expectation {
        Expectation::Reply
    }

    /// What a request asks of a model or a tool server.
    fn read_request(&self, _path: &str, _body: &Value) -> Option<Asked> {
        None
    }

    /// The fields of a request that change by themselves.
    fn request_fields(&self) -> RequestFields {
        RequestFields::NONE
    }

    /// The user's latest text in a request's body.
    fn prompt(&self, body: &Value) -> Option<String> {
        self.read_request("", body)?.prompt().map(str::to_owned)
    }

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
    /// Takes what was asked, where the request is known.
    fn expect(&mut self, _asked: &Asked) {}

    /// `None` if the protocol has no such event.
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>>;

    /// Reads data that is not JSON, such as an end marker. `None` makes it a fault.
    fn read_marker(&mut self, _data: &str) -> Option<Reading<'static>> {
        None
    }
}

/// What the protocol of a request is told from.
pub struct SentRequest<'a> {
    pub method: &'a str,
    /// The path or the URL, without its query.
    pub path: &'a str,
    /// Null if the body is not JSON.
    pub body: &'a Value,
    /// Says whether the request has the header with a name, which is in lower case.
    pub has_header: &'a dyn Fn(&str) -> bool,
}

impl SentRequest<'_> {
    /// Calls `read` with a recorded request, whose body has been parsed as `body`.
    pub fn with<T>(request: &Request, body: &Value, read: impl FnOnce(&SentRequest<'_>) -> T) -> T {
        read(&SentRequest {
            method: &request.method,
            path: request.url.split('?').next().unwrap_or_default(),
            body,
            has_header: &|name| header(&request.headers, name).is_some(),
        })
    }

    /// Whether it is a POST to a path with this ending, under any prefix.
    pub(super) fn posts_to(&self, ending: &str) -> bool {
        self.method == "POST" && self.path.trim_end_matches('/').ends_with(ending)
    }
}

/// What a server owes in response to a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Expectation {
    #[default]
    Reply,
    /// A status that says how it went. The body is not read.
    Status,
    /// It may refuse the request, and either side may hang up at any time.
    Nothing,
}

/// How the events of a stream may be told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Sse,
    /// They may also be JSON Lines, or the items of one JSON array.
    SseOrJson,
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
    /// Its reply is data, which may be empty, and may take as long as the work does.
    Tool,
    /// Its reply is not read.
    Unknown,
}

impl Role {
    /// Who answers, in a sentence.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Model => "model",
            Self::Tool | Self::Unknown => "server",
        }
    }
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
