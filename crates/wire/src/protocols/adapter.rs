//! What a protocol provides in order to be read.

use std::borrow::Cow;

use a2alab_capture::{Request, header};
use serde_json::Value;

use super::asked::Asked;
use super::driver::Driver;
use super::official_client::{OfficialClient, Thrown};
use super::request_fields::RequestFields;
use crate::event::{Defect, Delta, Kind};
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

    /// The keys of the ids that have to be new in each reply of a conversation.
    fn new_id_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// Says what a body with no events is, going by its first line, if that is a known mistake.
    fn explains(&self, _stray_text: &str) -> Option<&'static str> {
        None
    }

    /// The clients with which pages read it. Its reader says where each of them throws.
    fn official_clients(&self) -> &'static [OfficialClient] {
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
    /// Takes the request's body where it is known, and what that asks of a model or a tool server.
    fn expect(&mut self, _body: &str, _asked: Option<&Asked>) {}

    /// `None` if the protocol has no such event.
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>>;

    /// Reads data that is not JSON, such as an end marker. `None` makes it a fault.
    fn read_marker(&mut self, _data: &str) -> Option<Reading<'static>> {
        None
    }

    /// What a client keeps of the reply for its next request, in a form that the driver knows.
    fn kept(&self) -> Value {
        Value::Null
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
    /// The official client takes only LF for the end of a line.
    SseWithLineFeeds,
    /// They may also be JSON Lines, or the items of one JSON array.
    SseOrJson,
}

/// The JSON of one event, and how it was framed.
pub struct JsonEvent<'a, 'frame> {
    pub root: Json<'a>,
    pub carrier: Carrier,
    /// The SSE `event` field.
    pub sse_name: &'frame [u8],
    /// Its last line ended in CR or CRLF.
    pub ends_in_cr: bool,
}

/// What a reader made of one event.
#[derive(Default)]
pub struct Reading<'a> {
    pub kind: Kind,
    /// The event's type, if users know events by that.
    pub name: Option<&'static str>,
    pub task_id: Option<Cow<'a, str>>,
    pub context_id: Option<Cow<'a, str>>,
    pub deltas: Vec<Delta<'a>>,
    pub defects: Vec<Defect>,
    /// The errors that official clients throw at this event.
    pub thrown: Vec<Thrown>,
}

impl<'a> Reading<'a> {
    pub fn new(kind: Kind, deltas: Vec<Delta<'a>>) -> Self {
        Self {
            kind,
            deltas,
            ..Self::default()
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
