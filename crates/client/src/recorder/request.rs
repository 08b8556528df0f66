//! What an exchange asks for, and the HTTP request that asks it.

use a2alab_wire::dialect::Speech;
use a2alab_wire::protocol::{Protocol, Version};
use a2alab_wire::request::{Ask, Written};
use reqwest::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, TE,
};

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
    pub fn ask(&self) -> Option<&Ask> {
        if let Self::Ask(ask) = self {
            Some(ask)
        } else {
            None
        }
    }

    /// `None` for what the agent's dialect has no route for.
    pub(crate) fn outbound(&self, endpoint: &Endpoint) -> Option<Outbound> {
        let Endpoint {
            url,
            home,
            speech,
            tenant,
            ..
        } = endpoint;
        let (written, base) = match self {
            Self::Ask(ask) => (
                speech.write(ask, tenant.as_deref(), &uuid::Uuid::new_v4().to_string())?,
                url,
            ),
            Self::Raw(written) => (written.clone(), url),
            Self::Beside(written) => (written.clone(), home),
        };
        let is_whole_route = matches!(self, Self::Ask(Ask::Send(_)))
            && (url.path().ends_with("/message:stream") || url.path().ends_with("/message:send"));
        Some(Outbound {
            method: written.method.parse().ok()?,
            url: if is_whole_route {
                url.clone()
            } else {
                written.url(base)
            },
            headers: headers(&written, *speech, !matches!(self, Self::Beside(_))),
            body: written.body,
            speech: Some(*speech),
        })
    }
}

fn headers(written: &Written, speech: Speech, is_for_the_endpoint: bool) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let is_new = speech
        .protocol()
        .is_some_and(|protocol| protocol.version == Version::V10);
    let version = written
        .claimed_version
        .or(is_new.then_some(Version::V10.name()));
    headers.extend(version.map(|name| {
        (
            HeaderName::from_static("a2a-version"),
            HeaderValue::from_static(name),
        )
    }));
    if speech == Speech::A2a(Protocol::GRPC) && is_for_the_endpoint {
        headers.insert(
            CONTENT_TYPE,
            HeaderValue::from_static(a2alab_wire::grpc::MEDIA_TYPE),
        );
        headers.insert(TE, HeaderValue::from_static("trailers"));
        return headers;
    }
    if !written.body.is_empty() {
        // 1.0 prefers `application/a2a+json` on HTTP+JSON, but 1.0.0 servers know only this one.
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    let accepted = if written.streams {
        "text/event-stream"
    } else {
        "application/json"
    };
    headers.insert(ACCEPT, HeaderValue::from_static(accepted));
    // As browsers and the official clients do: compression is the commonest cause of a buffered stream.
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    headers
}
