//! One event of a response, in any protocol.

use std::time::Duration;

use crate::a2a::A2aEvent;
use crate::event::{
    Approval, Content, Defect, DefectKind, Delta, Error, Kind, Signal, Status, Target,
};
use crate::frames::Carrier;
use crate::json::{Json, Span};
use crate::state::State;

/// An event borrows from the frame that brought it, and is gone before the next one is read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Event<'a> {
    /// The event's position in its response, from 1.
    pub number: u32,
    pub at: Option<Duration>,
    /// The frame's data, which every span points into.
    pub text: &'a str,
    /// The line of the body on which `text` starts.
    pub line: u32,
    pub column: u32,
    pub carrier: Carrier,
    pub sse_id: &'a [u8],
    pub kind: Kind,
    /// The event's type, in a protocol whose users know its events by that.
    pub name: Option<&'static str>,
    /// What names the kind, or else the whole event.
    pub span: Span,
    pub task_id: Option<&'a str>,
    pub context_id: Option<&'a str>,
    /// Metadata that applies to all of the event's content.
    pub metadata: Option<Json<'a>>,
    pub deltas: &'a [Delta<'a>],
    /// The status among the deltas, which many rules ask for.
    pub status: Option<&'a Status<'a>>,
    pub defects: &'a [Defect],
    /// The event as A2A has it, for the rules on that protocol.
    pub a2a: Option<&'a A2aEvent<'a>>,
}

impl<'a> Event<'a> {
    pub fn state(&self) -> Option<State> {
        self.status.map(|status| status.state)
    }

    #[inline]
    pub fn contents(&self) -> impl DoubleEndedIterator<Item = &'a Content<'a>> + use<'a> {
        self.deltas.iter().filter_map(|delta| match delta {
            Delta::Content(content) => Some(content),
            _ => None,
        })
    }

    /// The message that stands alone or comes with the status.
    pub fn message(&self) -> Option<&'a Content<'a>> {
        self.contents()
            .find(|content| matches!(content.target, Target::Message { .. }))
    }

    /// The earlier messages that a snapshot lists, oldest first.
    pub fn history(&self) -> impl DoubleEndedIterator<Item = &'a Content<'a>> + use<'a> {
        self.contents()
            .filter(|content| matches!(content.target, Target::History { .. }))
    }

    pub fn error(&self) -> Option<&'a Error<'a>> {
        self.deltas.iter().find_map(|delta| match delta {
            Delta::Error(error) => Some(&**error),
            _ => None,
        })
    }

    pub fn signals(&self, signal: Signal) -> bool {
        let is_it = |delta: &Delta<'_>| matches!(delta, Delta::Signal(sent) if *sent == signal);
        self.deltas.iter().any(is_it)
    }

    pub fn approval(&self) -> Option<&'a Approval> {
        self.deltas.iter().find_map(|delta| match delta {
            Delta::Approval(approval) => Some(&**approval),
            _ => None,
        })
    }

    /// Visits the metadata of the event, of its new content, and of that content's parts.
    #[inline]
    pub fn each_metadata(&self, mut visit: impl FnMut(Json<'a>)) {
        if let Some(metadata) = self.metadata {
            visit(metadata);
        }
        for content in self.contents() {
            if matches!(content.target, Target::History { .. }) {
                continue;
            }
            if let Some(metadata) = content.metadata {
                visit(metadata);
            }
            for metadata in content.parts.iter().filter_map(|part| part.metadata) {
                visit(metadata);
            }
        }
    }

    /// Whether this could not be understood, though it may have held a part of the reply.
    pub fn is_lost(&self) -> bool {
        matches!(self.kind, Kind::Foreign | Kind::Unreadable)
            && (self.carrier == Carrier::Grpc || self.text.contains('{'))
    }

    pub fn defects_of(&self, kind: DefectKind) -> impl Iterator<Item = &'a Defect> + use<'a> {
        self.defects
            .iter()
            .filter(move |defect| defect.kind == kind)
    }

    pub fn has_defect(&self, kind: DefectKind) -> bool {
        self.defects_of(kind).next().is_some()
    }
}
