//! Reads a response into events. Reading never fails: a fault becomes a defect on its event.

mod dispatch;
mod event;
mod frame_reader;
mod syntax;

use std::time::Duration;

use a2alab_capture::{Headers, Record};
pub use dispatch::{Detected, Emit};
pub use event::Event;
use frame_reader::FrameReader;
use serde_json::Value;

use crate::a2a::A2aVariant;
use crate::a2a::grpc::{self, Codec, Deframer};
use crate::a2a::request::Operation;
use crate::frames::{Carrier, Frame, FrameDecoder};
use crate::protocols::{Asked, Framing, Protocol};

/// Turns the records of one response into events.
pub struct Decoder {
    frames: FrameDecoder,
    /// Takes the place of `frames` for a gRPC body.
    grpc: Option<Box<Deframer>>,
    reader: FrameReader,
}

impl Decoder {
    /// `protocol` and `operation` are those of the request, where it is known.
    pub fn new(
        max_event_size: usize,
        protocol: Option<Protocol>,
        operation: Option<Operation>,
    ) -> Self {
        let is_grpc = protocol == Some(Protocol::A2a(A2aVariant::GRPC));
        let grpc = match operation {
            Some(operation) if is_grpc => Some(Box::new(Deframer::new(
                Codec::of_reply(operation),
                max_event_size,
            ))),
            _ => None,
        };
        let reader = FrameReader::new(max_event_size, protocol, operation);
        let mut frames = FrameDecoder::new(max_event_size);
        if reader.detected().framing() == Framing::SseOrJson {
            frames.accept_an_array();
        }
        Self {
            frames,
            grpc,
            reader,
        }
    }

    /// Gives the protocol's reader the request's body, and what that asks of a model or a tool server.
    pub fn expect(&mut self, body: &str, asked: Option<&Asked>) {
        if let Some(reader) = &mut self.reader.dispatcher.reader {
            reader.expect(body, asked);
        }
    }

    /// Returns what a client keeps of the reply for its next request.
    pub fn kept(&self) -> Value {
        let reader = self.reader.dispatcher.reader.as_ref();
        reader.map_or(Value::Null, |reader| reader.kept())
    }

    /// Takes any record of the exchange.
    pub fn record(&mut self, record: &Record, emit: &mut impl Emit) {
        match record {
            Record::Card(_) | Record::Request(_) => {}
            Record::Response(response) => {
                // A proxy or a web server may answer a gRPC request in its own way.
                if !response.is_grpc() {
                    self.grpc = None;
                }
                self.grpc_status(&response.headers, response.at, emit);
            }
            Record::Chunk(chunk) => self.feed(&chunk.bytes, chunk.at, emit),
            Record::Poll(reply) => self.read_lone_json(&reply.bytes, reply.at, emit),
            Record::Trailers { at, headers } => self.grpc_status(headers, *at, emit),
            Record::End(_) => self.finish(emit),
        }
    }

    /// Takes more of the body.
    pub fn feed(&mut self, chunk: &[u8], at: Option<Duration>, emit: &mut impl Emit) {
        match &mut self.grpc {
            None => self
                .frames
                .feed(chunk, at, &mut |frame| self.reader.read(frame, emit)),
            Some(grpc) => grpc.feed(chunk, at, &mut |frame, fault| {
                self.reader.read_grpc(frame, fault, emit)
            }),
        }
    }

    /// Ends the body, and emits an event that was still incomplete.
    pub fn finish(&mut self, emit: &mut impl Emit) {
        match &mut self.grpc {
            None => self
                .frames
                .finish(&mut |frame| self.reader.read(frame, emit)),
            Some(grpc) => {
                grpc.finish(&mut |frame, fault| self.reader.read_grpc(frame, fault, emit))
            }
        }
    }

    /// Reads JSON that is no part of the body, such as the reply to a poll, as the next event.
    fn read_lone_json(&mut self, data: &[u8], at: Option<Duration>, emit: &mut impl Emit) {
        let frame = Frame {
            data,
            at,
            carrier: Carrier::Separate,
            line: 1,
            column: 1,
            ..Frame::default()
        };
        self.reader.read(frame, emit);
    }

    /// Reads a gRPC status other than OK as an error event.
    fn grpc_status(&mut self, headers: &Headers, at: Option<Duration>, emit: &mut impl Emit) {
        if self.detected().a2a.requested == Some(A2aVariant::GRPC)
            && let Some(error) = grpc::read_status(headers)
        {
            self.read_lone_json(format!("{{\"error\":{error}}}").as_bytes(), at, emit);
        }
    }

    pub fn detected(&self) -> &Detected {
        self.reader.detected()
    }

    /// Reads nothing more, as after an event that is past a limit.
    pub fn give_up(&mut self) {
        self.reader.is_past_limit = true;
    }

    /// Whether an event was past a limit. Nothing more is read after that.
    pub fn is_past_limit(&self) -> bool {
        self.reader.is_past_limit
    }

    /// How many events had no data at all. They are not emitted.
    pub fn keep_alives(&self) -> u32 {
        self.reader.keep_alives
    }

    /// The start of the first line that was neither SSE nor JSON.
    pub fn stray_text(&self) -> Option<&str> {
        self.frames.stray_text()
    }
}
