//! A call's status, between gRPC's trailers and the JSON form of `google.rpc.Status`.

use a2alab_capture::{Headers, from_base64, header};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use prost::Message;
use serde_json::{Value, json};

const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// The name of each status, by its number.
const NAMES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

#[derive(Message)]
struct Status {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(message, repeated, tag = "3")]
    details: Vec<Any>,
}

#[derive(Message)]
struct Any {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
}

#[derive(Message)]
struct ErrorInfo {
    #[prost(string, tag = "1")]
    reason: String,
    #[prost(string, tag = "2")]
    domain: String,
}

/// The error, with its status's name as `code`. `None` for success, and for headers that hold no status.
pub fn read_status(headers: &Headers) -> Option<Value> {
    let number = header(headers, "grpc-status").filter(|number| *number != "0")?;
    let name = number
        .parse()
        .ok()
        .and_then(|number: usize| NAMES.get(number))
        .unwrap_or(&"UNKNOWN");
    let message =
        percent_decode_str(header(headers, "grpc-message").unwrap_or_default()).decode_utf8_lossy();
    let status = header(headers, "grpc-status-details-bin")
        .and_then(from_base64)
        .and_then(|bytes| Status::decode(&*bytes).ok());
    let details = status
        .into_iter()
        .flat_map(|status| status.details)
        .filter(|any| any.type_url == ERROR_INFO);
    let details = details.filter_map(|any| ErrorInfo::decode(&*any.value).ok());
    let details = details
        .map(|info| json!({"@type": ERROR_INFO, "reason": info.reason, "domain": info.domain}));
    Some(json!({"code": name, "message": message, "details": details.collect::<Value>()}))
}

pub fn write_status(name: &str, message: &str, reason: &str) -> Headers {
    let code = NAMES.iter().position(|known| *known == name).unwrap_or(2) as i32;
    let info = ErrorInfo {
        reason: reason.to_owned(),
        domain: "a2a-protocol.org".to_owned(),
    };
    let details = vec![Any {
        type_url: ERROR_INFO.to_owned(),
        value: info.encode_to_vec(),
    }];
    let status = Status {
        code,
        message: message.to_owned(),
        details,
    };
    vec![
        ("grpc-status".to_owned(), code.to_string()),
        (
            "grpc-message".to_owned(),
            utf8_percent_encode(message, ESCAPED).to_string(),
        ),
        (
            "grpc-status-details-bin".to_owned(),
            STANDARD_NO_PAD.encode(status.encode_to_vec()),
        ),
    ]
}
