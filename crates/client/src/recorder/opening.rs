//! Sends the request, and falls back where the card's address or version turns out to be wrong.
//!
//! A fallback is taken only when the message cannot have been acted on.

use std::time::Instant;

use a2alab_wire::capture::{Chunk, Ending, Response};
use a2alab_wire::protocol::{Binding, Version};
use a2alab_wire::request::Outgoing;
use reqwest::Method;
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::Value;

use super::{Recorder, Update};
use crate::address::with_segments;
use crate::endpoint::Endpoint;
use crate::http::{Broken, Outbound, elapsed};
use crate::mask::mask_url;

pub(super) struct Opened {
    pub head: Response,
    /// Read early, to see whether the agent refuses the version.
    pub first_chunk: Option<Chunk>,
    pub response: reqwest::Response,
}

impl Recorder {
    pub(super) async fn open(&mut self, outgoing: &Outgoing) -> Result<Opened, Broken> {
        loop {
            let mut endpoint = self.endpoint.borrow().clone();
            match (self.attempt(&endpoint, outgoing).await, endpoint.if_unreachable.take()) {
                (
                    Err(Broken { how: Ending::Refused | Ending::NameLookup | Ending::Unreachable, .. }),
                    Some(url),
                ) => {
                    self.notify(format!(
                        "the card's address {} cannot be reached; using {}",
                        mask_url(&endpoint.url),
                        mask_url(&url)
                    ));
                    endpoint.url = url;
                }
                (Ok(opened), _) if endpoint.may_be_older && refuses_the_version(&opened, &endpoint) => {
                    self.notify("the agent does not speak A2A 1.0; using 0.3".to_owned());
                    (endpoint.protocol.version, endpoint.may_be_older) = (Version::V03, false);
                }
                (outcome, _) => return outcome,
            }
            self.endpoint.send_replace(endpoint);
        }
    }

    async fn attempt(&mut self, endpoint: &Endpoint, outgoing: &Outgoing) -> Result<Opened, Broken> {
        let mut request = outbound(endpoint, outgoing);
        let asked = request.url.clone();
        self.request = Some(self.http.request_record(&request));
        self.http.prepare(&asked)?;
        self.started = Instant::now();
        let sent = self.http.send(&mut request).await;
        if request.url != asked {
            self.notify(format!(
                "{} redirects to {}, which not every client follows",
                mask_url(&asked),
                mask_url(&request.url)
            ));
            self.request = Some(self.http.request_record(&request));
        }
        let mut response = sent?;
        let head = self.http.response_record(&response, self.started);
        if self.http.withholds_from(&request.url) {
            let origin = request.url.origin().ascii_serialization();
            self.notify(format!("credentials and headers were not sent to {origin}, which you did not name; --endpoint names it"));
        }
        let mut first_chunk = None;
        if endpoint.may_be_older && !head.is_event_stream() {
            let bytes = response.chunk().await.map_err(|error| self.http.broken(error))?;
            first_chunk = bytes.map(|bytes| Chunk::new(Some(elapsed(self.started)), bytes));
        }
        Ok(Opened { head, first_chunk, response })
    }

    fn notify(&mut self, notice: String) {
        self.outbox.push_back(Update::Notice(self.http.mask.text(&notice)));
    }
}

fn outbound(endpoint: &Endpoint, outgoing: &Outgoing) -> Outbound {
    let Endpoint { url, protocol, tenant, .. } = endpoint;
    let mut headers = HeaderMap::new();
    // 1.0 prefers `application/a2a+json` on HTTP+JSON, but 1.0.0 servers know only this one.
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(
        ACCEPT,
        HeaderValue::from_static(if outgoing.stream { "text/event-stream" } else { "application/json" }),
    );
    // As browsers and the official clients do: compression is the commonest cause of a buffered stream.
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    if protocol.version == Version::V10 {
        headers.insert("a2a-version", HeaderValue::from_static(Version::V10.name()));
    }
    let is_whole_route = url.path().ends_with("/message:stream") || url.path().ends_with("/message:send");
    Outbound {
        method: Method::POST,
        url: if is_whole_route {
            url.clone()
        } else {
            with_segments(url, outgoing.route(*protocol, tenant.as_deref()))
        },
        headers,
        body: outgoing.body(*protocol, tenant.as_deref(), &uuid::Uuid::new_v4().to_string()).to_string(),
        protocol: Some(*protocol),
    }
}

/// An unknown method or version. Early SDKs call an unknown method an invalid request.
fn refuses_the_version(opened: &Opened, endpoint: &Endpoint) -> bool {
    let body: Value = opened
        .first_chunk
        .as_ref()
        .and_then(|chunk| serde_json::from_slice(&chunk.bytes).ok())
        .unwrap_or_default();
    match endpoint.protocol.binding {
        Binding::JsonRpc => match body["error"]["code"].as_i64() {
            Some(code) => matches!(code, -32601 | -32600 | -32009),
            // A web framework's own validation, in front of the agent.
            None => matches!(opened.head.status, 400 | 422),
        },
        Binding::Rest => matches!(opened.head.status, 404 | 405),
    }
}
