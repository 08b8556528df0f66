//! The official Python client: `a2a-sdk` 0.3.26 and 1.4.1.

use a2alab_wire::a2a::{Binding, JsonEncoding};
use a2alab_wire::event::Kind;
use a2alab_wire::json::{Json, Parser, Type};

use super::display::{Display, Update};
use super::framing::{Language, frames, parse};
use super::shapes::{PROTO_0_3, PROTO_1_0, tagged};
use super::validation::{Fields, Validator, wrapped};
use super::{Delivery, Raised, Reply};
use crate::rules::chunks::append_without_artifact;
use crate::rules::framing::{sse_framing, truncated_stream};
use crate::rules::lifecycle::{
    event_after_terminal, final_flag, no_terminal_state, stray_message, task_id_changed,
};

/// It keeps the task itself, and is strict about what may follow what.
pub(super) fn version_0_3(reply: &Reply<'_>, display: &mut Display) -> Result<(), Raised> {
    if reply.shape == JsonEncoding::Proto10 {
        return Err(Raised::new(&[], "it does not speak A2A 1.0"));
    } else if reply.delivery == Delivery::Mislabelled {
        return Err(Raised::not_a_stream());
    }
    let (frames, mut parser) = (frames(reply, Language::Python), Parser::default());
    if frames.is_empty() {
        return Err(Raised::new(
            &[
                &no_terminal_state::RULE,
                &sse_framing::RULE,
                &truncated_stream::RULE,
            ],
            "the stream ends before any event",
        ));
    }
    for (index, frame) in frames.iter().enumerate() {
        let document = parse(&mut parser, &frame.data, Language::Python)?;
        let (kind, json) = match reply.binding {
            Binding::JsonRpc => validated_response(document.root())?,
            Binding::Rest | Binding::Grpc => {
                proto(document.root(), PROTO_0_3, Validator::StrictProto)?
                    .ok_or_else(|| Raised::invalid("it is empty"))?
            }
        };
        let update = Update::read(kind, json, reply.shape, display);
        match kind {
            Kind::Message if index > 0 => {
                return Err(Raised::new(
                    &[&stray_message::RULE],
                    "a Message comes after the first event",
                ));
            }
            Kind::Task if index > 0 => {
                return Err(Raised::new(
                    &[
                        &task_id_changed::RULE,
                        &final_flag::RULE,
                        &event_after_terminal::RULE,
                    ],
                    "a Task comes after the first event",
                ));
            }
            _ if display.is_orphan(&update) => {}
            _ => display.apply(update),
        }
        if kind == Kind::Message {
            return Ok(());
        }
    }
    reply.end()
}

/// It hands over events and stops at a Message. Chunks are joined by the SDK's own helper.
pub(super) fn version_1(reply: &Reply<'_>, display: &mut Display) -> Result<(), Raised> {
    let mut parser = Parser::default();
    for frame in frames(reply, Language::Python) {
        if frame.is_error {
            return Err(Raised::by_agent());
        }
        let document = parse(&mut parser, &frame.data, Language::Python).map_err(|raised| {
            match reply.delivery {
                Delivery::Mislabelled => Raised::not_a_stream(),
                _ => raised,
            }
        })?;
        let Some((kind, json)) = event_of_version_1(document.root(), reply)? else {
            continue;
        };
        let update = Update::read(kind, json, reply.shape, display);
        if display.is_orphan(&update) {
            return Err(Raised::new(
                &[&append_without_artifact::RULE],
                "a chunk appends to an artifact that does not exist",
            ));
        }
        display.apply(update);
        if kind == Kind::Message {
            return Ok(());
        }
    }
    reply.end()
}

type Found<'a> = (Kind, Json<'a>);

/// `None` for an event that is skipped.
fn event_of_version_1<'a>(root: Json<'a>, reply: &Reply<'_>) -> Result<Option<Found<'a>>, Raised> {
    let has_error = match reply.shape {
        JsonEncoding::Tagged => root.members().any(|(key, _)| key == "error"),
        _ => root.get("error").is_some(),
    };
    if has_error {
        return Err(Raised::by_agent());
    } else if root.kind() != Type::Object {
        return Err(Raised::invalid("it is not an object"));
    }
    let result = root
        .get("result")
        .filter(|result| result.kind() == Type::Object);
    match (reply.shape, reply.binding) {
        (JsonEncoding::Tagged, _) => {
            let event = result.and_then(|result| {
                Some((
                    tagged::EVENTS
                        .into_iter()
                        .find(|event| Some(event.1) == kind_of(result).as_deref())?,
                    result,
                ))
            });
            let validated = event.map(|((kind, _, fields), json)| {
                Validator::Pydantic
                    .object(json, fields)
                    .map(|()| (kind, json))
            });
            validated.transpose().map_err(Raised::invalid)
        }
        (JsonEncoding::Proto03, _) => proto(root, PROTO_0_3, Validator::LenientProto)?
            .map(Some)
            .ok_or_else(|| Raised::invalid("it is empty")),
        (_, Binding::Rest | Binding::Grpc) => proto(root, PROTO_1_0, Validator::LenientProto),
        (_, Binding::JsonRpc) => proto(
            result.ok_or_else(|| Raised::invalid("`result` is missing"))?,
            PROTO_1_0,
            Validator::LenientProto,
        ),
    }
}

/// Without `kind`, the 1.x client guesses from the keys.
fn kind_of(result: Json<'_>) -> Option<std::borrow::Cow<'_, str>> {
    let guesses = [
        (&["taskId", "final"][..], "status-update"),
        (&["taskId", "artifact"], "artifact-update"),
        (&["messageId"], "message"),
        (&["id"], "task"),
    ];
    let guess = || {
        guesses
            .into_iter()
            .find(|(keys, _)| keys.iter().all(|key| result.get(key).is_some()))
            .map(|(_, kind)| kind.into())
    };
    result.get("kind").map(Json::to_text).or_else(guess)
}

fn validated_response(root: Json<'_>) -> Result<Found<'_>, Raised> {
    if root
        .get("jsonrpc")
        .is_some_and(|version| version.raw() != "\"2.0\"")
    {
        return Err(Raised::invalid("`jsonrpc` is not \"2.0\""));
    }
    let Some(result) = root.get("result") else {
        return Err(if root.get("error").is_some() {
            Raised::by_agent()
        } else {
            Raised::invalid("`result` is missing")
        });
    };
    let attempts = tagged::EVENTS
        .map(|(kind, name, fields)| (kind, name, Validator::Pydantic.object(result, fields)));
    if let Some((kind, ..)) = attempts.iter().find(|(.., outcome)| outcome.is_ok()) {
        return Ok((*kind, result));
    }
    let meant = attempts
        .into_iter()
        .find(|(_, name, _)| kind_of(result).as_deref() == Some(name));
    Err(Raised::invalid(
        meant
            .and_then(|(.., outcome)| outcome.err())
            .unwrap_or_else(|| "it is no A2A event".to_owned()),
    ))
}

fn proto(
    item: Json<'_>,
    fields: Fields,
    validator: Validator,
) -> Result<Option<Found<'_>>, Raised> {
    validator.object(item, fields).map_err(|reason| {
        if item.get("error").is_some() {
            Raised::by_agent()
        } else {
            Raised::invalid(reason)
        }
    })?;
    if wrapped(item).count() > 1 {
        return Err(Raised::invalid("it holds two payloads"));
    }
    Ok(wrapped(item).next())
}
