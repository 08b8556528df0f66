//! The official JavaScript client: `@a2a-js/sdk` 1.3.0, with 0.3 compatibility switched on.
//!
//! It hands over every event to the end of the body, and keeps no task. Chunks are joined here as
//! the SDK's server joins them: one that appends to nothing creates its artifact.

use a2alab_wire::MIB;
use a2alab_wire::a2a::{Binding, JsonEncoding};
use a2alab_wire::event::Kind;
use a2alab_wire::json::{Json, Parser, Type};

use super::error::SdkError;
use super::framing::{Language, frames, parse};
use super::payload::listed;
use super::response::{Delivery, ReceivedResponse};
use super::screen::{ClientScreen, ScreenUpdate};
use super::sdk_models::{PROTO_0_3_STATES, tagged};
use super::validation::wrapped;
use crate::rules::framing::limit_exceeded;
use crate::rules::protocol::{rpc_envelope, rpc_id_mismatch};

/// The SDK's limit on one SSE event, in UTF-16 code units.
const MAX_EVENT_SIZE: usize = 4 * MIB;

/// Mirrors the 1.x client.
pub(super) fn version_1(
    response: &ReceivedResponse<'_>,
    screen: &mut ClientScreen,
) -> Result<(), SdkError> {
    if response.delivery == Delivery::Mislabelled {
        return Err(SdkError::not_a_stream());
    }
    screen.is_javascript = true;
    let mut parser = Parser::default();
    let mut expected_id = response.rpc_id.clone();
    for frame in frames(response, Language::JavaScript) {
        if response.delivery == Delivery::Stream
            && frame.data.encode_utf16().count() > MAX_EVENT_SIZE
        {
            return Err(SdkError::new(
                &[&limit_exceeded::RULE],
                "an event is larger than its limit of 4 MiB",
            ));
        }
        let document = parse(&mut parser, &frame.data, Language::JavaScript)?;
        let item = match response.binding {
            Binding::JsonRpc => result_of(document.root(), response.encoding, &mut expected_id)?,
            Binding::Rest if frame.is_error => return Err(SdkError::by_agent()),
            Binding::Rest | Binding::Grpc => document.root(),
        };
        let found = match response.encoding {
            JsonEncoding::Tagged => Some(convert_tagged(item)?),
            JsonEncoding::Proto03 => Some(convert_proto_0_3(item)?),
            JsonEncoding::Proto10 => wrapped(item).next(),
        };
        if let Some((kind, json)) = found {
            let mut update = ScreenUpdate::read(kind, json, response.encoding, screen);
            // Its conversion from 0.3 HTTP+JSON loses `append`, so each chunk replaces the last.
            if response.encoding == JsonEncoding::Proto03
                && let ScreenUpdate::Chunk { append, .. } = &mut update
            {
                *append = false;
            }
            screen.apply(update);
        }
    }
    response.read_to_end()
}

/// Takes an event out of its JSON-RPC envelope. If `expected_id` is not known, the first event sets
/// it.
fn result_of<'a>(
    root: Json<'a>,
    encoding: JsonEncoding,
    expected_id: &mut Option<String>,
) -> Result<Json<'a>, SdkError> {
    if encoding != JsonEncoding::Tagged
        && root
            .get("jsonrpc")
            .is_none_or(|version| version.raw() != "\"2.0\"")
    {
        return Err(SdkError::invalid("`jsonrpc` is not \"2.0\""));
    }
    // Even `"error": null` counts.
    if root.members().any(|(key, _)| key == "error") {
        return Err(SdkError::by_agent());
    }
    let has_expected_id = root
        .get("id")
        .is_some_and(|id| *expected_id.get_or_insert_with(|| id.raw().to_owned()) == id.raw());
    if !has_expected_id {
        return Err(SdkError::new(
            &[&rpc_id_mismatch::RULE, &rpc_envelope::RULE],
            "an event's id is not the request's",
        ));
    }
    required(root, "result")
}

/// Checks what the SDK requires when it converts a 0.3 JSON-RPC event to 1.0.
fn convert_tagged(item: Json<'_>) -> Result<(Kind, Json<'_>), SdkError> {
    let model = item
        .get("kind")
        .and_then(|name| tagged::model_named(&name.to_text()))
        .ok_or_else(|| SdkError::invalid("its `kind` is not known"))?;
    match model.kind {
        Kind::Message => check_message(item)?,
        Kind::Artifact => check_parts(required(item, "artifact")?)?,
        _ => {
            if let Some(message) = required(item, "status")?.get("message") {
                check_message(message)?;
            }
            for artifact in listed(item, "artifacts") {
                check_parts(artifact)?;
            }
            for message in listed(item, "history") {
                check_message(message)?;
            }
        }
    }
    Ok((model.kind, item))
}

/// Checks what the SDK requires when it converts a 0.3 HTTP+JSON event to 1.0.
fn convert_proto_0_3(item: Json<'_>) -> Result<(Kind, Json<'_>), SdkError> {
    let Some((kind, json)) = wrapped(item).next() else {
        return Err(SdkError::invalid("it has no payload"));
    };
    let state = json
        .get("status")
        .and_then(|status| status.get("state")?.as_str());
    if state.is_some_and(|state| !PROTO_0_3_STATES.contains(&&*state)) {
        return Err(SdkError::invalid("its state is not known"));
    }
    Ok((kind, json))
}

fn check_message(message: Json<'_>) -> Result<(), SdkError> {
    let id = message.get("messageId").and_then(Json::as_str);
    if id.is_none_or(|id| id.is_empty()) {
        return Err(SdkError::invalid("`messageId` is missing"));
    }
    let has_known_role = message
        .get("role")
        .is_some_and(|role| matches!(&*role.to_text(), "user" | "agent"));
    if !has_known_role {
        return Err(SdkError::invalid("`role` is not user or agent"));
    }
    check_parts(message)
}

/// Checks the `parts` of a message or an artifact.
fn check_parts(owner: Json<'_>) -> Result<(), SdkError> {
    let Some(parts) = owner
        .get("parts")
        .filter(|parts| parts.kind() == Type::Array)
    else {
        return Err(SdkError::invalid("`parts` is not an array"));
    };
    let has_known_kind = |part: Json<'_>| {
        part.get("kind")
            .is_some_and(|kind| matches!(&*kind.to_text(), "text" | "data" | "file"))
    };
    if !parts.items().all(has_known_kind) {
        return Err(SdkError::invalid("a part's `kind` is not known"));
    }
    Ok(())
}

fn required<'a>(object: Json<'a>, key: &str) -> Result<Json<'a>, SdkError> {
    object
        .get(key)
        .ok_or_else(|| SdkError::invalid(format!("`{key}` is missing")))
}
