//! Turns an HTTP exchange into records, for our own client and for the proxy.

mod clock;

use std::time::Duration;

use a2alab_capture::mask::{BodyMasker, Mask, SecretFollower, mask_url};
use a2alab_capture::{Chunk, Record, Request, Response};
use a2alab_wire::masking;
use a2alab_wire::protocols::{Protocol, Role};
use bytes::Bytes;
pub use clock::{elapsed, wall_clock_time};
use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Version};

use crate::client::{HttpClient, OutgoingRequest};

/// Turns one exchange into records, in which credentials are masked.
///
/// It does no I/O. Give it the response's head, then pass each piece of the decoded body to
/// [`chunk`](Self::chunk), and call [`flush`](Self::flush) at the end.
pub struct Tap {
    mask: Mask,
    masker: BodyMasker,
    keys: Option<SecretFollower>,
}

impl Tap {
    pub fn new(mask: Mask) -> Self {
        Self {
            mask,
            masker: BodyMasker::default(),
            keys: None,
        }
    }

    /// If `http` reaches a service of a system with taps, also masks the keys that pass those.
    ///
    /// An agent opens its stream before it calls its model, so a key may come at any time.
    pub fn with_keys_of(mut self, http: &HttpClient) -> Self {
        let service = http.settings().service.as_ref();
        self.keys = service.map(|service| service.keys.follower());
        self.learn_keys();
        self
    }

    fn learn_keys(&mut self) {
        if let Some(keys) = &mut self.keys {
            keys.update(&self.mask, &mut self.masker);
        }
    }

    pub fn mask(&self) -> &Mask {
        &self.mask
    }

    /// Records `request` as `http` sends it. The caller sets `started`, since it owns the clock.
    pub fn request(&self, http: &HttpClient, request: &OutgoingRequest) -> Request {
        let (url, headers) = http.with_auth_placeholders(request);
        let service = http.settings().service.as_ref();
        let other = request.protocol.and_then(Protocol::other);
        Request {
            started: None,
            method: request.method.to_string(),
            url: self.mask.text(&mask_url(&url)),
            headers: self.mask.headers(&headers),
            body: self.mask.json(&request.body),
            protocol: request.protocol.map(Protocol::tag),
            relayed: false,
            to_an_agent: other.is_some_and(|it| it.is_a_model_api() && it.role() == Role::Agent),
            probe: None,
            service: service.map(|service| service.name.clone()),
            caller: None,
            client_tag: None,
            case: None,
        }
    }

    /// Records the head of a response, and gets ready for its body.
    ///
    /// The body is searched for the secrets that the mask has by now, a new OAuth token among them.
    pub fn response(
        &mut self,
        at: Duration,
        version: Version,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Response {
        self.learn_keys();
        let response = Response {
            at: Some(at),
            http_version: format!("{version:?}").replace("2.0", "2"),
            injected: None,
            status: status.as_u16(),
            headers: self.mask.headers(headers),
        };
        let format = masking::format_of(&response);
        self.masker = match self.keys {
            Some(_) => self.mask.growing_body(format),
            None => self.mask.body(format),
        };
        response
    }

    /// Records decoded bytes of the body. An unfinished line or frame is emitted once it is whole.
    pub fn chunk(&mut self, at: Option<Duration>, decoded: Bytes, mut emit: impl FnMut(Record)) {
        if !decoded.is_empty() {
            self.learn_keys();
            self.masker
                .feed(Chunk::new(at, decoded), |chunk| emit(Record::Chunk(chunk)));
        }
    }

    /// Records the headers that follow the body.
    pub fn trailers(&mut self, at: Duration, trailers: &HeaderMap, mut emit: impl FnMut(Record)) {
        self.flush(&mut emit);
        emit(Record::Trailers {
            at: Some(at),
            headers: self.mask.headers(trailers),
        });
    }

    /// Records the whole response to a later request for the same task.
    pub fn poll(&mut self, at: Duration, body: Vec<u8>) -> Record {
        self.learn_keys();
        Record::Poll(
            self.mask
                .whole(Chunk::new(Some(at), body), masking::json_format()),
        )
    }

    /// Emits the chunks that are still held back.
    pub fn flush(&mut self, mut emit: impl FnMut(Record)) {
        self.masker.flush(|chunk| emit(Record::Chunk(chunk)));
    }
}
