//! Keeps credentials, and headers that say nothing of a reply, out of a folder that is committed.

use std::sync::LazyLock;

use a2alab_capture::mask::{
    MIN_SECRET_LENGTH, Mask, SecretFinder, for_each_string, holds_a_secret, mask_query,
};
use a2alab_capture::{Headers, Record, Request, Response, media_type};
use a2alab_http::player::replayed_headers;
use a2alab_http::tap::Tap;
use a2alab_wire::protocols::Role;
use axum::http::{StatusCode, Version};
use regex::Regex;
use serde_json::Value;
use url::Url;

use crate::call::RecordedCall;
use crate::echo::json_texts;
use crate::request::ReadRequest;

pub(crate) const FORM: &str = "application/x-www-form-urlencoded";
/// What stands for a credential of any length when requests are compared.
pub(crate) const MASKED: &str = "****";
/// The headers that are stored begin with one of these. Others name an account or one request.
const STORED_HEADERS: [&str; 14] = [
    "a2a-",
    "accept",
    "allow",
    "anthropic-beta",
    "anthropic-version",
    "content-type",
    "etag",
    "link",
    "location",
    "mcp-",
    "retry-after",
    "www-authenticate",
    "x-a2a-",
    "x-should-retry",
];

static STARS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\*{5,}").expect("the pattern is valid"));

/// Returns a finder that has searched the request's headers and query.
pub(crate) fn finder_of(request: &ReadRequest<'_>) -> SecretFinder {
    let mut finder = SecretFinder::default();
    for (name, value) in &request.request.headers {
        finder.search_header(name, value);
    }
    finder.search_query(request.query);
    finder
}

/// Returns the secrets that were found, without stock words such as `anything`. Masking those
/// would spoil a recording's text.
pub(crate) fn sure_secrets(finder: SecretFinder) -> Vec<String> {
    let mut secrets = finder.into_secrets();
    secrets.retain(|secret| secret.len() >= MIN_SECRET_LENGTH && holds_a_secret("secret", secret));
    secrets
}

/// Masks what looks like a credential, and makes every mask as long as any other.
pub(crate) fn with_even_masks(text: &str) -> String {
    let masked = a2alab_check::masked(text);
    if masked.contains(MASKED) {
        STARS.replace_all(&masked, MASKED).into_owned()
    } else {
        masked
    }
}

/// Teaches `mask` the secrets in a call. Those of one call may show in any other.
pub(crate) fn learn_secrets(call: &RecordedCall, mask: &Mask) {
    let request = ReadRequest::new(&call.request);
    let mut finder = finder_of(&request);
    finder.search_and_mask_body(&mut request.body.clone());
    if is_form(&call.request) {
        finder.search_query(&call.request.body);
    }
    // A model's fields hold no credential, though one is named `token`.
    if request.role() != Role::Model {
        for text in json_texts(&call.body.bytes) {
            let mut json = serde_json::from_slice(text).unwrap_or_default();
            finder.search_and_mask_body(&mut json);
            if request.role() == Role::Unknown {
                search_sessions(&json, &mut finder);
            }
        }
    }
    for secret in sure_secrets(finder) {
        mask.learn(&secret);
    }
}

/// Finds the sessions that a reply opens. An API that has no reader may be a login.
fn search_sessions(json: &Value, finder: &mut SecretFinder) {
    for (name, value) in json.as_object().into_iter().flatten() {
        let name = name.to_ascii_lowercase();
        match value {
            Value::String(text) if name.contains("session") || name == "sid" => {
                finder.search_header("cookie", &format!("session={text}"));
            }
            _ => search_sessions(value, finder),
        }
    }
}

/// Returns the records of `call` as they are stored.
pub(crate) fn stored_records(call: &RecordedCall, mask: &Mask) -> Vec<Record> {
    let mut tap = Tap::new(mask.clone());
    let at = call.response.at.unwrap_or_default();
    let headers = replayed_headers(&stored_headers(&call.response.headers, mask));
    let response = Response {
        status: call.response.status,
        ..tap.response(at, Version::HTTP_11, StatusCode::OK, &headers)
    };
    let mut records = vec![
        Record::Request(stored_request(&call.request, mask)),
        Record::Response(response),
    ];
    for chunk in call.chunks() {
        tap.chunk(chunk.at, chunk.bytes, |record| records.push(record));
    }
    tap.flush(|record| records.push(record));
    records.push(Record::End(call.end.clone()));
    records
}

fn stored_request(request: &Request, mask: &Mask) -> Request {
    let url = Url::parse(&request.url).map(|mut url| {
        _ = url.set_username("");
        _ = url.set_password(None);
        mask_parameters(&mut url);
        url.to_string()
    });
    Request {
        url: mask.text(&url.unwrap_or_default()),
        headers: stored_headers(&request.headers, mask),
        body: mask.json(&stored_body(request)),
        ..request.clone()
    }
}

fn mask_parameters(url: &mut Url) {
    let finder = SecretFinder::default();
    let secret_names: Vec<_> = url
        .query_pairs()
        .filter(|(name, value)| finder.is_secret(name, value))
        .map(|(name, _)| name.into_owned())
        .collect();
    mask_query(url, |name| secret_names.iter().any(|secret| secret == name));
}

/// Masks the fields that hold credentials, and what looks like one. Other bodies keep their bytes.
fn stored_body(request: &Request) -> String {
    if let Ok(sent) = serde_json::from_str::<Value>(&request.body) {
        let mut masked = sent.clone();
        SecretFinder::default().search_and_mask_body(&mut masked);
        for_each_string(&mut masked, &mut |text| *text = a2alab_check::masked(text));
        return if masked == sent {
            request.body.clone()
        } else {
            masked.to_string()
        };
    }
    if is_form(request) {
        let mut url = Url::parse("form:").expect("the URL is valid");
        url.set_query(Some(&request.body));
        mask_parameters(&mut url);
        return url.query().unwrap_or_default().to_owned();
    }
    a2alab_check::masked(&request.body)
}

fn is_form(request: &Request) -> bool {
    media_type(&request.headers).as_deref() == Some(FORM)
}

fn stored_headers(headers: &Headers, mask: &Mask) -> Headers {
    let is_stored = |name: &str| STORED_HEADERS.iter().any(|start| name.starts_with(start));
    let stored = headers.iter().filter(|(name, _)| is_stored(name));
    stored
        .map(|(name, value)| (name.clone(), mask.text(value)))
        .collect()
}

#[test]
fn a_session_from_an_unknown_api_is_masked_and_its_other_ids_are_not() {
    use crate::testing::{call, request};

    let reply = r#"{"data": {"sessionId": "Vn4kQ7tBz2HxW9mL", "order": "c5JfR8yDg3PsE6aT"}}"#;
    let mask = Mask::default();
    let login = request("/login", &serde_json::json!({"user": "ada"}));
    learn_secrets(&call(login, &[reply]), &mask);
    let masked = reply.replace("Vn4kQ7tBz2HxW9mL", &"*".repeat(16));
    assert_eq!(mask.text(reply), masked);
}
