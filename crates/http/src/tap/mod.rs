//! Turns an HTTP exchange into records, for our own client and for the proxy.

use std::time::{Duration, Instant};

use a2alab_capture::mask::{BodyMasker, Mask, mask_url};
use a2alab_capture::{Chunk, Record, Request, Response};
use a2alab_wire::masking;
use a2alab_wire::protocols::Protocol;
use bytes::Bytes;
use jiff::Timestamp;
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
}

impl Tap {
    pub fn new(mask: Mask) -> Self {
        Self {
            mask,
            masker: BodyMasker::default(),
        }
    }

    pub fn mask(&self) -> &Mask {
        &self.mask
    }

    /// Records `request` as `http` sends it. The caller sets `started`, since it owns the clock.
    pub fn request(&self, http: &HttpClient, request: &OutgoingRequest) -> Request {
        let (url, headers) = http.with_auth_placeholders(request);
        Request {
            started: None,
            method: request.method.to_string(),
            url: self.mask.text(&mask_url(&url)),
            headers: self.mask.headers(&headers),
            body: self.mask.json(&request.body),
            protocol: request.protocol.map(Protocol::tag),
            relayed: false,
            probe: None,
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
        let response = Response {
            at: Some(at),
            http_version: format!("{version:?}").replace("2.0", "2"),
            status: status.as_u16(),
            headers: self.mask.headers(headers),
        };
        self.masker = self.mask.body(masking::format_of(&response));
        response
    }

    /// Records decoded bytes of the body. An unfinished line or frame is emitted once it is whole.
    pub fn chunk(&mut self, at: Option<Duration>, decoded: Bytes, mut emit: impl FnMut(Record)) {
        if !decoded.is_empty() {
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
    pub fn poll(&self, at: Duration, body: Vec<u8>) -> Record {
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

/// Returns the time since `started` in whole microseconds, as a capture stores it, so that a live
/// run and its capture agree.
pub fn elapsed(started: Instant) -> Duration {
    Duration::from_micros(started.elapsed().as_micros() as u64)
}

/// Returns the wall-clock time of a past instant, for a request's `started`.
pub fn wall_clock_time(instant: Instant) -> Timestamp {
    Timestamp::now() - instant.elapsed()
}
