//! Parses the JSON of each frame, and hands it to the reader of its protocol.

use std::borrow::Cow;

use super::dispatch::{Detected, Dispatcher, Emit};
use super::event::Event;
use super::syntax::{after_json, json_start, syntax_defect};
use crate::a2a::request::Operation;
use crate::event::{Defect, DefectKind};
use crate::frames::{Carrier, Close, Frame};
use crate::json::{Parser, Span};
use crate::protocols::Protocol;

/// What a gRPC message that cannot be decoded is shown as.
const UNDECODED: &str = "{…}";

/// Turns the frames of one response into numbered events.
pub(super) struct FrameReader {
    parser: Parser,
    pub dispatcher: Dispatcher,
    max_event_size: usize,
    count: u32,
    pub is_past_limit: bool,
    /// How many events had no data at all.
    pub keep_alives: u32,
}

impl FrameReader {
    pub fn new(
        max_event_size: usize,
        protocol: Option<Protocol>,
        operation: Option<Operation>,
    ) -> Self {
        Self {
            parser: Parser::default(),
            dispatcher: Dispatcher::new(protocol, operation),
            max_event_size,
            count: 0,
            is_past_limit: false,
            keep_alives: 0,
        }
    }

    pub fn detected(&self) -> &Detected {
        &self.dispatcher.detected
    }

    /// Reads a gRPC message. `fault` says why it could not be turned into JSON.
    pub fn read_grpc(&mut self, frame: Frame<'_>, fault: Option<&str>, emit: &mut impl Emit) {
        let fault = match fault {
            Some(fault) if frame.close != Close::TooLarge && !self.is_past_limit => fault,
            _ => return self.read(frame, emit),
        };
        self.count = self.count.saturating_add(1);
        let kind = match frame.close {
            Close::EndOfBody => DefectKind::Truncated,
            Close::TooManyValues => DefectKind::Limit,
            _ => DefectKind::Schema,
        };
        self.is_past_limit = kind == DefectKind::Limit;
        let event = Event {
            number: self.count,
            at: frame.at,
            text: UNDECODED,
            carrier: frame.carrier,
            defects: &[Defect::new(kind, 0..0, fault)],
            ..Event::default()
        };
        emit(&event, self.detected());
    }

    /// Reads a frame. One that is wrongly framed may hold several events.
    pub fn read(&mut self, frame: Frame<'_>, emit: &mut impl Emit) {
        // The official clients skip such an event as they do a comment, so it is not counted.
        if frame.data.is_empty() && frame.carrier == Carrier::Sse && frame.close == Close::Whole {
            self.keep_alives = self.keep_alives.saturating_add(1);
            return;
        }
        let mut defects = Vec::new();
        let text = match simdutf8::compat::from_utf8(frame.data) {
            Ok(text) => Cow::Borrowed(text),
            Err(error) => {
                // A character that the end of the body cut in two is reported as that cut.
                if error.error_len().is_some() || frame.close == Close::Whole {
                    let at = error.valid_up_to();
                    defects.push(Defect::new(
                        DefectKind::Unicode,
                        at..at + 3,
                        "the bytes are not valid UTF-8",
                    ));
                }
                String::from_utf8_lossy(frame.data)
            }
        };
        if let Some(flaw) = frame.flaw {
            defects.push(Defect::new(DefectKind::Framing, 0..text.len(), flaw));
        }
        let mut next = Some(json_start(&text, &mut defects));
        while !self.is_past_limit
            && let Some(start) = next
        {
            next = self.read_value(frame, &text, start, std::mem::take(&mut defects), emit);
        }
    }

    /// Emits the event whose JSON begins at `start`, and returns where a further one begins.
    fn read_value(
        &mut self,
        frame: Frame<'_>,
        text: &str,
        start: usize,
        mut defects: Vec<Defect>,
        emit: &mut impl Emit,
    ) -> Option<usize> {
        self.count = self.count.saturating_add(1);
        let event = Event {
            number: self.count,
            at: frame.at,
            text,
            line: frame.line,
            column: frame.column,
            carrier: frame.carrier,
            sse_id: frame.id,
            span: Span::new(start..text.len()),
            ..Event::default()
        };
        match &self.parser.parse(text, start) {
            _ if frame.close == Close::TooLarge => {
                let message = format!(
                    "an event is larger than the limit of {} bytes",
                    self.max_event_size
                );
                defects = vec![Defect::new(DefectKind::Limit, event.span.range(), message)];
            }
            Ok(document) => {
                let root = document.root();
                if let Some(lapse) = document.lapse {
                    defects.push(syntax_defect(lapse, text, Close::Whole));
                }
                let next = after_json(text, root.span().range().end, frame, &mut defects);
                self.is_past_limit = self
                    .dispatcher
                    .read_json(&event, root, &frame, defects, emit);
                return next;
            }
            Err(_) if self.dispatcher.read_marker(&event, &defects, emit) => return None,
            Err(error) => defects.push(syntax_defect(*error, text, frame.close)),
        }
        let event = Event {
            defects: &defects,
            ..event
        };
        self.is_past_limit = event.has_defect(DefectKind::Limit);
        emit(&event, &self.dispatcher.detected);
        None
    }
}
