//! Turns what an exchange asks for into an HTTP request.

use a2alab_http::client::OutgoingRequest;
use a2alab_wire::a2a::request::{A2aRequest, HttpRequest};
use a2alab_wire::a2a::{A2aVariant, Version, required_extensions};
use a2alab_wire::protocols::Protocol;
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, TE};
use url::Url;

use crate::endpoint::Endpoint;

/// What an exchange asks for.
#[derive(Clone, Debug)]
pub enum Request {
    /// An operation, which is written in the agent's protocol.
    A2a(A2aRequest),
    /// A request that is sent to the endpoint as it is.
    Raw(HttpRequest),
    /// A request for a route of the server itself, such as `health`.
    ServerRoute(HttpRequest),
}

impl From<A2aRequest> for Request {
    fn from(request: A2aRequest) -> Self {
        Self::A2a(request)
    }
}

impl Request {
    /// Returns the A2A operation, if that is what this is.
    pub fn a2a(&self) -> Option<&A2aRequest> {
        if let Self::A2a(request) = self {
            Some(request)
        } else {
            None
        }
    }

    /// Writes the HTTP request. Returns `None` if the agent's protocol has no route for it.
    pub(crate) fn to_http(&self, endpoint: &Endpoint) -> Option<OutgoingRequest> {
        let Endpoint {
            url,
            home,
            protocol,
            tenant,
            ..
        } = endpoint;
        let (written, base) = match self {
            Self::A2a(request) => (
                protocol.write(
                    request,
                    tenant.as_deref(),
                    &uuid::Uuid::new_v4().to_string(),
                )?,
                url,
            ),
            Self::Raw(written) => (written.clone(), url),
            Self::ServerRoute(written) => (written.clone(), home),
        };
        let is_for_the_endpoint = !matches!(self, Self::ServerRoute(_));
        let is_whole_route = matches!(self, Self::A2a(A2aRequest::Send(_)))
            && (url.path().ends_with("/message:stream") || url.path().ends_with("/message:send"));
        let url = if is_for_the_endpoint && *protocol == Protocol::A2a(A2aVariant::GRPC) {
            grpc_method_url(base, &written)
        } else if is_whole_route {
            url.clone()
        } else {
            written.url(base)
        };
        let mut headers = headers(&written, *protocol, is_for_the_endpoint);
        if is_for_the_endpoint {
            declare_extensions(&mut headers, endpoint);
        }
        Some(OutgoingRequest {
            method: written.method.parse().ok()?,
            url,
            headers,
            body: written.body,
            protocol: Some(*protocol),
        })
    }
}

/// Returns the URL of a gRPC call. Its path is the service and the method alone, whatever path the
/// address has.
fn grpc_method_url(address: &Url, written: &HttpRequest) -> Url {
    let mut url = address.clone();
    url.set_path(&written.route);
    url.set_query(None);
    url
}

/// Adds a W3C `traceparent` with new ids. It is marked as sampled, since a service that follows
/// its parent's decision would otherwise drop its own spans.
pub(super) fn start_trace(headers: &mut HeaderMap) {
    let trace = uuid::Uuid::new_v4().simple();
    let (_, span) = uuid::Uuid::new_v4().as_u64_pair();
    if let Ok(value) = format!("00-{trace}-{span:016x}-01").parse() {
        headers.insert("traceparent", value);
    }
}

fn declare_extensions(headers: &mut HeaderMap, endpoint: &Endpoint) {
    if !endpoint.required_extensions.is_empty()
        && let Some(variant) = endpoint.protocol.a2a()
        && let Ok(list) = endpoint.required_extensions.join(",").parse()
    {
        headers.insert(required_extensions::header_name(variant.version), list);
    }
}

fn headers(written: &HttpRequest, protocol: Protocol, is_for_the_endpoint: bool) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let is_v1 = protocol
        .a2a()
        .is_some_and(|protocol| protocol.version == Version::V10);
    let version = written
        .claimed_version
        .or(is_v1.then_some(Version::V10.name()));
    if let Some(name) = version {
        headers.insert("a2a-version", HeaderValue::from_static(name));
    }
    if protocol == Protocol::A2a(A2aVariant::GRPC) && is_for_the_endpoint {
        headers.insert(
            CONTENT_TYPE,
            HeaderValue::from_static(a2alab_wire::a2a::grpc::MEDIA_TYPE),
        );
        headers.insert(TE, HeaderValue::from_static("trailers"));
        return headers;
    }
    for (name, value) in protocol.chat_endpoint().map_or(&[][..], |it| it.headers) {
        headers.insert(*name, HeaderValue::from_static(value));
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
    // Browsers and the official clients ask for it too, and it is the commonest cause of buffering.
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    headers
}
