//! What is known of an exchange apart from its events. A bare body has none of it.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{End, Ending, Request, Response};
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::read::Decoder;
use a2alab_wire::a2a::request::{Call, Operation};
use a2alab_wire::protocols::Protocol;

use crate::transcript::Overflow;

/// How much of a body is kept, to show when it turns out to be an error page.
pub const BODY_SAMPLE_SIZE: usize = 1024;

const GRPC_PERMISSION_DENIED: u8 = 7;
const GRPC_UNAUTHENTICATED: u8 = 16;

#[derive(Debug, Default)]
pub struct Exchange {
    pub card: Option<Arc<Card>>,
    pub request: Option<Request>,
    pub call: Option<Call>,
    pub prompt: Option<String>,
    pub response: Option<Response>,
    pub grpc_status: Option<u8>,
    pub end: Option<End>,
    pub body_sample: Vec<u8>,
    /// The first event in which the agent sent back a credential of ours.
    pub credential_echoed_in: Option<u32>,
    /// An open stream of another conversation has the same task id.
    pub shares_its_task: bool,
    /// Why the rest of the stream was not read.
    pub overflow: Option<Overflow>,
}

impl Exchange {
    pub fn of(request: Request, card: Option<Arc<Card>>) -> Self {
        let body = serde_json::from_str(&request.body).unwrap_or_default();
        let dialect = Protocol::named_by(&request).and_then(Protocol::dialect);
        let mut call =
            Call::read(&request.method, &request.url, &body).filter(|_| dialect.is_none());
        // Only another client's message is judged, and this copy would cost each stream of a load a kilobyte.
        if !request.relayed {
            _ = call
                .as_mut()
                .and_then(|call| call.params.as_object_mut()?.remove("message"));
        }
        let prompt = match dialect {
            Some(dialect) => dialect.prompt(&body).map(str::to_owned),
            None => call.as_ref().and_then(Call::prompt),
        };
        Self {
            card,
            request: Some(request),
            call,
            prompt,
            ..Self::default()
        }
    }

    /// Expects what the request asked for.
    pub fn decoder(&self, max_event_size: usize) -> Decoder {
        let stated = self
            .request
            .as_ref()
            .and_then(|request| Protocol::named_by(request));
        let speech = stated.or(self.call.as_ref().map(|call| Protocol::A2a(call.protocol)));
        Decoder::new(max_event_size, speech, self.operation())
    }

    /// The request, if another client wrote it and meant it as A2A.
    pub fn relayed_request(&self) -> Option<&Request> {
        self.request
            .as_ref()
            .filter(|request| request.relayed && request.protocol.is_none())
    }

    /// The proxy also relays calls whose reply is a list, a card or an extension's own.
    pub fn expects_events(&self) -> bool {
        self.relayed_request().is_none() || self.operation().is_some_and(Operation::gives_events)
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

    pub fn ending(&self) -> Option<Ending> {
        self.end.as_ref().map(|end| end.how)
    }

    pub fn ended_at(&self) -> Option<Duration> {
        self.end.as_ref()?.at
    }

    /// The request was sent, or tried, and not even a response head came back.
    pub fn is_unanswered(&self) -> bool {
        self.request.is_some() && self.response.is_none()
    }
}
