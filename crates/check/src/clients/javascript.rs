//! The official JavaScript client: `@a2a-js/sdk` 1.3.0, with 0.3 compatibility switched on.
//!
//! It hands over every event to the end of the body, and keeps no task. Chunks are joined here as
//! the SDK's server joins them: one that appends to nothing creates its artifact.

use a2alab_wire::MIB;
use a2alab_wire::a2a::{Binding, JsonEncoding};
use a2alab_wire::event::Kind;
use a2alab_wire::json::{Json, Parser, Type};

use super::display::{Display, Update};
use super::framing::{Language, frames, parse};
use super::shapes::{PROTO_0_3_STATES, tagged};
use super::validation::wrapped;
use super::{Delivery, Raised, Reply};
use crate::rules::framing::limit_exceeded;
use crate::rules::protocol::{rpc_envelope, rpc_id_mismatch};

const MAX_EVENT_SIZE: usize = 4 * MIB;

pub(super) fn version_1(reply: &Reply<'_>, display: &mut Display) -> Result<(), Raised> {
    if reply.delivery == Delivery::Mislabelled {
        return Err(Raised::not_a_stream());
    }
    display.is_javascript = true;
    let (mut parser, mut expected_id) = (Parser::default(), reply.rpc_id.clone());
    for frame in frames(reply, Language::JavaScript) {
        if reply.delivery == Delivery::Stream && frame.data.encode_utf16().count() > MAX_EVENT_SIZE
        {
            return Err(Raised::new(
                &[&limit_exceeded::RULE],
                "an event is larger than its limit of 4 MiB",
            ));
        }
        let document = parse(&mut parser, &frame.data, Language::JavaScript)?;
        let item = match reply.binding {
            Binding::JsonRpc => result_of(document.root(), reply.shape, &mut expected_id)?,
            Binding::Rest if frame.is_error => return Err(Raised::by_agent()),
            Binding::Rest | Binding::Grpc => document.root(),
        };
        let found = match reply.shape {
            JsonEncoding::Tagged => Some(converted(item).map_err(Raised::invalid)?),
            JsonEncoding::Proto03 => Some(converted_from_proto(item).map_err(Raised::invalid)?),
            JsonEncoding::Proto10 => wrapped(item).next(),
        };
        if let Some((kind, json)) = found {
            let mut update = Update::read(kind, json, reply.shape, display);
            // Its conversion from 0.3 HTTP+JSON loses `append`, so each chunk replaces the last.
            if let (JsonEncoding::Proto03, Update::Chunk { append, .. }) =
                (reply.shape, &mut update)
            {
                *append = false;
            }
            display.apply(update);
        }
    }
    reply.end()
}

fn result_of<'a>(
    root: Json<'a>,
    shape: JsonEncoding,
    expected_id: &mut Option<String>,
) -> Result<Json<'a>, Raised> {
    if shape != JsonEncoding::Tagged
        && root
            .get("jsonrpc")
            .is_none_or(|version| version.raw() != "\"2.0\"")
    {
        return Err(Raised::invalid("`jsonrpc` is not \"2.0\""));
    }
    // Even `"error": null` counts.
    if root.members().any(|(key, _)| key == "error") {
        return Err(Raised::by_agent());
    }
    if root
        .get("id")
        .is_none_or(|id| *expected_id.get_or_insert_with(|| id.raw().to_owned()) != id.raw())
    {
        return Err(Raised::new(
            &[&rpc_id_mismatch::RULE, &rpc_envelope::RULE],
            "an event's id is not the request's",
        ));
    }
    root.get("result")
        .ok_or_else(|| Raised::invalid("`result` is missing"))
}

/// What converting a 0.3 event to 1.0 insists on.
fn converted(item: Json<'_>) -> Result<(Kind, Json<'_>), &'static str> {
    let name = item.get("kind").map(Json::to_text);
    let (kind, ..) = tagged::EVENTS
        .into_iter()
        .find(|event| Some(event.1) == name.as_deref())
        .ok_or("its `kind` is not known")?;
    let listed = |key| item.get(key).into_iter().flat_map(Json::items);
    match kind {
        Kind::Message => message(item)?,
        Kind::Artifact => parts(item.get("artifact").ok_or("`artifact` is missing")?)?,
        _ => {
            item.get("status")
                .ok_or("`status` is missing")?
                .get("message")
                .map(message)
                .transpose()?;
            listed("artifacts").try_for_each(parts)?;
            listed("history").try_for_each(message)?;
        }
    }
    Ok((kind, item))
}

fn converted_from_proto(item: Json<'_>) -> Result<(Kind, Json<'_>), &'static str> {
    let (kind, json) = wrapped(item).next().ok_or("it has no payload")?;
    match json
        .get("status")
        .and_then(|status| status.get("state")?.as_str())
    {
        Some(state) if !PROTO_0_3_STATES.contains(&&*state) => Err("its state is not known"),
        _ => Ok((kind, json)),
    }
}

fn message(json: Json<'_>) -> Result<(), &'static str> {
    json.get("messageId")
        .and_then(Json::as_str)
        .filter(|id| !id.is_empty())
        .ok_or("`messageId` is missing")?;
    json.get("role")
        .filter(|role| matches!(&*role.to_text(), "user" | "agent"))
        .ok_or("`role` is not user or agent")?;
    parts(json)
}

fn parts(owner: Json<'_>) -> Result<(), &'static str> {
    let parts = owner
        .get("parts")
        .filter(|parts| parts.kind() == Type::Array)
        .ok_or("`parts` is not an array")?;
    let has_a_kind = |part: Json<'_>| {
        part.get("kind")
            .is_some_and(|kind| matches!(&*kind.to_text(), "text" | "data" | "file"))
    };
    if parts.items().all(has_a_kind) {
        Ok(())
    } else {
        Err("a part's `kind` is not known")
    }
}
