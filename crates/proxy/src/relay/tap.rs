//! Turns what passes through the proxy into records, with every credential masked.

use std::ops::ControlFlow;
use std::time::Duration;

use a2alab_capture::mask::{BodyMasker, Mask};
use a2alab_capture::{Chunk, End, Ending, Record, Request, Response};
use a2alab_http::client::{Broken, Http, Outbound, version_name};
use a2alab_http::inflate::Inflater;
use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Version};

/// Of one exchange.
pub struct Tap {
    /// It may learn an OAuth token while the request is on its way.
    own_mask: Mask,
    mask: Mask,
    masker: BodyMasker,
    inflater: Option<Inflater>,
    /// A compression that is not read, and in which a credential would go unmasked.
    unread_encoding: Option<String>,
    pub request: Request,
}

impl Tap {
    pub(super) fn new(http: &Http, mask: Mask, shown: &Outbound, started: jiff::Timestamp) -> Self {
        let (own_mask, mut http) = (http.mask.clone(), http.clone());
        mask.include(&own_mask);
        http.mask = mask;
        let request = Request {
            started: Some(started.to_string()),
            relayed: true,
            ..http.request_record(shown)
        };
        let masker = http.mask.body(false);
        Self {
            own_mask,
            mask: http.mask,
            masker,
            inflater: None,
            unread_encoding: None,
            request,
        }
    }

    pub fn masked(&self, text: &str) -> String {
        self.mask.text(text)
    }

    pub fn head(
        &mut self,
        at: Option<Duration>,
        version: Version,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Record {
        self.mask.include(&self.own_mask);
        self.masker = self.mask.body(false);
        let (http_version, headers) = (version_name(version), self.mask.headers(headers));
        let head = Response {
            at,
            http_version,
            status: status.as_u16(),
            headers,
        };
        let encoding = head
            .header("content-encoding")
            .filter(|name| !name.eq_ignore_ascii_case("identity"));
        self.inflater = Inflater::of(encoding);
        self.unread_encoding = encoding
            .filter(|_| self.inflater.is_none())
            .map(str::to_owned);
        Record::Response(head)
    }

    /// Gives the end if no more can be recorded, or if `emit` wants no more.
    pub fn body(
        &mut self,
        at: Option<Duration>,
        bytes: Bytes,
        mut emit: impl FnMut(Record) -> ControlFlow<Ending>,
    ) -> Result<(), End> {
        let mut record = |bytes: Bytes| {
            let mut stop = None;
            if !bytes.is_empty() {
                self.masker.feed(Chunk::new(at, bytes), |chunk| {
                    stop = emit(Record::Chunk(chunk)).break_value()
                });
            }
            stop.map_or(Ok(()), |how| Err(Broken::from(how)))
        };
        let outcome = match (&mut self.inflater, &self.unread_encoding) {
            (Some(inflater), _) => inflater.feed(&bytes).try_for_each(|piece| record(piece?)),
            (None, None) => record(bytes),
            (None, Some(name)) => Err(Broken {
                how: Ending::Interrupted,
                detail: Some(format!(
                    "the reply is compressed with {name}, so it is forwarded but not read"
                )),
            }),
        };
        outcome.map_err(|Broken { how, detail }| End { at, how, detail })
    }

    /// Gives the chunks that were held back because they might have begun a credential.
    pub fn finish(&mut self, mut emit: impl FnMut(Record)) {
        self.masker.finish(|chunk| emit(Record::Chunk(chunk)));
    }
}
