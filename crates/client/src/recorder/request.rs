//! What an exchange asks for, and the HTTP request that asks it.

use a2alab_http::client::Outbound;
use a2alab_wire::a2a::request::{A2aRequest, HttpRequest};
use a2alab_wire::a2a::{A2aVariant, Version};
use a2alab_wire::protocols::Protocol;
use reqwest::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, TE,
};

use crate::endpoint::Endpoint;

#[derive(Clone, Debug)]
pub enum Request {
    /// Written in whatever the agent speaks.
    A2a(A2aRequest),
    /// Sent to the endpoint as it is.
    Raw(HttpRequest),
    /// Sent to a route of the server itself, such as `health`.
    ServerRoute(HttpRequest),
}

impl From<A2aRequest> for Request {
    fn from(ask: A2aRequest) -> Self {
        Self::A2a(ask)
    }
}

impl Request {
    pub fn ask(&self) -> Option<&A2aRequest> {
        if let Self::A2a(ask) = self {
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
            Self::A2a(ask) => (
                speech.write(ask, tenant.as_deref(), &uuid::Uuid::new_v4().to_string())?,
                url,
            ),
            Self::Raw(written) => (written.clone(), url),
            Self::ServerRoute(written) => (written.clone(), home),
        };
        let is_whole_route = matches!(self, Self::A2a(A2aRequest::Send(_)))
            && (url.path().ends_with("/message:stream") || url.path().ends_with("/message:send"));
        Some(Outbound {
            method: written.method.parse().ok()?,
            url: if is_whole_route {
                url.clone()
            } else {
                written.url(base)
            },
            headers: headers(&written, *speech, !matches!(self, Self::ServerRoute(_))),
            body: written.body,
            speech: Some(*speech),
        })
    }
}

fn headers(written: &HttpRequest, speech: Protocol, is_for_the_endpoint: bool) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let is_new = speech
        .a2a()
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
    if speech == Protocol::A2a(A2aVariant::GRPC) && is_for_the_endpoint {
        headers.insert(
            CONTENT_TYPE,
            HeaderValue::from_static(a2alab_wire::a2a::grpc::MEDIA_TYPE),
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
