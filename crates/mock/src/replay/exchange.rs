//! One saved exchange, and what has to be known of it to serve it again.

use std::ops::Range;

use a2alab_capture::{Chunk, End, Ending, Headers, Record, Response};
use a2alab_http::player::RecordedBody;
use a2alab_http::serve::EVENT_STREAM;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use a2alab_wire::a2a::types::Ids;
use a2alab_wire::a2a::{A2aVariant, Binding, JsonEncoding, Version};
use a2alab_wire::decoder::{Decoder, Detected, Event};
use a2alab_wire::event::{Content, Kind};
use a2alab_wire::frames::{Carrier, LARGEST_MAX_EVENT_SIZE};
use a2alab_wire::protocols::Protocol;
use axum::body::Bytes;
use memchr::memmem;
use serde_json::Value;
use serde_json::value::RawValue;

/// A saved response with its times, and the request that it answered.
#[derive(Debug)]
pub(super) struct RecordedExchange {
    pub protocol: Protocol,
    /// The operation that was called. A bare body has none, and can answer any.
    pub operation: Option<Operation>,
    pub prompt: String,
    /// The request's body, in a protocol other than A2A.
    pub request: Value,
    pub head: Response,
    pub body: RecordedBody,
    pub trailers: Option<Headers>,
    pub last_poll: Option<Bytes>,
    pub end: End,
    pub facts: EventFacts,
}

/// What was learned of a recorded exchange by reading its events.
#[derive(Debug, Default)]
pub(super) struct EventFacts {
    /// The JSON-RPC id that the events should have, as it is written.
    rpc_id: Option<String>,
    /// The places in the body where an event has that id.
    pub rpc_id_places: Vec<Range<usize>>,
    pub ids: Ids,
    /// Whether the body is a Task with no wrapper key, as get and cancel give it.
    pub is_unwrapped_task: bool,
    prompt: Option<String>,
    events: u32,
    has_sse: bool,
    has_envelope: bool,
    has_error: bool,
    /// How far the body has been searched for ids.
    cursor: usize,
}

impl RecordedExchange {
    /// Reads the records of one exchange. Returns `None` for a request that got no response, or
    /// that was to an API with no reader.
    pub fn new(name: &str, records: &[Record]) -> Option<Self> {
        let mut request = None;
        let mut head = None;
        let mut trailers = None;
        let mut last_poll = None;
        let mut end = None;
        let mut body = RecordedBody::default();
        for record in records {
            match record {
                Record::Card(_) => {}
                Record::Request(sent) => request = Some(sent),
                Record::Response(response) => head = Some(response.clone()),
                Record::Chunk(chunk) => body.push(chunk),
                Record::Poll(reply) => last_poll = Some(reply.bytes.clone()),
                Record::Trailers { headers, .. } => trailers = Some(headers.clone()),
                Record::End(ending) => end = Some(ending.clone()),
            }
        }
        if request.is_some() && head.is_none() {
            return None;
        }
        let sent = request
            .and_then(|request| serde_json::from_str(&request.body).ok())
            .unwrap_or_default();
        let asked = request.and_then(a2alab_wire::protocols::named_by);
        // The bodies of such a call are not kept.
        if asked == Some(Protocol::Other(a2alab_wire::protocols::http::ID)) {
            return None;
        }
        let mut call = None;
        if let Some(request) = request
            && asked.and_then(Protocol::other).is_none()
        {
            call = ParsedRequest::read(&request.method, &request.url, &sent);
        }
        let asked = asked.or(call.as_ref().map(|call| Protocol::A2a(call.protocol)));
        let operation = call.as_ref().map(|call| call.operation);

        let mut facts = EventFacts {
            rpc_id: call
                .as_ref()
                .and_then(|call| Some(call.rpc_id.as_ref()?.to_string())),
            ..EventFacts::default()
        };
        let mut decoder = Decoder::new(LARGEST_MAX_EVENT_SIZE, asked, operation);
        for record in records {
            decoder.record(record, &mut |event, detected| {
                facts.read_event(event, detected, &body.bytes)
            });
        }
        let protocol = asked.unwrap_or_else(|| detected_protocol(decoder.detected()));
        if head.is_none()
            && facts.is_extract(protocol)
            && let Ok(result) = serde_json::from_slice::<&RawValue>(&body.bytes)
        {
            let wrapped = format!(r#"{{"jsonrpc":"2.0","id":"-","result":{result}}}"#);
            let end = Record::End(End::new(None, Ending::Closed));
            return Self::new(name, &[Record::Chunk(Chunk::new(None, wrapped)), end]);
        }
        let in_request = protocol.other().and_then(|dialect| dialect.prompt(&sent));
        let prompt = call
            .and_then(|call| call.prompt())
            .or(in_request)
            .or(facts.prompt.take());
        Some(Self {
            protocol,
            operation,
            prompt: prompt.unwrap_or_else(|| name.to_owned()),
            request: protocol.other().map_or(Value::Null, |_| sent),
            head: head.unwrap_or_else(|| facts.head()),
            end: end.unwrap_or(End::new(None, Ending::Closed)),
            body,
            trailers,
            last_poll,
            facts,
        })
    }

    pub fn streams(&self) -> bool {
        self.operation
            .map_or(self.head.is_event_stream(), Operation::streams)
    }
}

fn detected_protocol(detected: &Detected) -> Protocol {
    let protocol = A2aVariant {
        version: detected.a2a.version().unwrap_or(Version::V10),
        binding: detected.a2a.binding().unwrap_or(Binding::JsonRpc),
    };
    detected
        .other()
        .map_or(Protocol::A2a(protocol), Protocol::Other)
}

impl EventFacts {
    fn read_event(&mut self, event: &Event<'_>, detected: &Detected, body: &[u8]) {
        self.events += 1;
        self.has_sse |= event.carrier == Carrier::Sse;
        let envelope = event.a2a.and_then(|a2a| a2a.envelope);
        self.has_envelope |= envelope.is_some();
        self.has_error |= event.kind == Kind::Error;
        if self.ids.task.is_none() {
            self.ids.task = event.task_id.map(str::to_owned);
        }
        if self.ids.context.is_none() {
            self.ids.context = event.context_id.map(str::to_owned);
        }
        if self.prompt.is_none() {
            self.prompt = event
                .history()
                .rfind(|message| message.is_from_user())
                .map(Content::text);
        }
        self.is_unwrapped_task = (event.kind, event.carrier, self.events)
            == (Kind::Task, Carrier::Bare, 1)
            && detected
                .a2a
                .encoding()
                .is_some_and(|encoding| encoding != JsonEncoding::Tagged)
            && event.text[event.span.range()].starts_with('{');

        let Some(id) = envelope.and_then(|envelope| envelope.id) else {
            return;
        };
        // An event's text may be several lines of the body, joined. So search the body only for
        // the line that holds the id.
        let span = id.span().range();
        let start = event.text[..span.start].rfind(['\n', char::REPLACEMENT_CHARACTER]);
        let start = start.map_or(0, |at| event.text.ceil_char_boundary(at + 1));
        let end = event.text[span.end..]
            .find(['\n', char::REPLACEMENT_CHARACTER])
            .map_or(event.text.len(), |at| span.end + at);
        let Some(at) = memmem::find(&body[self.cursor..], &event.text.as_bytes()[start..end])
        else {
            return;
        };
        let line = self.cursor + at;
        self.cursor = line + end - start;
        // An id that was wrong stays wrong.
        if self.rpc_id.get_or_insert_with(|| id.raw().to_owned()) == id.raw() {
            self.rpc_id_places
                .push(line + span.start - start..line + span.end - start);
        }
    }

    /// Returns whether the body is a lone result without its envelope, as `check` assumes too.
    fn is_extract(&self, protocol: Protocol) -> bool {
        self.events == 1
            && !self.has_error
            && !self.has_sse
            && !self.has_envelope
            && protocol
                .a2a()
                .is_some_and(|variant| variant.binding == Binding::JsonRpc)
    }

    /// Makes up a head for a body that was saved without one.
    fn head(&self) -> Response {
        let media_type = if self.has_sse || self.events != 1 {
            EVENT_STREAM
        } else {
            "application/json"
        };
        let headers = vec![("content-type".to_owned(), media_type.to_owned())];
        Response {
            at: None,
            http_version: String::new(),
            injected: None,
            status: 200,
            headers,
        }
    }
}
