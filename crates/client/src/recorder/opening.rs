//! Sends the request, and falls back where the card's address, version or promise turns out to be wrong.
//!
//! A message is sent again only when it cannot have been acted on.

use std::time::Instant;

use a2alab_capture::mask::mask_url;
use a2alab_capture::{Chunk, Ending, Response};
use a2alab_http::client::{Broken, Outbound, elapsed};
use a2alab_wire::a2a::request::{A2aRequest, Operation};
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use a2alab_wire::protocols::Protocol;
use reqwest::Method;
use serde_json::Value;

use super::{Recorder, Request, Sink, Update};
use crate::endpoint::Endpoint;

pub(super) struct Opened {
    pub head: Response,
    /// Read early, to see whether a fallback is called for.
    pub first_chunk: Option<Chunk>,
    pub response: reqwest::Response,
}

impl<S: Sink> Recorder<S> {
    pub(super) async fn open(&mut self, mut request: Request) -> Result<Opened, Broken> {
        loop {
            let mut endpoint = self.endpoint.borrow().clone();
            let operation = request.ask().map(A2aRequest::operation);
            match (
                self.attempt(&endpoint, &request).await,
                endpoint.if_unreachable.take(),
            ) {
                (
                    Err(Broken {
                        how: Ending::Refused | Ending::NameLookup | Ending::Unreachable,
                        ..
                    }),
                    Some(url),
                ) if !matches!(request, Request::ServerRoute(_)) => {
                    let (listed, used) = (mask_url(&endpoint.url), mask_url(&url));
                    self.notify(format!(
                        "the card's address {listed} cannot be reached; using {used}"
                    ));
                    endpoint.url = url;
                }
                (Ok(opened), _)
                    if let Some(older) = older_protocol(&opened, &endpoint, operation) =>
                {
                    self.notify("the agent does not speak A2A 1.0; using 0.3".to_owned());
                    (endpoint.speech, endpoint.may_be_older) = (Protocol::A2a(older), false);
                }
                (Ok(opened), _)
                    if operation == Some(Operation::Stream)
                        && cannot_stream(&opened, &endpoint) =>
                {
                    self.notify("the server cannot stream, so the task is polled".to_owned());
                    (request, endpoint.cannot_stream) =
                        (self.without_streaming(request).await, true);
                }
                (outcome, _) => return outcome,
            }
            self.endpoint.send_replace(endpoint);
        }
    }

    async fn attempt(&mut self, endpoint: &Endpoint, request: &Request) -> Result<Opened, Broken> {
        let outbound = request.outbound(endpoint).ok_or_else(|| Broken {
            how: Ending::Unreachable,
            detail: Some(format!("{} has no such operation", endpoint.speech)),
        })?;
        let (mut head, mut response) = self.send(outbound.clone()).await?;
        let is_rest = endpoint
            .speech
            .a2a()
            .is_some_and(|protocol| protocol.binding == Binding::Rest);
        // The specification gives subscribe POST in one place and GET in another.
        if is_rest
            && matches!(request, Request::A2a(A2aRequest::Subscribe(_)))
            && lacks_the_route(&head)
        {
            let (method, body) = if outbound.method == Method::GET {
                (Method::POST, "{}")
            } else {
                (Method::GET, "")
            };
            (head, response) = self
                .send(Outbound {
                    method,
                    body: body.to_owned(),
                    ..outbound
                })
                .await?;
        }
        let mut first_chunk = None;
        if (endpoint.may_be_older || endpoint.speech.driver().is_some()) && !head.is_event_stream()
        {
            let bytes = response
                .chunk()
                .await
                .map_err(|error| self.http.broken(error))?;
            first_chunk = bytes.map(|bytes| Chunk::new(Some(elapsed(self.started)), bytes));
        }
        Ok(Opened {
            head,
            first_chunk,
            response,
        })
    }

    async fn send(
        &mut self,
        mut request: Outbound,
    ) -> Result<(Response, reqwest::Response), Broken> {
        let asked = request.url.clone();
        self.request = Some(self.http.request_record(&request));
        self.http.prepare(&request).await?;
        self.started = self.due.unwrap_or_else(Instant::now);
        let sent = self.http.send(&mut request).await;
        if request.url != asked {
            let (from, to) = (mask_url(&asked), mask_url(&request.url));
            self.notify(format!(
                "{from} redirects to {to}, which not every client follows"
            ));
            self.request = Some(self.http.request_record(&request));
        }
        let response = sent?;
        let head = self.http.response_record(&response, self.started);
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
            .push_back(Update::Notice(self.http.mask.text(&notice)));
    }
}

fn lacks_the_route(head: &Response) -> bool {
    head.status == 405
        || (head.status == 404 && !head.media_type().is_some_and(|name| name.ends_with("json")))
}

fn cannot_stream(opened: &Opened, endpoint: &Endpoint) -> bool {
    match (endpoint.speech.driver(), &opened.first_chunk) {
        (Some(driver), Some(chunk)) => driver.refuses_to_stream(opened.head.status, &chunk.bytes),
        _ => false,
    }
}

/// 0.3, if the agent refuses the method or the version. Early SDKs call an unknown method an invalid request.
fn older_protocol(
    opened: &Opened,
    endpoint: &Endpoint,
    operation: Option<Operation>,
) -> Option<A2aVariant> {
    let A2aVariant { binding, .. } = endpoint.speech.a2a().filter(|_| endpoint.may_be_older)?;
    let is_send = matches!(operation?, Operation::Send | Operation::Stream);
    let body = opened
        .first_chunk
        .as_ref()
        .and_then(|chunk| serde_json::from_slice::<Value>(&chunk.bytes).ok());
    let is_refused = match (
        binding,
        body.and_then(|body| body["error"]["code"].as_i64()),
    ) {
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
