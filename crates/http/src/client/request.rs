//! A request that is about to be sent.

use a2alab_wire::a2a::grpc;
use a2alab_wire::a2a::request::Operation;
use a2alab_wire::protocols::Protocol;
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use url::Url;

/// A request before the user's credentials are added to it.
#[derive(Clone)]
pub struct OutgoingRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    /// The body as it is recorded. For gRPC, that is proto-JSON.
    pub body: String,
    pub protocol: Option<Protocol>,
}

impl OutgoingRequest {
    pub fn get(url: Url) -> Self {
        Self {
            method: Method::GET,
            url,
            headers: HeaderMap::new(),
            body: String::new(),
            protocol: None,
        }
    }

    pub fn is_grpc(&self) -> bool {
        self.headers
            .get(CONTENT_TYPE)
            .is_some_and(|name| name == grpc::MEDIA_TYPE)
    }

    /// Encodes the body for sending. A gRPC body that fits no method goes as an empty message.
    pub fn wire_body(&self) -> Option<Vec<u8>> {
        if !self.is_grpc() {
            return (!self.body.is_empty()).then(|| self.body.clone().into_bytes());
        }
        Some(self.grpc_message().unwrap_or(vec![0; 5]))
    }

    fn grpc_message(&self) -> Option<Vec<u8>> {
        let operation = Operation::of_grpc_path(self.url.path())?;
        let json = serde_json::from_str(&self.body).ok()?;
        grpc::Codec::of_request(operation).write(json).ok()
    }
}
