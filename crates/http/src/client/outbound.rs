//! A request, before its credentials are put on it.

use a2alab_wire::a2a::grpc;
use a2alab_wire::a2a::request::Operation;
use a2alab_wire::protocols::Protocol;
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use url::Url;

#[derive(Clone)]
pub struct Outbound {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: String,
    pub speech: Option<Protocol>,
}

impl Outbound {
    pub fn get(url: Url) -> Self {
        Self {
            method: Method::GET,
            url,
            headers: HeaderMap::new(),
            body: String::new(),
            speech: None,
        }
    }

    pub fn is_grpc(&self) -> bool {
        self.headers
            .get(CONTENT_TYPE)
            .is_some_and(|name| name == grpc::MEDIA_TYPE)
    }

    /// For gRPC, `body` is proto-JSON. One that fits no method goes as an empty message.
    pub fn wire_body(&self) -> Option<Vec<u8>> {
        if !self.is_grpc() {
            return (!self.body.is_empty()).then(|| self.body.clone().into_bytes());
        }
        let codec = Operation::of_grpc_path(self.url.path()).map(grpc::Codec::of_request);
        let message = codec
            .zip(serde_json::from_str(&self.body).ok())
            .and_then(|(codec, json)| codec.write(json).ok());
        Some(message.unwrap_or(vec![0; 5]))
    }
}
