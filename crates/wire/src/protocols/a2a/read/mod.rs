//! Reads a response body into events. Reading never fails: a fault becomes a defect on its event.

mod dialects;
mod envelope;
mod fields;
mod form;
mod parts;
mod payload;

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use a2alab_capture::{Headers, Record};
use fields::Reader;
pub use form::DetectedVersion;

use crate::a2a::grpc::{Codec, Deframer};
use crate::a2a::request::Operation;
use crate::a2a::types::{Item, Message};
use crate::a2a::{A2aVariant, Binding, grpc};
use crate::event::{Defect, DefectKind, Event};
use crate::frames::{Carrier, Close, Frame, FrameDecoder};
use crate::json::{Parser, Problem, Span, SyntaxError, Type};
use crate::protocols::Protocol;

#[derive(Debug)]
pub struct Decoder {
    frames: FrameDecoder,
    /// Takes the place of `frames`.
    grpc: Option<Box<Deframer>>,
    events: EventReader,
}

/// Takes each event, with what is known so far of the stream's form.
pub trait Emit: FnMut(&Event<'_>, &DetectedVersion) {}
impl<F: FnMut(&Event<'_>, &DetectedVersion)> Emit for F {}

impl Decoder {
    /// `speech` and `operation` are those of the request, where it is known.
    pub fn new(
        max_event_size: usize,
        speech: Option<Protocol>,
        operation: Option<Operation>,
    ) -> Self {
        let events = EventReader {
            parser: Parser::default(),
            form: DetectedVersion::new(speech),
            operation,
            max_event_size,
            count: 0,
            past_limit: false,
        };
        let codec = operation
            .filter(|_| speech == Some(Protocol::A2a(A2aVariant::GRPC)))
            .map(Codec::of_reply);
        let grpc = codec.map(|codec| Box::new(Deframer::new(codec, max_event_size)));
        Self {
            frames: FrameDecoder::new(max_event_size),
            grpc,
            events,
        }
    }

    /// Takes any record of the exchange.
    pub fn record(&mut self, record: &Record, emit: &mut impl Emit) {
        match record {
            Record::Card(_) | Record::Request(_) => {}
            Record::Response(response) => {
                // A proxy or a web server may answer a gRPC request in its own way.
                self.grpc.take_if(|_| !response.is_grpc());
                self.grpc_status(&response.headers, response.at, emit);
            }
            Record::Chunk(chunk) => self.feed(&chunk.bytes, chunk.at, emit),
            Record::Poll(reply) => self.polled(&reply.bytes, reply.at, emit),
            Record::Trailers { at, headers } => self.grpc_status(headers, *at, emit),
            Record::End(_) => self.finish(emit),
        }
    }

    pub fn feed(&mut self, chunk: &[u8], at: Option<Duration>, emit: &mut impl Emit) {
        match &mut self.grpc {
            None => self
                .frames
                .feed(chunk, at, &mut |frame| self.events.read(frame, emit)),
            Some(grpc) => grpc.feed(chunk, at, &mut |frame, fault| {
                self.events.read_grpc(frame, fault, emit)
            }),
        }
    }

    pub fn finish(&mut self, emit: &mut impl Emit) {
        match &mut self.grpc {
            None => self
                .frames
                .finish(&mut |frame| self.events.read(frame, emit)),
            Some(grpc) => {
                grpc.finish(&mut |frame, fault| self.events.read_grpc(frame, fault, emit))
            }
        }
    }

    /// Reads the reply to a poll, as the next event.
    pub fn polled(&mut self, data: &[u8], at: Option<Duration>, emit: &mut impl Emit) {
        let frame = Frame {
            data,
            at,
            carrier: Carrier::Separate,
            line: 1,
            column: 1,
            ..Frame::default()
        };
        self.events.read(frame, emit);
    }

    /// A status other than OK is read as an error event.
    fn grpc_status(&mut self, headers: &Headers, at: Option<Duration>, emit: &mut impl Emit) {
        if let Some(error) =
            grpc::read_status(headers).filter(|_| self.form().requested == Some(A2aVariant::GRPC))
        {
            self.polled(format!("{{\"error\":{error}}}").as_bytes(), at, emit);
        }
    }

    pub fn form(&self) -> &DetectedVersion {
        &self.events.form
    }

    /// Nothing more is read once an event is past a limit.
    /// Reads nothing more, as after an event that is past a limit.
    pub fn give_up(&mut self) {
        self.events.past_limit = true;
    }

    pub fn is_past_limit(&self) -> bool {
        self.events.past_limit
    }

    /// The start of the first line that was neither SSE nor JSON.
    pub fn stray_text(&self) -> Option<&str> {
        self.frames.stray_text()
    }
}

/// Reads the message of a request as leniently as one in a reply.
pub(crate) fn message(json: &serde_json::Value, protocol: A2aVariant) -> Option<Message> {
    let (mut message, text) = (None, format!("{{\"message\":{json}}}"));
    Decoder::new(text.len(), Some(Protocol::A2a(protocol)), None).polled(
        text.as_bytes(),
        None,
        &mut |event, _| {
            if let Some(Item::Message(read)) = event.to_item() {
                message = Some(read);
            }
        },
    );
    message
}

/// What is wrong with the message in a request's `body`, held to the shape of `protocol`.
pub fn message_defects(body: &str, protocol: A2aVariant) -> Vec<Defect> {
    let mut parser = Parser::default();
    let Ok(document) = parser.parse(body, 0) else {
        return Vec::new();
    };
    let params = match protocol.binding {
        Binding::JsonRpc => document.root().get("params"),
        _ => Some(document.root()),
    };
    let message = params.and_then(|params| params.get("message"));
    let (mut event, form) = (
        Event {
            text: body,
            ..Event::default()
        },
        DetectedVersion::new(None),
    );
    if let Some(message) = message.filter(|message| message.kind() == Type::Object) {
        Reader::new(&mut event, &form, None).request_message(message, protocol);
    }
    event.defects
}

#[derive(Debug)]
struct EventReader {
    parser: Parser,
    form: DetectedVersion,
    operation: Option<Operation>,
    max_event_size: usize,
    count: u32,
    past_limit: bool,
}

impl EventReader {
    fn read_grpc(&mut self, frame: Frame<'_>, fault: Option<&str>, emit: &mut impl Emit) {
        let Some(fault) = fault.filter(|_| frame.close != Close::TooLarge && !self.past_limit)
        else {
            return self.read(frame, emit);
        };
        self.count = self.count.saturating_add(1);
        let kind = if frame.close == Close::EndOfBody {
            DefectKind::Truncated
        } else {
            DefectKind::Schema
        };
        let (Frame { at, carrier, .. }, defects) = (frame, vec![defect(kind, 0..0, fault)]);
        // The braces tell the rules that an event was lost here.
        emit(
            &Event {
                number: self.count,
                at,
                text: "{…}",
                carrier,
                defects,
                ..Event::default()
            },
            &self.form,
        );
    }

    fn read(&mut self, frame: Frame<'_>, emit: &mut impl Emit) {
        let mut defects = Vec::new();
        let text = match str::from_utf8(frame.data) {
            Ok(text) => Cow::Borrowed(text),
            Err(error) => {
                let at = error.valid_up_to();
                // A character cut by the end of the body is the cut's doing.
                if error.error_len().is_some() || frame.close == Close::Whole {
                    defects.push(defect(
                        DefectKind::Unicode,
                        at..at + 3,
                        "the bytes are not valid UTF-8",
                    ));
                }
                String::from_utf8_lossy(frame.data)
            }
        };
        if let Some(flaw) = frame.flaw {
            defects.push(defect(DefectKind::Framing, 0..text.len(), flaw));
        }
        let mut next = Some(json_start(&text, &mut defects));
        while let Some(start) = next.filter(|_| !self.past_limit) {
            next = self.read_value(frame, &text, start, std::mem::take(&mut defects), emit);
        }
    }

    /// Emits the event whose JSON begins at `start`, and returns where a further one begins.
    fn read_value(
        &mut self,
        frame: Frame<'_>,
        text: &str,
        start: usize,
        defects: Vec<Defect>,
        emit: &mut impl Emit,
    ) -> Option<usize> {
        self.count = self.count.saturating_add(1);
        let Frame {
            at,
            line,
            column,
            carrier,
            id: sse_id,
            ..
        } = frame;
        let parsed = self.parser.parse(text, start);
        let span = Span::new(start..text.len());
        let mut event = Event {
            number: self.count,
            at,
            text,
            line,
            column,
            carrier,
            sse_id,
            span,
            defects,
            ..Event::default()
        };
        let mut next = None;
        match &parsed {
            _ if frame.close == Close::TooLarge => {
                let message = format!(
                    "an event is larger than the limit of {} bytes",
                    self.max_event_size
                );
                event.defects = vec![defect(DefectKind::Limit, span.range(), message)];
            }
            Err(error) => event.defects.push(syntax_defect(*error, text, frame.close)),
            Ok(document) => {
                let root = document.root();
                event.defects.extend(
                    document
                        .lapse
                        .map(|lapse| syntax_defect(lapse, text, Close::Whole)),
                );
                next = after_json(text, root.span().range().end, frame, &mut event.defects);
                let mut reader = Reader::new(&mut event, &self.form, self.operation);
                if !(self.form.may_be_dialect() && reader.dialect(root, frame.name)) {
                    reader.response(root);
                }
            }
        }
        self.past_limit = event.defects_of(DefectKind::Limit).next().is_some();
        self.form.observe(&event);
        emit(&event, &self.form);
        next
    }
}

fn defect(kind: DefectKind, range: Range<usize>, message: impl ToString) -> Defect {
    Defect {
        kind,
        span: Span::new(range),
        message: message.to_string(),
    }
}

/// Skips stray bytes in front of a JSON object, such as a record separator or a byte order mark.
fn json_start(text: &str, defects: &mut Vec<Defect>) -> usize {
    let is_stray = |c: char| c.is_control() || c.is_whitespace() || c == '\u{feff}';
    let rest = text.trim_start_matches(is_stray);
    let start = text.len() - rest.len();
    match text[..start]
        .char_indices()
        .find(|(_, c)| !matches!(c, ' ' | '\t' | '\n' | '\r'))
    {
        Some((at, stray)) => {
            let message = format!(
                "an event's data starts with U+{:04X}, so it is not JSON",
                u32::from(stray)
            );
            defects.push(defect(DefectKind::Json, at..start, message));
            start
        }
        None => 0,
    }
}

/// Judges what follows an event's JSON, and returns where a second object begins.
fn after_json(
    text: &str,
    end: usize,
    frame: Frame<'_>,
    defects: &mut Vec<Defect>,
) -> Option<usize> {
    let rest = text[end..].trim_ascii_start();
    if rest.is_empty() {
        if frame.close == Close::EndOfBody && frame.carrier == Carrier::Sse {
            let message = "the last event is not followed by a blank line";
            defects.push(defect(DefectKind::Unterminated, end - 1..end, message));
        }
        return None;
    }
    let rest_span = text.len() - rest.len()..text.len();
    defects.push(if rest.starts_with("data:") {
        defect(DefectKind::Framing, rest_span, "two events share one line")
    } else {
        defect(
            DefectKind::Json,
            rest_span,
            "an event's data goes on after its JSON value",
        )
    });
    text[end..].find("{\"").map(|offset| end + offset)
}

fn syntax_defect(SyntaxError { problem, offset }: SyntaxError, text: &str, close: Close) -> Defect {
    let is_sentinel = text.trim_ascii() == "[DONE]";
    let last_character = text.floor_char_boundary(text.len().saturating_sub(1))..text.len();
    let here = if offset < text.len() {
        offset..offset + 1
    } else {
        last_character.clone()
    };
    match problem {
        Problem::TooDeep => defect(DefectKind::Limit, here, problem),
        _ if is_sentinel => defect(
            DefectKind::Json,
            0..text.len(),
            "`[DONE]` is not JSON: A2A has no end marker",
        ),
        _ if close == Close::EndOfBody
            && (problem == Problem::Unfinished || !text.starts_with('{')) =>
        {
            defect(
                DefectKind::Truncated,
                last_character,
                "the body ends in the middle of an event",
            )
        }
        _ if text.trim_ascii().is_empty() => {
            defect(DefectKind::Json, 0..0, "an event's data is empty")
        }
        _ => defect(
            DefectKind::Json,
            here,
            format!("an event's data is not JSON: {problem}"),
        ),
    }
}
