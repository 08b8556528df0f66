//! Tells which protocol a response is in, and has that protocol's reader read each event.

use smallvec::SmallVec;

use super::event::Event;
use crate::a2a::request::Operation;
use crate::a2a::{self, A2aEvent, DetectedVersion};
use crate::event::{Defect, DefectKind, Delta, Kind};
use crate::frames::Frame;
use crate::json::Json;
use crate::protocols::{
    self, EventReader, Framing, JsonEvent, Protocol, ProtocolId, Reading, Role,
};

/// Takes each event, with what is known so far of the response's protocol.
pub trait Emit: FnMut(&Event<'_>, &Detected) {}
impl<F: FnMut(&Event<'_>, &Detected)> Emit for F {}

/// What the request and the events so far say of a response's protocol.
#[derive(Debug, Default)]
pub struct Detected {
    pub a2a: DetectedVersion,
    other: Option<ProtocolId>,
}

impl Detected {
    /// The protocol, if it is not A2A. A2A events overrule an earlier one that looked like another's.
    pub fn other(&self) -> Option<ProtocolId> {
        if self.a2a.is_a2a() { None } else { self.other }
    }

    pub fn role(&self) -> Role {
        self.other().map_or(Role::Agent, |protocol| protocol.role())
    }

    /// Whether the protocol is one that a page reads, with a client that a2alab mirrors.
    pub fn is_for_a_front_end(&self) -> bool {
        self.other().is_some_and(ProtocolId::is_for_a_front_end)
    }

    pub fn framing(&self) -> Framing {
        self.other()
            .map_or(Framing::Sse, |protocol| protocol.framing())
    }
}

/// The protocol of a response as far as it is known, and the reader for it.
pub(super) struct Dispatcher {
    pub detected: Detected,
    operation: Option<Operation>,
    /// The reader of `detected.other`.
    pub reader: Option<Box<dyn EventReader>>,
}

impl Dispatcher {
    pub fn new(protocol: Option<Protocol>, operation: Option<Operation>) -> Self {
        let other = protocol.and_then(Protocol::other);
        let detected = Detected {
            a2a: DetectedVersion::new(protocol.and_then(Protocol::a2a)),
            other,
        };
        Self {
            detected,
            operation,
            reader: other.map(|protocol| protocol.reader()),
        }
    }

    /// Emits `event` with what `root` says. What no other protocol claims is read as A2A.
    ///
    /// Returns whether the event is past a limit.
    #[inline]
    pub fn read_json<'a>(
        &mut self,
        event: &Event<'a>,
        root: Json<'a>,
        frame: &Frame<'_>,
        mut defects: Vec<Defect>,
        emit: &mut impl Emit,
    ) -> bool {
        if !self.detected.a2a.is_a2a() {
            let sent = JsonEvent {
                root,
                carrier: event.carrier,
                sse_name: frame.name,
                ends_in_cr: frame.ends_in_cr,
            };
            if let Some(mut reading) = self.read_other(&sent) {
                defects.append(&mut reading.defects);
                let event = Event {
                    span: root.span(),
                    defects: &defects,
                    ..*event
                };
                self.emit_reading(&event, &reading, emit);
                return false;
            }
        }

        let mut read = A2aEvent {
            span: event.span,
            defects,
            ..A2aEvent::default()
        };
        let context = a2a::read::Context {
            carrier: event.carrier,
            detected: &self.detected.a2a,
            operation: self.operation,
        };
        a2a::read::response(root, context, &mut read);
        self.detected.a2a.observe(&read);
        if read.kind == Kind::Foreign
            && let Some(protocol) = self.detected.other()
        {
            read.defects
                .retain(|defect| defect.kind != DefectKind::Schema);
            let message = format!("{protocol} has no such event");
            read.defects.push(Defect::new(
                DefectKind::Schema,
                root.span().range(),
                message,
            ));
        }

        let mut deltas = SmallVec::<[Delta<'_>; 2]>::new();
        read.each_delta(|delta| deltas.push(delta));
        let event = Event {
            kind: read.kind,
            span: read.span,
            task_id: read.task_id.as_ref().map(|id| &*id.value),
            context_id: read.context_id.as_ref().map(|id| &*id.value),
            metadata: read.metadata,
            deltas: &deltas,
            status: read.status.as_ref(),
            defects: &read.defects,
            a2a: Some(&read),
            ..*event
        };
        emit(&event, &self.detected);
        event.has_defect(DefectKind::Limit)
    }

    /// Emits an event that is not JSON, if the protocol has such a marker. Returns whether it has.
    pub fn read_marker(
        &mut self,
        event: &Event<'_>,
        defects: &[Defect],
        emit: &mut impl Emit,
    ) -> bool {
        if self.detected.a2a.is_a2a() {
            return false;
        }
        let reader = self.reader.as_mut();
        let Some(reading) = reader.and_then(|reader| reader.read_marker(event.text.trim_ascii()))
        else {
            return false;
        };
        let defects = &[defects, &reading.defects].concat();
        self.emit_reading(&Event { defects, ..*event }, &reading, emit);
        true
    }

    #[cold]
    fn read_other<'a>(&mut self, sent: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        if let Some(reader) = &mut self.reader {
            return reader.read(sent);
        }
        let protocol = protocols::all().find(|protocol| protocol.recognises_event(sent))?;
        let mut reader = protocol.reader();
        let reading = reader.read(sent)?;
        self.detected.other = Some(protocol);
        self.reader = Some(reader);
        Some(reading)
    }

    fn emit_reading(&self, event: &Event<'_>, reading: &Reading<'_>, emit: &mut impl Emit) {
        let status = reading.deltas.iter().find_map(|delta| match delta {
            Delta::Status(status) => Some(status),
            _ => None,
        });
        let event = Event {
            kind: reading.kind,
            name: reading.name,
            task_id: reading.task_id.as_deref(),
            context_id: reading.context_id.as_deref(),
            deltas: &reading.deltas,
            status,
            ..*event
        };
        emit(&event, &self.detected);
    }
}
