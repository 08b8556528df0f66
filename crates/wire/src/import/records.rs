//! Makes the records of an exchange that another tool saved, with its credentials masked.

use std::borrow::Cow;
use std::time::Duration;

use a2alab_capture::mask::{Mask, SecretFinder, mask_url};
use a2alab_capture::{Chunk, End, Record, Request, Response};
use url::Url;

use super::source::Source;
use crate::a2a::request::{Operation, ParsedRequest};
use crate::caller::hash_of_caller;
use crate::protocols::{Protocol, ProtocolId, SentRequest};
use crate::{masking, protocols};

/// One exchange as a file has it, credentials included.
pub(super) struct SavedExchange {
    pub request: Option<Request>,
    /// Hides the credentials of the request, also where too little of it is known for a record.
    pub mask: Mask,
    pub response: Option<Response>,
    pub body: Vec<u8>,
    /// Where in the body each chunk ends, and when it came.
    pub borders: Vec<(usize, Option<Duration>)>,
    pub end: End,
    pub source: Source,
}

impl SavedExchange {
    pub fn into_records(mut self) -> (Vec<Record>, Source) {
        let mask = self.mask;
        let mut records = Vec::new();
        if let Some(request) = self.request {
            self.source.caller = hash_of_caller(&request.headers);
            records.push(Record::Request(masked_request(request, &mask)));
        }
        if let Some(mut response) = self.response {
            for (name, value) in &mut response.headers {
                *value = mask.header(name, value);
            }
            records.push(Record::Response(response));
        }
        let body = mask.whole(Chunk::new(None, self.body), masking::json_format());
        let mut start = 0;
        for (end, at) in self.borders {
            records.push(Record::Chunk(piece_of(&body, start, end, at)));
            start = end;
        }
        records.push(Record::End(self.end));
        (records, self.source)
    }
}

/// Learns the credentials of a request, so that they are masked as they would be in a capture.
/// Those in its body that are too short to learn are masked at once.
pub(super) fn mask_of(request: &mut Request) -> Mask {
    let mut finder = SecretFinder::default();
    for (name, value) in &request.headers {
        finder.search_header(name, value);
    }
    if let Some((_, query)) = request.url.split_once('?') {
        finder.search_query(query);
    }
    if let Cow::Owned(masked) = finder.search_body_text(&request.body) {
        request.body = masked;
    }
    finder.into_secrets().into_iter().collect()
}

/// The A2A operation that `request` calls, if it calls one.
pub(super) fn operation_of(request: &Request) -> Option<Operation> {
    let body = serde_json::from_str(&request.body).unwrap_or_default();
    Some(ParsedRequest::read(&request.method, &request.url, &body)?.operation)
}

/// The protocol of `request`, if that has a reader and is not A2A.
pub(super) fn other_protocol_of(request: &Request) -> Option<ProtocolId> {
    let body = serde_json::from_str(&request.body).unwrap_or_default();
    SentRequest::with(request, &body, protocols::of_request)
}

/// The query and the headers may hold credentials, so what no rule needs of them is left out.
fn masked_request(request: Request, mask: &Mask) -> Request {
    let url = request.url.split('?').next().unwrap_or_default();
    let url = Url::parse(url).map_or_else(|_| url.to_owned(), |url| mask_url(&url));
    // A header may be all that tells the protocol.
    let protocol = other_protocol_of(&request).map(|protocol| Protocol::Other(protocol).tag());
    Request {
        url: mask.text(&url) + &history_query(&request.url),
        protocol: protocol.or(request.protocol.clone()),
        headers: Vec::new(),
        body: mask.json(&request.body),
        ..request
    }
}

/// Returns the query that asks for only a part of a task's history, if `url` has one.
fn history_query(url: &str) -> String {
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let length = url::form_urlencoded::parse(query.as_bytes())
        .find(|(name, _)| name == "historyLength" || name == "history_length")
        .and_then(|(_, length)| length.parse::<u32>().ok());
    length.map_or_else(String::new, |length| format!("?historyLength={length}"))
}

fn piece_of(body: &Chunk, start: usize, end: usize, at: Option<Duration>) -> Chunk {
    let first = body.masked.partition_point(|range| range.end <= start);
    let masked = body.masked[first..]
        .iter()
        .take_while(|range| range.start < end)
        .map(|range| range.start.saturating_sub(start)..range.end.min(end) - start);
    Chunk {
        masked: masked.collect(),
        ..Chunk::new(at, body.bytes.slice(start..end))
    }
}
