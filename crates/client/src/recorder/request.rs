//! What an exchange asks for, and the HTTP request that asks it.

use a2alab_wire::dialect::Speech;
use a2alab_wire::protocol::Version;
use a2alab_wire::request::{Ask, Written};
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue};

use crate::endpoint::Endpoint;
use crate::http::Outbound;

#[derive(Clone, Debug)]
pub enum Request {
    /// Written in whatever the agent speaks.
    Ask(Ask),
    /// Sent to the endpoint as it is.
    Raw(Written),
    /// Sent to a route of the server itself, such as `health`.
    Beside(Written),
}

impl From<Ask> for Request {
    fn from(ask: Ask) -> Self {
        Self::Ask(ask)
    }
}

impl Request {
    pub(super) fn ask(&self) -> Option<&Ask> {
        if let Self::Ask(ask) = self { Some(ask) } else { None }
    }

    /// `None` for what the agent's dialect has no route for.
    pub(super) fn outbound(&self, endpoint: &Endpoint) -> Option<Outbound> {
        let Endpoint { url, home, speech, tenant, .. } = endpoint;
        let (written, base) = match self {
            Self::Ask(ask) => (speech.write(ask, tenant.as_deref(), &uuid::Uuid::new_v4().to_string())?, url),
            Self::Raw(written) => (written.clone(), url),
            Self::Beside(written) => (written.clone(), home),
        };
        let is_whole_route = matches!(self, Self::Ask(Ask::Send(_)))
            && (url.path().ends_with("/message:stream") || url.path().ends_with("/message:send"));
        Some(Outbound {
            method: written.method.parse().ok()?,
            url: if is_whole_route { url.clone() } else { written.url(base) },
            headers: headers(&written, *speech),
            body: written.body,
            speech: Some(*speech),
        })
    }
}

fn headers(written: &Written, speech: Speech) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if !written.body.is_empty() {
        // 1.0 prefers `application/a2a+json` on HTTP+JSON, but 1.0.0 servers know only this one.
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    let accepted = if written.streams { "text/event-stream" } else { "application/json" };
    headers.insert(ACCEPT, HeaderValue::from_static(accepted));
    // As browsers and the official clients do: compression is the commonest cause of a buffered stream.
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    if speech.protocol().is_some_and(|protocol| protocol.version == Version::V10) {
        headers.insert("a2a-version", HeaderValue::from_static(Version::V10.name()));
    }
    headers
}
