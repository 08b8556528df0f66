//! Reads a request into a call, or into the error that the specification gives it.

use a2alab_http::serve::header;
use a2alab_wire::a2a::request::ParsedRequest;
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use axum::extract::Query;
use axum::http::request::Parts;
use serde_json::{Value, json};

use super::response::ResponseWriter;
use super::{Code, Refusal};

/// JSON-RPC is served at `/`, and HTTP+JSON under this path.
pub(super) const REST_PREFIX: &str = "/rest";

/// A request's call or its error, and how to respond with either.
pub(super) struct ReadRequest {
    pub call: Result<ParsedRequest, Refusal>,
    pub writer: ResponseWriter,
    /// It is a JSON-RPC request with no `id`. Not even an error is sent back (JSON-RPC 2.0 §4.1).
    pub is_notification: bool,
}

/// Reads a request to a server that offers these versions and bindings.
pub(super) fn read(head: &Parts, body: &[u8], offered: &[A2aVariant]) -> ReadRequest {
    let binding = if head.uri.path() == "/" {
        Binding::JsonRpc
    } else {
        Binding::Rest
    };
    let named = named_version(head)
        .filter(|text| !text.is_empty())
        .map(|text| Version::requested_as(&text));
    let json: Result<Value, _> = if body.is_empty() && binding == Binding::Rest {
        Ok(json!({}))
    } else {
        serde_json::from_slice(body)
    };
    let rpc_id = match &json {
        Ok(json) if is_id(&json["id"]) => json["id"].clone(),
        _ => Value::Null,
    };
    let mut writer = ResponseWriter {
        protocol: A2aVariant {
            version: named.flatten().unwrap_or(Version::V03),
            binding,
        },
        rpc_id,
    };
    let is_notification = binding == Binding::JsonRpc
        && json
            .as_ref()
            .is_ok_and(|json| is_json_rpc_request(json) && json.get("id").is_none());
    let call = json
        .map_err(|error| Refusal::new(Code::Parse, format!("the body is not JSON: {error}")))
        .and_then(|json| recognise(head, binding, &json))
        .and_then(|call| {
            writer.protocol = call.protocol;
            require_version(call.protocol, named, offered)?;
            require_named_params(&call)?;
            Ok(call)
        });
    ReadRequest {
        call,
        writer,
        is_notification,
    }
}

/// Checks that a call's protocol is offered, and agrees with the version that the request names.
/// `named` is `Some(None)` for a version that is not known.
fn require_version(
    called: A2aVariant,
    named: Option<Option<Version>>,
    offered: &[A2aVariant],
) -> Result<(), Refusal> {
    // The method shows the version, so the header may be missing. It may not be wrong.
    let is_v1 = called.version == Version::V10;
    let header_agrees =
        named.is_none_or(|named| named.is_some_and(|version| (version == Version::V10) == is_v1));
    let is_offered = offered.iter().any(|protocol| {
        protocol.binding == called.binding && protocol.encoding() == called.encoding()
    });
    if is_offered && header_agrees {
        return Ok(());
    }
    let versions: Vec<_> = offered.iter().map(A2aVariant::to_string).collect();
    let message = format!(
        "a request and its A2A-Version must both be one of: {}",
        versions.join(", ")
    );
    Err(Refusal::new(Code::VersionNotSupported, message))
}

/// Refuses parameters by position, which would otherwise read as no parameters at all.
fn require_named_params(call: &ParsedRequest) -> Result<(), Refusal> {
    if call.params.is_object() || call.params.is_null() {
        return Ok(());
    }
    Err(Refusal::new(
        Code::InvalidParams,
        "`params` must be an object",
    ))
}

/// Returns the version that the header names, or else the query (A2A 1.0 §3.6.1).
fn named_version(head: &Parts) -> Option<String> {
    const NAME: &str = "a2a-version";
    let Query(mut query) =
        Query::<Vec<(String, String)>>::try_from_uri(&head.uri).unwrap_or_default();
    query.retain(|(name, _)| name.eq_ignore_ascii_case(NAME));
    header(&head.headers, NAME)
        .map(str::to_owned)
        .or(query.pop().map(|(_, value)| value))
}

fn is_id(id: &Value) -> bool {
    id.is_string() || id.is_number() || id.is_null()
}

fn is_json_rpc_request(json: &Value) -> bool {
    json["jsonrpc"] == "2.0" && json["method"].is_string()
}

fn recognise(head: &Parts, binding: Binding, json: &Value) -> Result<ParsedRequest, Refusal> {
    if binding == Binding::JsonRpc && !is_json_rpc_request(json) {
        return Err(Refusal::new(
            Code::InvalidRequest,
            "a request needs \"jsonrpc\": \"2.0\" and a method",
        ));
    } else if binding == Binding::JsonRpc && !is_id(&json["id"]) {
        return Err(Refusal::new(
            Code::InvalidRequest,
            "an id is a string or a number",
        ));
    }
    let target = head
        .uri
        .path_and_query()
        .map_or("/", |target| target.as_str());
    ParsedRequest::read(head.method.as_str(), target, json)
        .filter(|call| call.protocol.binding == binding)
        .ok_or_else(|| Refusal::new(Code::MethodNotFound, "there is no such method"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_requests_get_the_specifications_codes() {
        let only_new: Vec<_> = A2aVariant::all().take(1).collect();
        let code = |version: &str, body: &str| {
            let (head, ()) = axum::http::Request::post("/")
                .header("a2a-version", version)
                .body(())
                .unwrap()
                .into_parts();
            read(&head, body.as_bytes(), &only_new)
                .call
                .err()
                .map(|refusal| refusal.code)
        };
        let call = |method: &str| {
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{}}}}"#)
        };
        assert_eq!(code("", "{"), Some(Code::Parse));
        assert_eq!(code("", "[]"), Some(Code::InvalidRequest));
        assert_eq!(code("", &call("Nope")), Some(Code::MethodNotFound));
        assert_eq!(
            code("", &call("message/send")),
            Some(Code::VersionNotSupported)
        );
        assert_eq!(
            code("9.9", &call("SendMessage")),
            Some(Code::VersionNotSupported)
        );
        assert_eq!(
            code("0.3", &call("SendMessage")),
            Some(Code::VersionNotSupported)
        );
        assert_eq!(
            code("1.0", &call("SendMessage").replace(":1,", ":{},")),
            Some(Code::InvalidRequest)
        );
        assert_eq!(code("1.0", &call("SendMessage")), None);
    }

    #[test]
    fn the_query_may_name_the_version() {
        let (head, ()) = axum::http::Request::post("/?x=1&A2A-Version=9.9")
            .body(())
            .unwrap()
            .into_parts();
        assert_eq!(named_version(&head).as_deref(), Some("9.9"));
    }
}
