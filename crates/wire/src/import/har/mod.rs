//! A browser's HAR export: one exchange for each call in it that has a reader, in the order in which they began.

mod body;

use std::time::Duration;

use a2alab_capture::{End, Ending, Headers, Request, Response};
use body::Body;
use jiff::Timestamp;
use serde_json::Value;

use super::records::{SavedExchange, mask_of, operation_of, other_protocol_of};
use super::source::Source;
use super::{ImportError, seconds, turns};
use crate::a2a::request::Operation;
use crate::protocols::Protocol;

/// Chrome's error for a request that the page gave up, as many do at the last event.
const ABORTED: &str = "net::ERR_ABORTED";

/// What an entry turns out to be.
enum Entry {
    Call(Box<SavedExchange>),
    /// A call that cannot be judged, and why.
    Skipped(&'static str),
    Unrelated,
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<SavedExchange>, ImportError> {
    let malformed = |cause: String| ImportError::Malformed {
        what: "a HAR file",
        cause,
    };
    let har: Value = serde_json::from_slice(bytes).map_err(|error| malformed(error.to_string()))?;
    let creator = har["log"]["creator"]["name"].as_str().unwrap_or_default();
    let entries = har["log"]["entries"].as_array().into_iter().flatten();
    let mut entries: Vec<_> = (1..).zip(entries).collect();
    if entries.iter().all(|(_, entry)| start_of(entry).is_some()) {
        entries.sort_by_cached_key(|(_, entry)| start_of(entry));
    }

    let mut calls = Vec::new();
    let mut skipped: Vec<String> = Vec::new();
    let mut has_skipped_calls = false;
    for (number, entry) in entries {
        match read_entry(entry, creator) {
            Entry::Call(mut call) => {
                call.source.notes.append(&mut skipped);
                calls.push(*call);
            }
            Entry::Skipped(why) => {
                has_skipped_calls = true;
                skipped.push(format!("entry {number} was skipped: {why}"));
            }
            Entry::Unrelated => {}
        }
    }
    let Some(last) = calls.last_mut() else {
        return Err(malformed(match skipped.first() {
            Some(first) => format!("none of its calls can be judged ({first})"),
            None => {
                "none of its entries is a call to an agent, a model or a tool server".to_owned()
            }
        }));
    };
    last.source.notes.append(&mut skipped);
    for call in &mut calls {
        call.source.has_skipped_calls = has_skipped_calls;
    }
    Ok(calls)
}

fn read_entry(entry: &Value, creator: &str) -> Entry {
    let mut request = request_of(entry);
    let mut response = response_of(&entry["response"]);
    // Firefox may export a response with its headers and body, but with a status of 0.
    let has_headers = !headers(&entry["response"]["headers"]).is_empty();
    let lacks_status = response.status == 0 && has_headers && error_of(entry).is_none();
    if lacks_status && response.is_event_stream() {
        response.status = 200;
    }
    let is_detour = request.method == "OPTIONS" || (300..400).contains(&response.status);
    let operation = operation_of(&request).filter(|operation| {
        operation.gives_events() || matches!(operation, Operation::List | Operation::SetPush)
    });
    let is_in_other_protocol = other_protocol_of(&request).is_some();
    if is_detour || !(operation.is_some() || is_in_other_protocol || response.is_event_stream()) {
        return Entry::Unrelated;
    }
    let body = Body::of(entry, &response, creator);
    // A page may shape its request as it likes, and the one that resumes a stream has no body.
    if operation.is_none()
        && !is_in_other_protocol
        && let Ok(body) = &body
    {
        let protocol = turns::front_end_protocol_of(&body.bytes);
        request.protocol = protocol.map(|protocol| Protocol::Other(protocol).tag());
    }
    // Many a site has a `GET /tasks/1` or an event stream that is nothing to do with A2A.
    let is_call = is_in_other_protocol
        || request.protocol.is_some()
        || operation.is_some_and(|operation| request.method != "GET" || operation.streams());
    if !is_call && !body.as_ref().is_ok_and(|body| mentions_a_task(&body.bytes)) {
        return Entry::Unrelated;
    }

    let error = error_of(entry);
    let body = match body {
        _ if response.status == 0 && error == Some(ABORTED) => {
            return Entry::Skipped("the page gave it up before any response came");
        }
        _ if response.status == 0 && lacks_status => {
            return Entry::Skipped("the status of its response was not saved");
        }
        Ok(body) => body,
        Err(why) if response.is_success() => return Entry::Skipped(why),
        Err(_) => Body::default(),
    };
    let last_arrival = body.borders.last().and_then(|(_, at)| *at);
    let total = millis(&entry["time"]).max(last_arrival);
    let (how, detail) = match error {
        _ if response.status == 0 => (Ending::Unreachable, error),
        None => (Ending::Closed, None),
        Some(ABORTED) if !response.is_success() || turns::is_over(&body.bytes) => {
            (Ending::Closed, None)
        }
        Some(ABORTED) => (Ending::Interrupted, Some("the page gave up the request")),
        Some(_) => (Ending::Cut, error),
    };
    Entry::Call(Box::new(SavedExchange {
        mask: mask_of(&mut request),
        request: Some(request),
        response: (response.status != 0).then_some(response),
        body: body.bytes,
        borders: body.borders,
        end: End {
            detail: detail.map(str::to_owned),
            ..End::new(total, how)
        },
        source: Source {
            notes: body.notes,
            ..Source::default()
        },
    }))
}

fn request_of(entry: &Value) -> Request {
    let sent = &entry["request"];
    Request {
        started: start_of(entry).map(|start| start.to_string()),
        method: text(&sent["method"]),
        url: text(&sent["url"]),
        headers: headers(&sent["headers"]),
        body: text(&sent["postData"]["text"]),
        ..Request::default()
    }
}

fn response_of(received: &Value) -> Response {
    let mut headers = headers(&received["headers"]);
    let media_type = text(&received["content"]["mimeType"]);
    headers.push(("content-type".to_owned(), media_type));
    Response {
        at: None,
        http_version: text(&received["httpVersion"]),
        injected: None,
        status: received["status"]
            .as_u64()
            .and_then(|status| status.try_into().ok())
            .unwrap_or_default(),
        headers,
    }
}

/// Why the request did not end well, under Chrome's key or Playwright's.
fn error_of(entry: &Value) -> Option<&str> {
    let response = &entry["response"];
    let error = response["_error"].as_str();
    error
        .or(response["_failureText"].as_str())
        .filter(|error| !error.is_empty())
}

fn start_of(entry: &Value) -> Option<Timestamp> {
    entry["startedDateTime"].as_str()?.parse().ok()
}

fn millis(value: &Value) -> Option<Duration> {
    seconds(value.as_f64()? / 1e3)
}

/// Tells an A2A reply from a page's other traffic.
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

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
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
