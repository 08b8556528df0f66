//! Reads what ties a call to calls at other services: its trace, its session and its message's parts.

use std::sync::LazyLock;

use a2alab_capture::{Request, header};
use a2alab_wire::a2a::types::{FileContent, Part};
use regex::bytes::Regex;
use serde_json::Value;

use crate::exchange::ExchangeInfo;
use crate::summary::{Digest, SentPart};
use crate::text::{pattern, quoted};

/// The most parts of a message that are looked for in other requests.
const MOST_PARTS: usize = 16;
/// How many bytes of data are parsed for its values.
const MOST_DATA: usize = 64 * 1024;
const SESSION_HEADER: &str = "mcp-session-id";

/// MCP carries the header's value in a request's metadata.
static TRACEPARENT_IN_BODY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""traceparent": ?"[0-9a-f]{2}-([0-9a-f]{32})-"#));

/// Returns the trace id of a request, under W3C Trace Context.
pub(super) fn trace_id(request: &Request) -> Option<Digest> {
    let id = match header(&request.headers, "traceparent") {
        Some(value) => value.split('-').nth(1)?.as_bytes(),
        None if request.relayed => {
            let found = TRACEPARENT_IN_BODY.captures(request.body.as_bytes())?;
            found.get(1)?.as_bytes()
        }
        None => return None,
    };
    id.iter()
        .any(|digit| *digit != b'0')
        .then(|| Digest::of(id))
}

/// Returns the session that a request names, or that its response opens.
pub(super) fn session(exchange: &ExchangeInfo) -> Option<Digest> {
    let sent = exchange.request.iter().map(|request| &request.headers);
    let received = exchange.response.iter().map(|response| &response.headers);
    let id = sent
        .chain(received)
        .find_map(|headers| header(headers, SESSION_HEADER));
    id.map(Digest::of)
}

/// Sums up each part of a message. It is empty for a message of one text, which the run has.
pub(super) fn sent_parts(parts: &[Part]) -> Vec<SentPart> {
    if matches!(parts, [Part::Text(_)]) {
        return Vec::new();
    }
    parts.iter().take(MOST_PARTS).map(sent_part).collect()
}

fn sent_part(part: &Part) -> SentPart {
    let of_data = |data: &Value| {
        let mut values = String::new();
        add_values(data, &mut values);
        SentPart::new("the data in the message".to_owned(), &values)
    };
    match part {
        Part::Text(text) => SentPart::of_text(text),
        Part::Data(data) => of_data(data),
        Part::RawData(data) => {
            let small = Some(data.as_str()).filter(|text| text.len() <= MOST_DATA);
            of_data(
                &small
                    .and_then(|text| serde_json::from_str(text).ok())
                    .unwrap_or_default(),
            )
        }
        Part::File(file) => {
            let name = match (&file.name, &file.content) {
                (Some(name), _) => name,
                (None, FileContent::Url(url)) => url,
                (None, _) => "",
            };
            let described = match name {
                "" => "the file in the message".to_owned(),
                name => format!("the file {}", quoted(name)),
            };
            SentPart {
                is_file: true,
                ..SentPart::new(described, name)
            }
        }
    }
}

/// Adds the strings and numbers of `data`. A program may well rename its keys.
fn add_values(data: &Value, values: &mut String) {
    match data {
        _ if values.len() > MOST_DATA => {}
        Value::String(text) => values.extend([text, " "]),
        Value::Number(number) => values.extend([&number.to_string(), " "]),
        Value::Array(items) => items.iter().for_each(|item| add_values(item, values)),
        Value::Object(fields) => fields.values().for_each(|field| add_values(field, values)),
        Value::Bool(_) | Value::Null => {}
    }
}
