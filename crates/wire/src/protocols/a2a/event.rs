//! An A2A event of any version and binding, and the deltas that it amounts to.

use crate::InlineVec;
use std::borrow::Cow;

use crate::event::{Block, Content, Defect, Delta, Error, Kind, Part, Parts, Status, Target, Text};
use crate::json::{Json, Span};

/// One of A2A's four events, or an error. Fields that its kind does not have are empty.
#[derive(Debug, Default)]
pub struct A2aEvent<'a> {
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
    pub artifacts: InlineVec<Artifact<'a>>,
    pub history: InlineVec<Message<'a>>,
    pub append: Flag,
    pub last_chunk: Flag,
    pub is_final: Flag,
    pub metadata: Option<Json<'a>>,
    pub error: Option<Error<'a>>,
    pub evidence: VersionEvidence,
    pub defects: Vec<Defect>,
}

impl A2aEvent<'_> {
    /// Gives each of the event's deltas to `emit`.
    #[inline]
    pub(crate) fn each_delta<'a>(&'a self, mut emit: impl FnMut(Delta<'a>)) {
        let content = |target, parts, metadata| {
            Delta::Content(Content {
                target,
                parts: Parts::Borrowed(parts),
                metadata,
            })
        };
        if let Some(status) = &self.status {
            emit(Delta::Status(status.clone()));
        }
        if let Some(message) = &self.message {
            let target = Target::Message {
                id: message.id.as_ref().map(|id| &*id.value),
                from_user: message.from_user,
            };
            emit(content(target, &message.parts, message.metadata));
        }
        for artifact in &self.artifacts {
            let block = Block {
                id: Cow::Borrowed(&artifact.id.value),
                name: artifact.name.as_deref(),
                description: artifact.description.as_deref(),
                appends: self.append.is_set,
                is_last: self.last_chunk.is_set,
            };
            emit(content(
                Target::Block(block),
                &artifact.parts,
                artifact.metadata,
            ));
        }
        for message in &self.history {
            let target = Target::History {
                from_user: message.from_user,
            };
            emit(content(target, &message.parts, message.metadata));
        }
        if let Some(error) = &self.error {
            emit(Delta::Error(Box::new(error.clone())));
        }
    }
}

/// A boolean field. Absent reads as false.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flag {
    pub is_set: bool,
    /// The key and value, if the field was there.
    pub span: Option<Span>,
}

/// The JSON-RPC response around an event.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    /// The JSON-RPC id, unless it is absent or null.
    pub id: Option<Json<'a>>,
}

/// A message, borrowed from the event's bytes.
#[derive(Debug)]
pub struct Message<'a> {
    pub id: Option<Text<'a>>,
    pub from_user: bool,
    pub parts: InlineVec<Part<'a>>,
    pub metadata: Option<Json<'a>>,
}

/// An artifact or a chunk of one, borrowed from the event's bytes.
#[derive(Debug)]
pub struct Artifact<'a> {
    /// The id. It falls back on the name or the position, so that an artifact without one is still
    /// read.
    pub id: Text<'a>,
    pub name: Option<Cow<'a, str>>,
    pub description: Option<Cow<'a, str>>,
    pub parts: InlineVec<Part<'a>>,
    pub metadata: Option<Json<'a>>,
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
