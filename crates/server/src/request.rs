//! Reads a request into a call, or into the error that the specification gives it.

use a2alab_wire::protocol::{Binding, Protocol, Version};
use a2alab_wire::request::{Call, Operation};
use serde_json::Value;

use crate::refusal::{Code, Refusal};

/// JSON-RPC is served at `/`, and HTTP+JSON under this path.
pub(crate) const REST_PREFIX: &str = "/rest";

/// `version` is the `A2A-Version` header.
pub(crate) fn read(
    path: &str,
    version: Option<&str>,
    body: &[u8],
    offered: &[Protocol],
) -> Result<Call, Box<Refusal>> {
    let binding = if path == "/" { Binding::JsonRpc } else { Binding::Rest };
    let named = version.filter(|text| !text.is_empty()).map(str::parse::<Version>);
    let protocol = Protocol { version: named.and_then(Result::ok).unwrap_or(Version::V03), binding };
    let json = serde_json::from_slice::<Value>(body);
    let rpc_id = json.as_ref().map(|json| json["id"].clone()).unwrap_or_default();
    let refuse =
        |code, message: String| Box::new(Refusal { code, message, protocol, rpc_id: rpc_id.clone() });

    let json = json.map_err(|error| refuse(Code::Parse, format!("the body is not JSON: {error}")))?;
    if binding == Binding::JsonRpc && (json["jsonrpc"] != "2.0" || !json["method"].is_string()) {
        return Err(refuse(
            Code::InvalidRequest,
            "a request needs \"jsonrpc\": \"2.0\" and a method".to_owned(),
        ));
    }
    let call = Call::read(path, &json)
        .filter(|call| call.protocol.binding == binding)
        .ok_or_else(|| refuse(Code::MethodNotFound, "there is no such method".to_owned()))?;
    // The method tells the version, so a missing header is forgiven. A wrong one is not.
    let is_offered =
        offered.iter().any(|offer| offer.binding == binding && offer.shape() == call.protocol.shape());
    if !is_offered || named.is_some_and(|named| named.is_err()) {
        let versions: Vec<_> = offered.iter().map(Protocol::to_string).collect();
        return Err(refuse(
            Code::VersionNotSupported,
            format!("this agent speaks only {}", versions.join(", ")),
        ));
    }
    if matches!(call.operation, Operation::Send | Operation::Stream) && call.prompt.is_none() {
        return Err(refuse(Code::InvalidParams, "the request has no message with parts".to_owned()));
    }
    Ok(call)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_requests_get_the_specifications_codes() {
        let only_new: Vec<_> = Protocol::all().take(1).collect();
        let code = |version, body: &str| {
            read("/", version, body.as_bytes(), &only_new).err().map(|refusal| refusal.code)
        };
        let call = |method: &str, params: &str| {
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#)
        };
        let message = r#"{"message":{"parts":[{"text":"hi"}]}}"#;
        assert_eq!(code(None, "{"), Some(Code::Parse));
        assert_eq!(code(None, "[]"), Some(Code::InvalidRequest));
        assert_eq!(code(None, &call("Nope", "{}")), Some(Code::MethodNotFound));
        assert_eq!(code(None, &call("SendMessage", "{}")), Some(Code::InvalidParams));
        assert_eq!(code(None, &call("message/send", message)), Some(Code::VersionNotSupported));
        assert_eq!(code(Some("9.9"), &call("SendMessage", message)), Some(Code::VersionNotSupported));
        assert_eq!(code(Some("1.0"), &call("SendMessage", message)), None);
    }
}
