//! Sends the request, and falls back if the card is wrong about its address, version or streaming.
//!
//! A message is sent again only when it cannot have been acted on.

use std::time::Instant;

use a2alab_capture::mask::mask_url;
use a2alab_capture::{Chunk, Ending, Response};
use a2alab_http::TransportError;
use a2alab_http::client::OutgoingRequest;
use a2alab_wire::a2a::request::{A2aRequest, Operation};
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use a2alab_wire::protocols::Protocol;
use reqwest::Method;
use serde_json::Value;

use super::request::start_trace;
use super::{ExchangeRecorder, ExchangeUpdate, Request, UpdateSink};
use crate::endpoint::Endpoint;

/// A response whose head has come.
pub(super) struct OpenedResponse {
    pub head: Response,
    /// The start of the body, if it was read early to see whether a fallback is called for.
    pub first_chunk: Option<Chunk>,
    pub response: reqwest::Response,
}

impl<S: UpdateSink> ExchangeRecorder<S> {
    pub(super) async fn open(
        &mut self,
        mut request: Request,
    ) -> Result<OpenedResponse, TransportError> {
        if let Request::A2a(A2aRequest::Send(outgoing)) = &mut request {
            outgoing.model.clone_from(&self.http.settings().model);
        }
        loop {
            let mut endpoint = self.endpoint.borrow().clone();
            let operation = request.a2a().map(A2aRequest::operation);
            let outcome = self.attempt(&endpoint, &request).await;
            let fallback_url = endpoint.if_unreachable.take();
            match &outcome {
                Err(error)
                    if is_unreachable(error)
                        && !matches!(request, Request::ServerRoute(_))
                        && let Some(url) = fallback_url =>
                {
                    let listed = mask_url(&endpoint.url);
                    let used = mask_url(&url);
                    self.notify(format!(
                        "the card's address {listed} cannot be reached; using {used}"
                    ));
                    endpoint.url = url;
                }
                Ok(opened) if let Some(older) = older_protocol(opened, &endpoint, operation) => {
                    self.notify("the agent does not speak A2A 1.0; using 0.3".to_owned());
                    endpoint.protocol = Protocol::A2a(older);
                    endpoint.may_be_older = false;
                }
                Ok(opened)
                    if operation == Some(Operation::Stream) && cannot_stream(opened, &endpoint) =>
                {
                    self.notify("the server cannot stream, so the task is polled".to_owned());
                    request = self.without_streaming(request).await;
                    endpoint.cannot_stream = true;
                }
                _ => return outcome,
            }
            self.endpoint.send_replace(endpoint);
        }
    }

    async fn attempt(
        &mut self,
        endpoint: &Endpoint,
        request: &Request,
    ) -> Result<OpenedResponse, TransportError> {
        let mut outgoing = request.to_http(endpoint).ok_or_else(|| {
            let detail = format!("{} has no such operation", endpoint.protocol);
            TransportError::new(Ending::Unreachable, detail)
        })?;
        if self.http.settings().starts_traces && matches!(request.a2a(), Some(A2aRequest::Send(_)))
        {
            start_trace(&mut outgoing.headers);
        }
        let (mut head, mut response) = self.send(outgoing.clone()).await?;
        let is_rest = endpoint
            .protocol
            .a2a()
            .is_some_and(|protocol| protocol.binding == Binding::Rest);
        // The specification gives subscribe POST in one place and GET in another.
        if is_rest
            && matches!(request, Request::A2a(A2aRequest::Subscribe(_)))
            && lacks_the_route(&head)
        {
            let (method, body) = if outgoing.method == Method::GET {
                (Method::POST, "{}")
            } else {
                (Method::GET, "")
            };
            (head, response) = self
                .send(OutgoingRequest {
                    method,
                    body: body.to_owned(),
                    ..outgoing
                })
                .await?;
        }
        let mut first_chunk = None;
        if (endpoint.may_be_older || endpoint.protocol.driver().is_some())
            && !head.is_event_stream()
        {
            let bytes = response
                .chunk()
                .await
                .map_err(|error| self.http.classify(error))?;
            first_chunk = bytes.map(|bytes| Chunk::new(Some(self.elapsed()), bytes));
        }
        Ok(OpenedResponse {
            head,
            first_chunk,
            response,
        })
    }

    async fn send(
        &mut self,
        mut request: OutgoingRequest,
    ) -> Result<(Response, reqwest::Response), TransportError> {
        let asked = request.url.clone();
        self.request = Some(self.tap.request(&self.http, &request));
        // The time that an OAuth token takes is not the agent's.
        self.http.prepare(&request).await?;
        self.started = self.due.unwrap_or_else(Instant::now);
        let sent = self.http.send(&mut request).await;
        if request.url != asked {
            let from = mask_url(&asked);
            let to = mask_url(&request.url);
            self.notify(format!(
                "{from} redirects to {to}, which not every client follows"
            ));
            self.request = Some(self.tap.request(&self.http, &request));
        }
        let response = sent?;
        let head = self.tap.response(
            self.elapsed(),
            response.version(),
            response.status(),
            response.headers(),
        );
        if self.http.withholds_from(&request) {
            let origin = request.url.origin().ascii_serialization();
            self.notify(format!(
                "credentials and headers were not sent to {origin}, which you did not name; --endpoint names it"
            ));
        }
        Ok((head, response))
    }

    pub(super) fn notify(&mut self, notice: String) {
        self.outbox
            .push_back(ExchangeUpdate::Notice(self.http.mask.text(&notice)));
    }
}

fn is_unreachable(error: &TransportError) -> bool {
    matches!(
        error.how,
        Ending::Refused | Ending::NameLookup | Ending::Unreachable
    )
}

fn lacks_the_route(head: &Response) -> bool {
    head.status == 405
        || (head.status == 404 && !head.media_type().is_some_and(|name| name.ends_with("json")))
}

fn cannot_stream(opened: &OpenedResponse, endpoint: &Endpoint) -> bool {
    match (endpoint.protocol.driver(), &opened.first_chunk) {
        (Some(driver), Some(chunk)) => driver.refuses_to_stream(opened.head.status, &chunk.bytes),
        _ => false,
    }
}

/// Returns A2A 0.3 if the agent has refused the method or the version. Early SDKs call an unknown
/// method an invalid request.
fn older_protocol(
    opened: &OpenedResponse,
    endpoint: &Endpoint,
    operation: Option<Operation>,
) -> Option<A2aVariant> {
    if !endpoint.may_be_older {
        return None;
    }
    let binding = endpoint.protocol.a2a()?.binding;
    let is_send = operation?.is_send();
    let body = opened
        .first_chunk
        .as_ref()
        .and_then(|chunk| serde_json::from_slice::<Value>(&chunk.bytes).ok());
    let error_code = body.and_then(|body| body["error"]["code"].as_i64());
    let is_refused = match (binding, error_code) {
        (Binding::JsonRpc, Some(code)) => matches!(code, -32601 | -32600 | -32009),
        // A web framework's own validation, in front of the agent.
        (Binding::JsonRpc, None) => matches!(opened.head.status, 400 | 422),
        (Binding::Rest, _) => is_send && matches!(opened.head.status, 404 | 405),
        (Binding::Grpc, _) => false,
    };
    is_refused.then_some(A2aVariant {
        version: Version::V03,
        binding,
    })
}
