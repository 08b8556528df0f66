//! What is known of an exchange apart from its events. A bare body has none of it.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{End, Ending, ProbeTag, Request, Response};
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use a2alab_wire::decoder::Decoder;
use a2alab_wire::protocols::{self, Asked, Expectation, Protocol, ProtocolId, Role, SentRequest};
use serde_json::Value;

use crate::summary::RecordedBy;
use crate::transcript::{Overflow, TurnStart};

/// How much of a body is kept, to show when it turns out to be an error page.
pub const BODY_SAMPLE_SIZE: usize = 1024;

const GRPC_PERMISSION_DENIED: u8 = 7;
const GRPC_UNAUTHENTICATED: u8 = 16;

/// The request, the response head and the ending of one exchange.
#[derive(Debug, Default)]
pub struct ExchangeInfo {
    pub card: Option<Arc<Card>>,
    pub request: Option<Request>,
    /// What the request was in, if that is known.
    pub protocol: Option<Protocol>,
    pub call: Option<ParsedRequest>,
    /// What a model or a tool server was asked.
    pub asked: Option<Box<Asked>>,
    pub expectation: Expectation,
    pub prompt: Option<String>,
    pub response: Option<Response>,
    pub grpc_status: Option<u8>,
    pub end: Option<End>,
    /// When the latest bytes of the body came, a keep-alive included.
    pub last_chunk_at: Option<Duration>,
    pub body_sample: Vec<u8>,
    /// The first event in which the agent sent back a credential of ours.
    pub credential_echoed_in: Option<u32>,
    /// An open stream of another conversation has the same task id.
    pub shares_its_task: bool,
    /// Why the rest of the stream was not read.
    pub overflow: Option<Overflow>,
}

impl ExchangeInfo {
    pub fn of(request: Request, card: Option<Arc<Card>>) -> Self {
        let body = serde_json::from_str(&request.body).unwrap_or_default();
        let named = protocols::of_recorded(&request, &body);
        let mut exchange = Self {
            card,
            protocol: named,
            ..Self::default()
        };
        if let Some(Protocol::Other(protocol)) = named {
            exchange.read_other(protocol, &request, &body);
        } else if let Some(mut call) = ParsedRequest::read(&request.method, &request.url, &body) {
            // Only another client's message is judged, and this copy would cost each stream of a load a kilobyte.
            if RecordedBy::of(&request) == RecordedBy::Client
                && let Some(params) = call.params.as_object_mut()
            {
                params.remove("message");
            }
            exchange.protocol = named.or(Some(Protocol::A2a(call.protocol)));
            exchange.prompt = call.prompt();
            exchange.call = Some(call);
        } else if named.is_none() && exchange.card.is_none() && is_to_another_api(&request, &body) {
            exchange.read_other(protocols::http::ID, &request, &body);
        }
        exchange.request = Some(request);
        exchange
    }

    fn read_other(&mut self, protocol: ProtocolId, request: &Request, body: &Value) {
        self.protocol = Some(Protocol::Other(protocol));
        SentRequest::with(request, body, |sent| {
            self.expectation = protocol.expectation(sent);
            if protocol.role() != Role::Agent {
                self.asked = protocol.read_request(sent.path, body).map(Box::new);
            }
        });
        self.prompt = match &self.asked {
            Some(asked) => asked.prompt().map(str::to_owned),
            None => protocol.prompt(body),
        };
    }

    /// Who answers, going by the request.
    pub fn role(&self) -> Role {
        let protocol = self.protocol.and_then(Protocol::other);
        protocol.map_or(Role::Agent, |protocol| protocol.role())
    }

    /// A decoder that expects what the request asked for.
    pub fn decoder(&self, max_event_size: usize) -> Decoder {
        let mut decoder = Decoder::new(max_event_size, self.protocol, self.operation());
        if let Some(request) = &self.request {
            decoder.expect(&request.body, self.asked.as_deref());
        }
        decoder
    }

    pub fn turn_start(&self) -> TurnStart {
        match &self.call {
            Some(call) if call.operation == Operation::Subscribe => TurnStart::Subscribes,
            Some(call) if call.operation == Operation::Stream && call.ids.task.is_some() => {
                TurnStart::Continues
            }
            _ => TurnStart::Fresh,
        }
    }

    /// Whether another client wrote the request, and a proxy or a tap passed it on.
    pub fn is_relayed(&self) -> bool {
        self.request.as_ref().is_some_and(|request| request.relayed)
    }

    /// The request, if another client wrote it and meant it as A2A.
    pub fn relayed_request(&self) -> Option<&Request> {
        let is_a2a = !matches!(self.protocol, Some(Protocol::Other(_)));
        self.request
            .as_ref()
            .filter(|request| request.relayed && request.protocol.is_none() && is_a2a)
    }

    /// Why `probe` sent the request, if it did.
    pub fn probe(&self) -> Option<&ProbeTag> {
        self.request.as_ref()?.probe.as_ref()
    }

    /// Whether the HTTP status says that the body is no reply.
    pub fn is_error_page(&self) -> bool {
        self.response
            .as_ref()
            .is_some_and(|response| !response.is_success())
    }

    /// Whether the reply should be tasks or messages. Other clients, and the probes, also make calls
    /// whose reply is a list, a card or an extension's own.
    pub fn expects_events(&self) -> bool {
        let is_ours = |request| RecordedBy::of(request) == RecordedBy::Client;
        // A tool server that only accepts a call sends the response on another stream.
        let is_deferred = self.role() == Role::Tool && self.status() == Some(202);
        match self.operation() {
            _ if self.expectation != Expectation::Reply || is_deferred => false,
            Some(operation) if operation.gives_events() => true,
            _ if self.probe().is_some() => false,
            Some(_) => self.request.as_ref().is_some_and(is_ours),
            None => self.relayed_request().is_none(),
        }
    }

    pub fn operation(&self) -> Option<Operation> {
        self.call.as_ref().map(|call| call.operation)
    }

    /// The HTTP status, or the one that a refusal of credentials over gRPC stands for.
    pub fn status(&self) -> Option<u16> {
        match self.grpc_status {
            Some(GRPC_UNAUTHENTICATED) => Some(401),
            Some(GRPC_PERMISSION_DENIED) => Some(403),
            _ => self.response.as_ref().map(|response| response.status),
        }
    }

    /// Whether one of a2alab's servers refused the name in the URL, which no credential would mend.
    pub fn refuses_host(&self) -> bool {
        self.status() == Some(403)
            && String::from_utf8_lossy(&self.body_sample).contains("--allow-host")
    }

    pub fn ending(&self) -> Option<Ending> {
        self.end.as_ref().map(|end| end.how)
    }

    pub fn ended_at(&self) -> Option<Duration> {
        self.end.as_ref()?.at
    }

    /// Whether the request was sent, or tried, and not even a response head came back.
    pub fn is_unanswered(&self) -> bool {
        self.request.is_some() && self.response.is_none()
    }
}

/// Whether a request that no reader knows has a JSON body that was never meant as A2A.
fn is_to_another_api(request: &Request, body: &Value) -> bool {
    let is_meant_as_a2a =
        |sent: &SentRequest<'_>| protocols::is_meant_as_a2a(sent, request.body.as_bytes());
    body.is_object()
        && request.probe.is_none()
        && !SentRequest::with(request, body, is_meant_as_a2a)
}
