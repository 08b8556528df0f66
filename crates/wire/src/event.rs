//! The one event model that every version and binding is read into.
//!
//! An event borrows from the frame that brought it and is gone before the next one is read.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use crate::frames::Carrier;
use crate::json::{Json, Span};
use crate::protocols::Dialect;
use crate::state::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

pub type Text<'a> = Spanned<Cow<'a, str>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Task,
    Message,
    Status,
    Artifact,
    Error,
    /// JSON that is no A2A event.
    Foreign,
    /// Not JSON at all.
    #[default]
    Unreadable,
}

impl Kind {
    /// One of the four events that A2A defines.
    pub fn is_a2a(self) -> bool {
        matches!(
            self,
            Self::Task | Self::Message | Self::Status | Self::Artifact
        )
    }

    /// The name in a sentence.
    pub fn described(self) -> &'static str {
        match self {
            Self::Task => "a Task",
            Self::Message => "a Message",
            Self::Status => "a status update",
            Self::Artifact => "an artifact update",
            Self::Error => "an error",
            Self::Foreign | Self::Unreadable => "an unknown event",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Task => "task",
            Self::Message => "message",
            Self::Status => "status",
            Self::Artifact => "artifact",
            Self::Error => "error",
            Self::Foreign => "unknown",
            Self::Unreadable => "invalid",
        })
    }
}

/// Fields that an event's kind does not have are empty.
#[derive(Debug, Default)]
pub struct Event<'a> {
    /// Counts from 1.
    pub number: u32,
    pub at: Option<Duration>,
    /// The frame's data, which every span points into.
    pub text: &'a str,
    /// Where `text` starts in the body.
    pub line: u32,
    pub column: u32,
    pub carrier: Carrier,
    pub sse_id: &'a [u8],
    pub envelope: Option<Envelope<'a>>,

    pub kind: Kind,
    /// What names the kind: the wrapper key or the `kind` value.
    pub span: Span,
    pub task_id: Option<Text<'a>>,
    pub context_id: Option<Text<'a>>,
    pub status: Option<Status<'a>>,
    /// The bare Message, or the message of the status.
    pub message: Option<Message<'a>>,
    /// The one artifact of an update, or all those of a Task.
    pub artifacts: Vec<Artifact<'a>>,
    pub history: Vec<Message<'a>>,
    pub append: Flag,
    pub last_chunk: Flag,
    pub is_final: Flag,
    pub metadata: Option<Json<'a>>,
    pub error: Option<Error<'a>>,
    pub approval: Option<Box<Approval>>,

    /// Set if the event is no A2A, and was read into the nearest A2A event.
    pub dialect: Option<Dialect>,
    pub signs: VersionEvidence,
    pub defects: Vec<Defect>,
}

impl<'a> Event<'a> {
    /// Visits the metadata of the event, of its message and artifacts, and of their parts.
    #[inline]
    pub fn each_metadata(&self, mut visit: impl FnMut(Json<'a>)) {
        let message = self
            .message
            .iter()
            .map(|message| (message.metadata, &message.parts));
        let artifacts = self
            .artifacts
            .iter()
            .map(|artifact| (artifact.metadata, &artifact.parts));
        self.metadata.into_iter().for_each(&mut visit);
        message.chain(artifacts).for_each(|(own, parts)| {
            own.into_iter()
                .chain(parts.iter().filter_map(|part| part.metadata))
                .for_each(&mut visit);
        });
    }

    pub fn state(&self) -> Option<State> {
        self.status.as_ref().map(|status| status.state)
    }

    /// A later turn opens with the Task as it was left: still waiting for the input just sent.
    pub fn is_opening_task(&self) -> bool {
        self.number == 1 && self.kind == Kind::Task
    }

    pub fn defects_of(&self, kind: DefectKind) -> impl Iterator<Item = &Defect> {
        self.defects
            .iter()
            .filter(move |defect| defect.kind == kind)
    }
}

/// A boolean field. Absent reads as false.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flag {
    pub is_set: bool,
    /// The key and value, if the field was there.
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    /// `None` if absent or null.
    pub id: Option<Json<'a>>,
}

#[derive(Debug)]
pub struct Status<'a> {
    pub state: State,
    /// The state as it was written.
    pub name: Text<'a>,
    pub timestamp: Option<Cow<'a, str>>,
}

#[derive(Debug)]
pub struct Message<'a> {
    pub id: Option<Text<'a>>,
    pub from_user: bool,
    pub parts: Vec<Part<'a>>,
    pub metadata: Option<Json<'a>>,
}

impl Message<'_> {
    /// All its text parts, joined with nothing between them.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::text).collect()
    }
}

#[derive(Debug)]
pub struct Artifact<'a> {
    /// Falls back on the name or the position, so that an artifact without an id is still read.
    pub id: Text<'a>,
    pub name: Option<Cow<'a, str>>,
    pub description: Option<Cow<'a, str>>,
    pub parts: Vec<Part<'a>>,
    pub metadata: Option<Json<'a>>,
}

#[derive(Debug)]
pub struct Part<'a> {
    pub body: Body<'a>,
    pub span: Span,
    pub metadata: Option<Json<'a>>,
}

impl Part<'_> {
    pub fn text(&self) -> Option<&str> {
        match &self.body {
            Body::Text(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub enum Body<'a> {
    Text(Cow<'a, str>),
    Data(Json<'a>),
    File(File<'a>),
}

/// The object that holds a file's name and content. Bytes are decoded only when they are wanted.
#[derive(Clone, Copy, Debug)]
pub struct File<'a>(pub(crate) Json<'a>);

impl<'a> File<'a> {
    pub fn name(self) -> Option<Cow<'a, str>> {
        self.0
            .get("filename")
            .or(self.0.get("name"))
            .map(Json::to_text)
            .filter(|name| !name.is_empty())
    }
}

/// A tool call that waits for a person's decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub id: String,
    pub tool: String,
    pub arguments: Option<serde_json::Value>,
}

/// A JSON-RPC error or a `google.rpc.Status`.
#[derive(Debug)]
pub struct Error<'a> {
    pub code: Option<Cow<'a, str>>,
    pub message: Cow<'a, str>,
    pub json: Json<'a>,
}

/// Where an event shows which version wrote it.
#[derive(Clone, Copy, Debug, Default)]
pub struct VersionEvidence {
    /// `kind`, or a state or role in lower case.
    pub tagged: Option<Span>,
    /// A wrapper key, or a state or role in upper case.
    pub proto: Option<Span>,
    /// `content` or `file`, which only 0.3 HTTP+JSON has.
    pub proto03: Option<Span>,
    /// `final` or the older spelling of canceled: 0.3 HTTP+JSON, unless something says 1.0.
    pub hints_at_proto03: bool,
    /// Something that only 1.0 has.
    pub proto10: Option<Span>,
}

/// Something wrong with one event, seen while reading it.
#[derive(Clone, Debug)]
pub struct Defect {
    pub kind: DefectKind,
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefectKind {
    Framing,
    Json,
    /// The body ended inside the event.
    Truncated,
    /// The event is whole, but the body ended before its blank line.
    Unterminated,
    Envelope,
    Schema,
    Unicode,
    Limit,
}
