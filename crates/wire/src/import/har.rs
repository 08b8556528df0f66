//! A browser's HAR export: one exchange for each A2A call in it.

use a2alab_capture::mask::{Mask, SecretFinder, mask_url};
use a2alab_capture::{Chunk, End, Ending, Headers, Record, Request, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;
use url::Url;

use super::{ImportError, seconds};
use crate::a2a::request::{Operation, ParsedRequest};
use crate::masking;

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Record>, ImportError> {
    let malformed = |cause: String| ImportError::Malformed {
        what: "a HAR file",
        cause,
    };
    let har: Value = serde_json::from_slice(bytes).map_err(|error| malformed(error.to_string()))?;

    let mut records = Vec::new();
    for entry in har["log"]["entries"].as_array().into_iter().flatten() {
        records.extend(exchange(entry).map_err(|error| malformed(error.to_string()))?);
    }
    if records.is_empty() {
        return Err(malformed(
            "none of its entries is an A2A call or an event stream".to_owned(),
        ));
    }
    Ok(records)
}

/// Why one entry cannot be read.
#[derive(Debug, thiserror::Error)]
enum EntryError {
    #[error(transparent)]
    Base64(#[from] base64::DecodeError),
    #[error("it was saved without the response body of {0}")]
    NoBody(String),
}

/// The records of one entry, which are none if it is no A2A call.
fn exchange(entry: &Value) -> Result<Vec<Record>, EntryError> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let sent = &entry["request"];
    let received = &entry["response"];
    // The query and the request headers may hold credentials, and no rule needs them.
    let url = text(&sent["url"])
        .split('?')
        .next()
        .unwrap_or_default()
        .to_owned();
    let mut request = Request {
        started: entry["startedDateTime"].as_str().map(str::to_owned),
        method: text(&sent["method"]),
        url,
        body: text(&sent["postData"]["text"]),
        ..Request::default()
    };
    let content = &received["content"];
    let mut response = Response {
        at: None,
        http_version: text(&received["httpVersion"]),
        status: received["status"]
            .as_u64()
            .and_then(|status| status.try_into().ok())
            .unwrap_or_default(),
        headers: headers(&received["headers"]),
    };
    response
        .headers
        .push(("content-type".to_owned(), text(&content["mimeType"])));
    let body = match content["text"].as_str() {
        Some(encoded) if content["encoding"] == "base64" => Some(BASE64.decode(encoded)?),
        plain => plain.map(|plain| plain.as_bytes().to_vec()),
    };

    let call = ParsedRequest::read(
        &request.method,
        &request.url,
        &serde_json::from_str(&request.body).unwrap_or_default(),
    );
    // Many a site has a `GET /tasks/1` that is nothing to do with A2A.
    let is_call = call.is_some_and(|call| {
        let operation = call.operation;
        let is_about_tasks =
            operation.gives_events() || matches!(operation, Operation::List | Operation::SetPush);
        let shows_a_task = body.as_deref().is_some_and(mentions_a_task);
        is_about_tasks && (request.method != "GET" || operation.streams() || shows_a_task)
    });
    let is_relayed_stream =
        response.is_event_stream() && body.as_deref().is_some_and(mentions_a_task);
    let is_detour = request.method == "OPTIONS" || (300..400).contains(&response.status);
    if is_detour || !(is_call || is_relayed_stream) {
        return Ok(Vec::new());
    }
    let mask = mask_of(sent);
    request.url = Url::parse(&request.url).map_or(request.url, |url| mask_url(&url));
    request.url = mask.text(&request.url) + &history_query(&text(&sent["url"]));
    request.body = mask.json(&request.body);
    let total = entry["time"].as_f64().and_then(|ms| seconds(ms / 1e3));
    if response.status == 0 {
        return Ok(vec![
            Record::Request(request),
            Record::End(End::new(total, Ending::Unreachable)),
        ]);
    }
    if body.is_none() && response.is_success() && content["size"] != 0 {
        return Err(EntryError::NoBody(request.url));
    }

    for (name, value) in &mut response.headers {
        *value = mask.header(name, value);
    }
    let chunk = Record::Chunk(mask.whole(
        Chunk::new(None, body.unwrap_or_default()),
        masking::json_format(),
    ));
    Ok(vec![
        Record::Request(request),
        Record::Response(response),
        chunk,
        Record::End(End::new(total, Ending::Closed)),
    ])
}

/// Returns the query that asks for only a part of a task's history, if `url` has one.
fn history_query(url: &str) -> String {
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let length = url::form_urlencoded::parse(query.as_bytes())
        .find(|(name, _)| name == "historyLength" || name == "history_length")
        .and_then(|(_, length)| length.parse::<u32>().ok());
    length.map_or_else(String::new, |length| format!("?historyLength={length}"))
}

/// Learns the credentials of a request, so that they are masked as they would be in a capture.
fn mask_of(request: &Value) -> Mask {
    let mut finder = SecretFinder::default();
    for (name, value) in headers(&request["headers"]) {
        finder.search_header(&name, &value);
    }
    if let Some((_, query)) = request["url"].as_str().and_then(|url| url.split_once('?')) {
        finder.search_query(query);
    }
    if let Some(Ok(mut body)) = request["postData"]["text"]
        .as_str()
        .map(serde_json::from_str)
    {
        finder.search_and_mask_body(&mut body);
    }
    finder.into_secrets().into_iter().collect()
}

/// Tells an A2A stream that a backend relays from a page's other event streams.
fn mentions_a_task(body: &[u8]) -> bool {
    [
        "\"taskId\"",
        "\"contextId\"",
        "\"messageId\"",
        "\"TASK_STATE_",
    ]
    .iter()
    .any(|key| memchr::memmem::find(body, key.as_bytes()).is_some())
}

fn headers(list: &Value) -> Headers {
    let pair = |header: &Value| {
        Some((
            header["name"].as_str()?.to_owned(),
            header["value"].as_str()?.to_owned(),
        ))
    };
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(pair)
        .collect()
}
